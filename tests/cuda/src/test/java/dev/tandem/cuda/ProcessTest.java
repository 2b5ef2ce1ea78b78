package dev.tandem.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the {@link Scenarios}, and the bundle, with some of the libraries or a faulty driver. */
final class ProcessTest {
  private static final String MOCK = System.getProperty("cuda.mock");
  private static final String ALL = "cuda nvrtc cublas";

  private record Outcome(int status, String output) {}

  private static final Outcome SILENT = new Outcome(0, "");

  private String cache = System.getProperty("tandem.cacheDir");
  private boolean verifies;

  @Test
  void withoutADriverTheCpuWorksInSilence() throws Exception {
    assumeNoRealCuda();
    String reason = "no NVIDIA driver was found: libcuda.so.1 is not on the library path";
    assertThat(run("", Map.of(), "unavailable", reason)).isEqualTo(SILENT);
  }

  @Test
  void anOldDriverIsNamed() throws Exception {
    String reason = "the NVIDIA driver is too old: it supports CUDA 11.4, and 12.0 is needed";
    assertThat(run(ALL, Map.of("DOUBLE_VERSION", "11040"), "unavailable", reason))
        .isEqualTo(SILENT);
  }

  @Test
  void aDriverWithoutAGpuIsNamed() throws Exception {
    String reason = "the NVIDIA driver sees no GPU; check CUDA_VISIBLE_DEVICES";
    assertThat(run(ALL, Map.of("DOUBLE_DEVICES", "0"), "unavailable", reason)).isEqualTo(SILENT);
  }

  @Test
  void missingLibrariesCostOnlySpeed() throws Exception {
    assumeNoRealCuda();
    assertThat(run("cuda", Map.of(), "driverAlone")).isEqualTo(SILENT);
    assertThat(run("cuda nvrtc", Map.of(), "withoutCuBlas")).isEqualTo(SILENT);
    assertThat(run(ALL, Map.of(), "withoutCuSolver")).isEqualTo(SILENT);
  }

  @ParameterizedTest
  @CsvSource({"34, CUDA_ERROR_STUB_LIBRARY (34)", "998, error 998", "70000, error 70000"})
  void aCodeOfANewerDriverIsGivenByNumber(String code, String name) throws Exception {
    String reason = "the NVIDIA driver did not start: cuInit gave " + name;
    assertThat(run(ALL, Map.of("DOUBLE_INIT", code), "unavailable", reason)).isEqualTo(SILENT);
  }

  @ParameterizedTest
  @CsvSource({"700, ILLEGAL_ADDRESS", "226, CONTAINED", "810, MPS_CLIENT_TERMINATED"})
  void aStickyErrorEndsOneDevice(String code, String name) throws Exception {
    assertThat(run(ALL, Map.of(), "stickyError", code, name)).isEqualTo(SILENT);
  }

  @Test
  void theReportNamesTheCompilerThatIsUsed() throws Exception {
    assumeNoRealCuda();
    Path library;
    try (Stream<Path> files = Files.walk(Path.of(System.getProperty("cuda.python")))) {
      library = files.filter(file -> file.endsWith("libnvrtc.so.13")).findAny().orElseThrow();
    }
    Path folder = library.getParent();
    Map<String, String> chosen = Map.of("JAVA_TOOL_OPTIONS", "-Dtandem.cuda.path=" + folder);
    assertThat(run("cuda", chosen, "report").output).contains("NVRTC: 13.0 from " + folder);
    assertThat(run(ALL, chosen, "report").output)
        .contains("NVRTC: 12.0 from the library path, which wins over " + folder);
  }

