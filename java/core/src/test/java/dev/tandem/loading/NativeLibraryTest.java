package dev.tandem.loading;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.Timeout.ThreadMode.SEPARATE_THREAD;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Loads the built jar in child JVMs, whose home and temporary folders are the test's own. */
@EnabledOnOs(OS.LINUX)
final class NativeLibraryTest {
  private static final String JAR = System.getProperty("tandem.test.jar");
  private static final Path BIN = Path.of(System.getProperty("java.home"), "bin");
  private static final String PROGRAM = LoadingProgram.class.getName();
  private static final String ANSWER = "42.0\n";

  @TempDir Path root;
  private Path home;
  private Path temporary;
  private String own;
  private String programClasses;

  @BeforeEach
  void makeFolders() throws IOException, URISyntaxException {
    home = Files.createDirectory(root.resolve("home"));
    temporary = Files.createDirectory(root.resolve("tmp"));
    own = "tandem-" + Files.getAttribute(root, "unix:uid");
    programClasses =
        Path.of(getClass().getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
  }

  @Test
  void unpacksOnceIntoThePrivateCacheAndExitsWhenMainReturns() throws Exception {
    assertThat(output(program())).isEqualTo(ANSWER);
    Path library = libraries(home).get(0);
    Object file = Files.getAttribute(library, "unix:ino");
    assertThat(output(program())).isEqualTo(ANSWER);
    assertThat(libraries(root)).containsExactly(library);
    assertThat(Files.getAttribute(library, "unix:ino")).isEqualTo(file);
    assertThat(Files.getPosixFilePermissions(library.getParent()))
        .isEqualTo(PosixFilePermissions.fromString("rwx------"));
  }

  @Test
  void triesEachPlaceInTurn() throws Exception {
    assertThat(output(program("-Duser.home=?"))).isEqualTo(ANSWER);
    assertThat(libraries(temporary)).hasSize(1);

    Path file = Files.createFile(root.resolve("file"));
    Path runtime = Files.createDirectory(root.resolve("run"));
    ProcessBuilder program = program("-Duser.home=" + file, "-Djava.io.tmpdir=" + file);
    program.environment().put("XDG_RUNTIME_DIR", runtime.toString());
    assertThat(output(program)).endsWith(ANSWER);
    assertThat(libraries(runtime)).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"noexec", "ro"})
  void passesOverAFolderThatIsMounted(String option) throws Exception {
    assertThat(output(withMounts(program(), option, home.toString()))).isEqualTo(ANSWER);
    assertThat(libraries(temporary)).hasSize(1);
  }

  @Test
  void listsEveryPlaceThatFailedAndThePropertyToSet() throws Exception {
    String everywhere = home + " " + temporary + " /var/tmp /dev/shm";
    assertThat(output(withMounts(program(), "noexec", everywhere)))
        .contains(home + "/.cache: ", temporary + ": ", "/var/tmp: ", "/dev/shm: ")
        .contains("failed to map segment", "-Dtandem.cacheDir=");
  }

  @Test
  void usesOnlyTheChosenFolder() throws Exception {
    assertThat(output(program("-Dtandem.cacheDir=new/folder"))).isEqualTo(ANSWER);
    Files.createFile(root.resolve("file"));
    assertThat(output(program("-Dtandem.cacheDir=file")))
        .contains("UnsatisfiedLinkError", "file: ");
    assertThat(libraries(root)).hasSize(1).isEqualTo(libraries(root.resolve("new/folder")));
  }

  @Test
  void loadsInManyClassLoadersAtOnceAndAfterOthersAreCollected() throws Exception {
    assertThat(output(java("-cp", programClasses, PROGRAM, JAR))).isEqualTo(ANSWER.repeat(5));
  }

  @Test
  void survivesAResetOfJshell() throws Exception {
    String use = "System.out.println(dev.tandem.Tensors.of(new float[] {42}).getDouble(0))\n";
    Path script = Files.writeString(root.resolve("s.jsh"), use + "/reset\n" + use + "/exit\n");
    ProcessBuilder jshell =
        new ProcessBuilder(
            BIN.resolve("jshell").toString(),
            "-J-XX:TieredStopAtLevel=1",
            "-J-Djava.util.prefs.userRoot=" + home,
            "-R-Duser.home=" + home,
            "--no-startup",
            "--class-path",
            JAR,
            script.toString());
    assertThat(output(jshell).lines().filter("42.0"::equals)).hasSize(2);
  }

