package dev.tandem.loading;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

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

  @Test
  void passesOverANoexecFolder() throws Exception {
    assertThat(output(withNoexec(program(), home.toString()))).isEqualTo(ANSWER);
    assertThat(libraries(temporary)).hasSize(1);
  }

  @Test
  void listsEveryPlaceThatFailedAndThePropertyToSet() throws Exception {
    String everywhere = home + " " + temporary + " /var/tmp /dev/shm";
    assertThat(output(withNoexec(program(), everywhere)))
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

  /** Runs the program in a mount namespace of its own, where the folders allow no code. */
  private static ProcessBuilder withNoexec(ProcessBuilder program, String folders)
      throws Exception {
    String mount = "for f in " + folders + "; do mount -t tmpfs -o noexec none $f || exit; done";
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