  @ParameterizedTest
  @ValueSource(strings = {"lentContext", "transfers", "fullDevice", "fullAtFirst"})
  void passes(String scenario) throws Exception {
    assertThat(run(ALL, Map.of(), scenario)).isEqualTo(SILENT);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "cuCtxPushCurrent_v2",
        "cuStreamSynchronize",
        "cuStreamWaitEvent",
        "cuEventRecord",
        "cuEventSynchronize"
      })
  void theMockNoticesAMissingCall(String call) throws Exception {
    Outcome outcome = run(ALL, Map.of("DOUBLE_SKIP", call), "transfers");
    assertThat(outcome.status).isOne();
    assertThat(outcome.output).containsAnyOf("the first wrong element", "CUDA mock: breach");
  }

  @Test
  void theCpuStandsInForKernelsThatAreWrong(@TempDir Path folder) throws Exception {
    cache = folder.toString();
    verifies = true;
    Outcome broken = run(ALL, Map.of("DOUBLE_SKIP", "cuLaunchKernel"), "firstUses");
    assertThat(broken.output)
        .contains("a kernel of add on cuda:0 gave a wrong result")
        .endsWith("12 fallbacks, copies: true");
    assertThat(run(ALL, Map.of(), "firstUses"))
        .isEqualTo(new Outcome(0, "0 fallbacks, copies: true"));
    assertThat(run(ALL, Map.of(), "firstUses"))
        .isEqualTo(new Outcome(0, "0 fallbacks, copies: false"));
  }

  @Test
  void aSecondProcessFindsItsKernelsOnDisk(@TempDir Path folder) throws Exception {
    cache = folder.toString();
    assertThat(run(ALL, Map.of(), "compilations")).isEqualTo(new Outcome(0, "1"));
    assertThat(run(ALL, Map.of(), "compilations")).isEqualTo(new Outcome(0, "0"));
  }

  @Test
  void everyTemplateCompilesWithNvidiasCompiler() throws Exception {
    assumeNoRealCuda();
    Map<String, String> wheel = Map.of("VIRTUAL_ENV", System.getProperty("cuda.python"));
    assertThat(run("cuda", wheel, "realCompiler")).isEqualTo(SILENT);
  }

  @Test
  void theBundleIsSmallAndNeedsNoJdk(@TempDir Path folder) throws Exception {
    Path archive = Path.of(System.getProperty("cuda.bundle"));
    assertThat(Files.size(archive)).isLessThan(60 << 20);
    assertThat(
            finish(new ProcessBuilder("tar", "-xf", archive.toString(), "-C", folder.toString())))
        .isEqualTo(SILENT);
    ProcessBuilder bundle = new ProcessBuilder(folder.resolve("tandem-gpu/run").toString());
    bundle.environment().clear();
    bundle
        .environment()
        .putAll(
            Map.of(
                "PATH",
                folder.toString(),
                "XDG_CACHE_HOME",
                folder.toString(),
                "CUDA_VISIBLE_DEVICES",
                ""));
    Outcome outcome = finish(bundle);
    assertThat(outcome.output)
        .contains("CUDA is unavailable", "self-test of virtual:0", "benchmark: skipped");
    assertThat(outcome.status).as(outcome.output).isZero();
  }

  /** The machine's own libraries cannot be hidden from the loader. */
  private static void assumeNoRealCuda() {
    assumeFalse(
        Files.exists(Path.of("/proc/driver/nvidia")) || Files.exists(Path.of("/usr/local/cuda")));
  }

  private Outcome run(String libraries, Map<String, String> environment, String... arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "--enable-native-access=ALL-UNNAMED"));
    command.addAll(List.of("-Dcuda.mock=" + MOCK, "-Dtandem.cacheDir=" + cache));
    command.add("-Dtandem.cuda.verify=" + verifies);
    command.addAll(
        List.of("-cp", System.getProperty("java.class.path"), Scenarios.class.getName()));
    command.addAll(List.of(arguments));
    ProcessBuilder process = new ProcessBuilder(command);
    process.environment().keySet().retainAll(List.of("PATH"));
    process.environment().putAll(environment);
    process
        .environment()
        .put(
            "LD_LIBRARY_PATH",
            Arrays.stream(libraries.split(" ", 0))
                .map(name -> MOCK + "/" + name)
                .collect(Collectors.joining(":")));
    return finish(process);
  }

  private static Outcome finish(ProcessBuilder builder) throws IOException, InterruptedException {
    Process process = builder.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Outcome(process.waitFor(), output);
  }
}