  @Test
  void twentyJvmsAtOnceLeaveOneLibrary() throws Exception {
    List<Process> started = new ArrayList<>();
    for (int i = 0; i < 20; i++) {
      started.add(program().start());
    }
    for (Process process : started) {
      assertThat(output(process)).isEqualTo(ANSWER);
    }
    assertThat(cache().toFile().list()).hasSize(2).contains("lock");
    assertThat(libraries(root)).hasSize(1);
  }

  @Test
  @Timeout(value = 5, unit = MINUTES, threadMode = SEPARATE_THREAD)
  void aJvmKilledWhileItUnpacksLeavesNoLibraryAndNoLock() throws Exception {
    output(program());
    Files.delete(libraries(home).get(0));
    // A pipe in the partial file's place holds the JVM in the middle of its write.
    Path partial = cache().resolve("partial");
    assertThat(output(new ProcessBuilder("mkfifo", partial.toString()))).isEmpty();
    Process victim = program().start();
    byte[] written = new byte[4096];
    try (InputStream pipe = new FileInputStream(partial.toFile())) {
      assertThat(pipe.read(written)).isPositive();
      victim.destroyForcibly().waitFor();
    }
    assertThat(libraries(root)).isEmpty();

    Files.delete(partial);
    Files.write(partial, written);
    assertThat(output(program())).isEqualTo(ANSWER);
    assertThat(cache().toFile().list()).hasSize(2).contains("lock");
  }

  @Test
  void replacesADamagedLibraryAndClearsWhatOthersLeft() throws Exception {
    output(program());
    Path library = libraries(home).get(0);
    byte[] whole = Files.readAllBytes(library);
    byte[] damaged = whole.clone();
    damaged[damaged.length / 2] ^= 1;
    Files.write(library, damaged);
    Files.write(cache().resolve("partial"), new byte[1000]);
    for (int build = 0; build < 10; build++) {
      Files.createFile(cache().resolve("library-build" + build + "-0-libtandem.so"));
    }
    assertThat(output(program())).isEqualTo(ANSWER);
    assertThat(library).hasBinaryContent(whole);
    assertThat(cache().resolve("partial")).doesNotExist();
    assertThat(libraries(home)).hasSize(5);
  }

  @Test
  void avoidsAFolderThatOthersCanWriteOrSwap() throws Exception {
    Files.createDirectories(cache());
    for (Path open : List.of(cache(), home)) {
      Files.setPosixFilePermissions(open, PosixFilePermissions.fromString("rwxrwxrwx"));
      assertAvoidsHome();
      Files.setPosixFilePermissions(open, PosixFilePermissions.fromString("rwx------"));
    }
    Files.delete(cache());
    Files.createSymbolicLink(cache(), Files.createDirectory(home.resolve("elsewhere")));
    assertAvoidsHome();
  }

  @Test
  void avoidsAFolderOfAnotherAccount() throws Exception {
    assumeTrue(own.equals("tandem-0"), "only root can give a folder away");
    Files.setAttribute(Files.createDirectories(cache()), "unix:uid", 12345);
    assertAvoidsHome();
  }

  @Test
  void namesThePlatformFoundAndThoseSupported() throws Exception {
    assertThat(output(program("-Dos.arch=s390x")))
        .contains("This is linux-s390x", "the jar supports linux-", "-Dtandem.library=");
  }

  @Test
  void namesTheClassifierOfAPlatformThatTheJarLacks() throws Exception {
    Path jar = Files.copy(Path.of(JAR), root.resolve("bare.jar"));
    try (FileSystem files = FileSystems.newFileSystem(jar);
        Stream<Path> bundled = Files.walk(files.getPath("dev/tandem/internal/native"))) {
      for (Path index : bundled.filter(path -> path.endsWith("index.txt")).toList()) {
        Files.delete(index);
      }
    }
    assertThat(output(java("-cp", jar + File.pathSeparator + programClasses, PROGRAM)))
        .contains("a fat jar must keep the resources", "Use the jar with the classifier linux-");
  }

  @Test
  void saysAtOnceThatGlibcIsTooOld() throws Exception {
    Path jar = Files.copy(Path.of(JAR), root.resolve("future.jar"));
    // Under -Xcheck:jni, each step of compressing would copy the whole library.
    try (FileSystem files = FileSystems.newFileSystem(jar, Map.of("noCompression", true))) {
      String platform = "linux-" + System.getProperty("os.arch").replace("amd64", "x86_64");
      Path index = files.getPath("dev/tandem/internal/native", platform, "index.txt");
      String[] field = Files.readString(index).split(" ", 0);
      Path library = index.resolveSibling(field[0]);
      byte[] future =
          Files.readString(library, ISO_8859_1)
              .replace("GLIBC_2.", "GLIBC_9.")
              .getBytes(ISO_8859_1);
      Files.write(library, future);
      CRC32 crc = new CRC32();
      crc.update(future);
      field[2] = Long.toString(crc.getValue());
      Files.writeString(index, String.join(" ", field));
    }
    assertThat(output(java("-cp", jar + File.pathSeparator + programClasses, PROGRAM)))
        .contains("needs a newer glibc", "GLIBC_9.", "This is linux-", "-Dtandem.library=");
    assertThat(libraries(temporary)).isEmpty();
  }

