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
  private static final String OPTIONS = "JAVA_TOOL_OPTIONS";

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
    assertThat(run(ALL, Map.of(), "withoutCuFft")).isEqualTo(SILENT);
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
  void aChosenFolderWinsOverTheLibraryPath() throws Exception {
    Path folder = realNvrtcFolder();
    assertThat(run(ALL, Map.of(OPTIONS, "-Dtandem.cuda.path=" + folder), "report").output)
        .contains("NVRTC: 13.0 from " + folder);
    // The mock's is version 12.
    Map<String, String> older =
        Map.of(OPTIONS, "-Dtandem.cuda.path=" + MOCK + "/nvrtc", "LD_LIBRARY_PATH", "" + folder);
    assertThat(run("cuda", older, "report").output).contains("NVRTC: 12.0 from " + MOCK);
  }

  @Test
  void aVoltaGpuGetsTheCompilerOfCuda12() throws Exception {
    assumeNoRealCuda();
    String chosen = "-Dtandem.cuda.path=" + realNvrtcFolder();
    Map<String, String> mixed = Map.of(OPTIONS, chosen, "DOUBLE_CAPABILITY", "70");
    assertThat(run(ALL, mixed, "report").output).contains("NVRTC: 12.0 from the library path");
    assertThat(run("cuda", mixed, "report").output).contains("NVRTC: 13.0 from");
    Map<String, String> alone =
        Map.of(OPTIONS, chosen, "DOUBLE_CAPABILITY", "70", "DOUBLE_DEVICES", "1");
    assertThat(run("cuda", alone, "report").output)
        .contains("NVRTC: not found for CUDA 12", "pip install nvidia-cuda-nvrtc-cu12");
  }

  @ParameterizedTest
  @CsvSource({"12040, cuBLAS: not found for CUDA 12", "13000, cuBLAS: from the library path"})
  void cuBlasIsNoNewerThanTheDriver(String driver, String line, @TempDir Path folder)
      throws Exception {
    assumeNoRealCuda();
    for (String name : List.of("libcublas.so", "libcublas.so.13")) {
      Files.createSymbolicLink(folder.resolve(name), Path.of(MOCK, "mock.so"));
    }
    Map<String, String> toolkit = Map.of("DOUBLE_VERSION", driver, "LD_LIBRARY_PATH", "" + folder);
    assertThat(run("cuda", toolkit, "report").output).contains(line);
  }

  @Test
  void aToolkitsStubIsNotTakenForTheDriver(@TempDir Path folder) throws Exception {
    Path source = folder.resolve("stub.cpp");
    Files.writeString(source, "extern \"C\" int cuDriverGetVersion(int*) { return 34; }");
    String stub = folder.resolve("libcuda.so").toString();
    assertThat(finish(new ProcessBuilder("c++", "-shared", "-fPIC", "-o", stub, source.toString())))
        .isEqualTo(SILENT);
    assertThat(run(ALL, Map.of("LD_LIBRARY_PATH", folder.toString()), "lentContext"))
        .isEqualTo(SILENT);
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

  /** The oracle runs on Hopper's, which have other instructions. */
  @Test
  void amperesTensorCoresAgreeWithTheCpu() throws Exception {
    assertThat(run(ALL, Map.of("DOUBLE_CAPABILITY", "80"), "halves")).isEqualTo(SILENT);
  }

  @Test
  void theCpuStandsInForKernelsThatAreWrong(@TempDir Path folder) throws Exception {
    cache = folder.toString();
    verifies = true;
    Outcome broken = run(ALL, Map.of("DOUBLE_SKIP", "cuLaunchKernel"), "firstUses");
    // Of three ops in four rounds, the float scatter-add is replaced without counting as wrong.
    assertThat(broken.output)
        .contains("a kernel of add on cuda:0 gave a wrong result")
        .endsWith("8 fallbacks, copies: true");
    // Kernels that were wrong once stay under suspicion.
    for (int process = 0; process < 2; process++) {
      assertThat(run(ALL, Map.of(), "firstUses").output).isEqualTo("0 fallbacks, copies: true");
    }
    cache = folder.resolve("other").toString();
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

  private static Path realNvrtcFolder() throws IOException {
    try (Stream<Path> files = Files.walk(Path.of(System.getProperty("cuda.python")))) {
      return files
          .filter(file -> file.endsWith("libnvrtc.so.13"))
          .findAny()
          .orElseThrow()
          .getParent();
    }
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
        .merge(
            "LD_LIBRARY_PATH",
            Arrays.stream(libraries.split(" ", 0))
                .map(name -> MOCK + "/" + name)
                .collect(Collectors.joining(":")),
            (given, mocks) -> given + ":" + mocks);
    return finish(process);
  }

  private static Outcome finish(ProcessBuilder builder) throws IOException, InterruptedException {
    Process process = builder.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Outcome(process.waitFor(), output);
  }
}
