package dev.tandem.manual;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.annotations.SerializedName;
import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.tandem.ClosedException;
import dev.tandem.Tensor;
import dev.tandem.io.FormatException;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Holds the code to the two tables of the architecture page. */
class ArchitectureTest {
  private static final String PAGE = "docs/architecture.md";

  record Workspace(List<Crate> packages) {}

  record Crate(
      String name,
      @SerializedName("manifest_path") String manifest,
      List<Dependency> dependencies) {}

  /** A path marks one of our own crates. */
  record Dependency(String name, String kind, String path) {}

  @Test
  void aCrateDependsOnlyOnThoseListedAfterIt() throws Exception {
    List<String> listed =
        Manual.firstColumn(PAGE, "Crates").stream()
            .flatMap(List::stream)
            .map(name -> "tandem-" + name)
            .toList();
    List<Crate> crates =
        workspace().packages().stream()
            .filter(crate -> Path.of(crate.manifest()).startsWith(Manual.ROOT.resolve("native")))
            .toList();
    assertThat(crates).extracting(Crate::name).containsExactlyInAnyOrderElementsOf(listed);
    for (Crate crate : crates) {
      assertThat(crate.dependencies())
          .as("the dependencies of %s", crate.name())
          .filteredOn(dependency -> dependency.path() != null && !"dev".equals(dependency.kind()))
          .extracting(Dependency::name)
          .isSubsetOf(listed.subList(listed.indexOf(crate.name()), listed.size()));
    }
  }

  @Test
  void aPackageDependsOnlyOnItsOwnRowAndThoseBelow() throws IOException {
    JavaClasses core = core();
    List<String> above = new ArrayList<>();
    for (List<String> row : Manual.firstColumn(PAGE, "Java packages")) {
      noClasses()
          .that()
          .resideInAnyPackage(row.toArray(String[]::new))
          .should()
          .dependOnClassesThat(
              resideInAnyPackage(above.toArray(String[]::new))
                  .and(DescribedPredicate.not(equivalentTo(FormatException.class)))
                  .and(DescribedPredicate.not(equivalentTo(Quantized.class)))
                  .and(DescribedPredicate.not(equivalentTo(Quantization.class))))
          .check(core);
      above.addAll(row);
    }
    classes().should().resideInAnyPackage(above.toArray(String[]::new)).check(core);
  }

  @Test
  void lifetimesKnowNoPublicTypeButOneException() {
    noClasses()
        .that()
        .resideInAPackage("dev.tandem.internal.lifetime")
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("dev.tandem..")
                .and(DescribedPredicate.not(resideInAnyPackage("dev.tandem.internal..")))
                .and(DescribedPredicate.not(equivalentTo(ClosedException.class))))
        .check(core());
  }

  private static JavaClasses core() {
    return new ClassFileImporter()
        .importUrl(Tensor.class.getProtectionDomain().getCodeSource().getLocation());
  }

  private static Workspace workspace() throws IOException, InterruptedException {
    Process cargo =
        new ProcessBuilder("cargo", "metadata", "-q", "--no-deps", "--format-version=1")
            .directory(Manual.ROOT.toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(cargo.getInputStream().readAllBytes(), UTF_8);
    assertThat(cargo.waitFor()).as(output).isZero();
    return new Gson().fromJson(output, Workspace.class);
  }
}