  @Test
  void loadsALibraryOfTheUsersOwn() throws Exception {
    output(program());
    Files.move(libraries(home).get(0), root.resolve("mine.so"));
    assertThat(output(program("-Dtandem.library=mine.so"))).isEqualTo(ANSWER);
    assertThat(libraries(root)).isEmpty();
    assertThat(output(program("-Dtandem.library=absent.so")))
        .contains("could not load -Dtandem.library=absent.so");
  }

  @Test
  void worksAsANamedModule() throws Exception {
    assertThat(output(asModule())).isEqualTo(ANSWER);
  }

  @Test
  void isSilentOnANewJdkGivenTheNativeAccessFlag() throws Exception {
    File[] jdks = new File("/usr/lib/jvm").listFiles((dir, name) -> name.matches(".*-2[4-9]\\b.*"));
    assumeTrue(jdks != null && jdks.length > 0, "no JDK 24 or later is installed");
    for (ProcessBuilder program : List.of(program(), asModule())) {
      program.command().set(0, jdks[0] + "/bin/java");
      assertThat(output(program)).isEqualTo(ANSWER);
    }
  }

  @Test
  void worksInAFatJar() throws Exception {
    Path fat = Files.copy(Path.of(JAR), root.resolve("fat jar.jar"));
    String entry = PROGRAM.replace('.', '/') + ".class";
    try (FileSystem files = FileSystems.newFileSystem(fat)) {
      Files.createDirectories(files.getPath(entry).getParent());
      Files.copy(Path.of(programClasses, entry), files.getPath(entry));
      Files.delete(files.getPath("module-info.class"));
      Files.writeString(files.getPath("META-INF/MANIFEST.MF"), "Main-Class: " + PROGRAM + "\n");
    }
    assertThat(output(java("-jar", fat.toString()))).isEqualTo(ANSWER);
  }

  private void assertAvoidsHome() throws Exception {
    assertThat(output(program())).isEqualTo(ANSWER);
    assertThat(libraries(home)).isEmpty();
  }

  private Path cache() {
    return home.resolve(".cache").resolve(own);
  }

  private ProcessBuilder asModule() {
    String access = "--enable-native-access=dev.tandem";
    return java(access, "-p", JAR, "--add-modules=dev.tandem", "-cp", programClasses, PROGRAM);
  }

  private ProcessBuilder program(String... options) {
    ProcessBuilder program = java(options);
    program.command().addAll(List.of("-cp", JAR + File.pathSeparator + programClasses, PROGRAM));
    return program;
  }

  private ProcessBuilder java(String... arguments) {
    ProcessBuilder java =
        new ProcessBuilder(
            BIN.resolve("java").toString(),
            "-XX:TieredStopAtLevel=1",
            "--enable-native-access=ALL-UNNAMED",
            "-Duser.home=" + home,
            "-Djava.io.tmpdir=" + temporary);
    java.command().addAll(List.of(arguments));
    java.environment().keySet().removeAll(List.of("XDG_CACHE_HOME", "XDG_RUNTIME_DIR"));
    return java.directory(root.toFile()).redirectErrorStream(true);
  }

  /** Runs the program in a mount namespace of its own, where the folders have the option. */
  private static ProcessBuilder withMounts(ProcessBuilder program, String option, String folders)
      throws Exception {
    String mount =
        "for f in %s; do mount -t tmpfs -o %s none $f || exit; done".formatted(folders, option);
    List<String> unshare = List.of("unshare", "-rm", "sh", "-c", mount + "; exec \"$@\"", "sh");
    ProcessBuilder trial = new ProcessBuilder("env");
    trial.command().addAll(unshare);
    assumeTrue(trial.start().waitFor() == 0, "this machine allows no mount namespace");
    program.command().addAll(0, unshare);
    return program;
  }

  private static String output(ProcessBuilder program) throws Exception {
    return output(program.start());
  }

  private static String output(Process process) throws Exception {
    try {
      assertThat(process.waitFor(2, MINUTES)).as("the JVM exits").isTrue();
      return new String(process.getInputStream().readAllBytes(), UTF_8);
    } finally {
      process.destroyForcibly();
    }
  }

  private static List<Path> libraries(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.filter(file -> file.toString().endsWith("-libtandem.so")).toList();
    }
  }
}
