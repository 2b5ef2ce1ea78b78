package dev.tandem.memory;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.lifetime.Collector;
import dev.tandem.io.Npy;
import dev.tandem.io.Npz;
import dev.tandem.io.Safetensors;
import dev.tandem.testing.ChildJvm;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** What the system rations apart from memory: mappings, descriptors and disk space. */
@EnabledOnOs(OS.LINUX)
class HeadroomTest {
  @TempDir Path folder;

  /** Runs after the shell's {@code setUp}, with a heap so roomy that it starts no collection. */
  private String run(String setUp, Class<?> program, String... flags) throws Exception {
    List<String> command = new ArrayList<>(List.of("sh", "-c", setUp + " \"$@\"", "sh"));
    List<String> all = new ArrayList<>(List.of("-XX:+UseSerialGC", "-Xmn1g", "-Xmx1200m"));
    all.addAll(List.of(flags));
    command.addAll(ChildJvm.command(program, all.toArray(String[]::new)));
    command.add(folder.toString());
    return ChildJvm.run(command);
  }

  private static void assumeTheUsualLimitOnMappings() throws IOException {
    assumeTrue(Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).contains("65530"));
  }

  @Test
  void unclosedMapsAreCollectedAndLiveOnesEndInAnException() throws Exception {
    assumeTheUsualLimitOnMappings();
    // A file takes two mappings.
    assertThat(run("exec", Mapping.class, "-XX:+DisableExplicitGC").lines())
        .containsExactly(
            "70000 unclosed", "over 30000 held: true, names the limit: true", "1048576", "7");
  }

  static final class Mapping {
    public static void main(String[] args) throws Exception {
      Path file = Path.of(args[0], "a.npy");
      Npy.write(Tensors.of(new int[] {7}), file);
      long sum = 0;
      for (int i = 0; i < 70_000; i++) {
        sum += Npy.map(file).length();
      }
      System.out.println(sum + " unclosed");
      List<Tensor> held = new ArrayList<>();
      try {
        while (true) {
          held.add(Npy.map(file));
        }
      } catch (IOException e) {
        System.out.printf(
            "over 30000 held: %b, names the limit: %b%n",
            held.size() > 30_000, String.valueOf(e.getMessage()).contains("vm.max_map_count"));
      }
      // A thread and a large block each need a mapping.
      Thread thread =
          new Thread(() -> System.out.println(Tensors.ones(DType.INT8, 1 << 20).sum().getLong()));
      thread.start();
      thread.join();
      held.clear();
      System.out.println(Npy.map(file).getLong(0));
    }
  }

  @Test
  void blocksWithGapsBetweenThemLeaveTheJvmItsMappings() throws Exception {
    assumeTheUsualLimitOnMappings();
    assertThat(run("exec", Gaps.class, "-Dtandem.memory.limit=64g").lines())
        .containsExactly("under half: true", "wrong: 0", "given back: true");
  }

  static final class Gaps {
    private static final int COUNT = 140_000;

    public static void main(String[] args) throws IOException {
      Tensor[] tensors = new Tensor[COUNT];
      for (int i = 0; i < COUNT; i++) {
        tensors[i] = block(i);
        if (isMarked(i)) {
          tensors[i].setLong(0, i);
          tensors[i].setLong(-1, i);
        }
      }
      for (int i = 0; i < COUNT; i += 2) {
        tensors[i].close();
      }
      Memory.gc();
      System.out.println("under half: " + (mappings() < 65_530 / 2));
      int wrong = 0;
      for (int i = 0; i < COUNT; i++) {
        if (i % 2 == 0) {
          tensors[i] = block(i);
        }
        long expected = i % 2 == 0 ? 0 : i;
        if (isMarked(i)) {
          wrong += tensors[i].getLong(0) == expected && tensors[i].getLong(-1) == expected ? 0 : 1;
        }
      }
      System.out.println("wrong: " + wrong);
      List.of(tensors).forEach(Tensor::close);
      Memory.gc();
      System.out.println("given back: " + (mappings() < 1000 && addressSpace() < 8L << 30));
    }

    /** Only a few are touched, to keep the process small. */
    private static boolean isMarked(int i) {
      return i > COUNT - 1000;
    }

    /** 128 KiB, and now and then a size on either side. */
    private static Tensor block(int i) {
      int[] others = {31 << 10, (31 << 10) + 16, (32 << 10) - 16, (32 << 10) + 16, 1 << 20};
      return Tensors.zeros(DType.INT32, isMarked(i) && i % 7 < 5 ? others[i % 7] : 32 << 10);
    }

    private static int mappings() throws IOException {
      return Files.readAllLines(Path.of("/proc/self/maps")).size();
    }

    private static long addressSpace() throws IOException {
      return 4096 * Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ", 0)[0]);
    }
  }

  @Test
  void unclosedArchivesLeaveDescriptorsAndClosedOnesCostNoCollection() throws Exception {
    assertThat(run("ulimit -n 256; exec", Opening.class).lines())
        .containsExactly("collections: 0", "2000 unclosed", "over 200 held: true", "7");
  }

  static final class Opening {
    public static void main(String[] args) throws IOException {
      Path npz = Path.of(args[0], "a.npz");
      Path safetensors = Path.of(args[0], "a.safetensors");
      Map<String, Tensor> members = Map.of("a", Tensors.of(new int[] {7}));
      Npz.write(members, npz);
      Safetensors.write(members, safetensors);
      for (int i = 0; i < 1000; i++) {
        try (Scope scope = Scope.open();
            Safetensors archive = Safetensors.open(safetensors)) {
          archive.map("a").getLong(0);
        }
      }
      System.out.println("collections: " + Collector.collections());
      int names = 0;
      for (int i = 0; i < 1000; i++) {
        names += Npz.open(npz).names().size() + Safetensors.open(safetensors).names().size();
        // The rest of the program needs some too.
        Files.newInputStream(npz).close();
      }
      System.out.println(names + " unclosed");
      List<Npz> held = new ArrayList<>();
      try {
        while (true) {
          held.add(Npz.open(npz));
        }
      } catch (IOException e) {
        System.out.println("over 200 held: " + (held.size() > 200));
      }
      held.clear();
      System.out.println(Npz.open(npz).get("a").getLong(0));
    }
  }

  @Test
  void replacedFilesDoNotFillASmallDisk() throws Exception {
    String mount = "exec unshare -rm sh -c 'mount -t tmpfs -o size=16m none $0 && exec \"$@\"' ";
    assumeTrue(
        new ProcessBuilder("sh", "-c", mount + folder + " true").start().waitFor() == 0,
        "this machine allows no mount namespace");
    assertThat(run(mount + folder, Replacing.class))
        .isEqualTo("60 saved, and one after 5 filled the disk");
  }

  static final class Replacing {
    public static void main(String[] args) throws IOException {
      Path file = Path.of(args[0], "model");
      Tensor model = Tensors.ones(DType.INT8, 3 << 20);
      long saved = 0;
      for (int i = 0; i < 15; i++) {
        Npy.write(model, file);
        saved += Npy.map(file).getLong(0);
      }
      for (int i = 0; i < 15; i++) {
        Npz.write(Map.of("a", model), file);
        saved += Npz.open(file).names().size();
      }
      for (int i = 0; i < 15; i++) {
        Safetensors.write(Map.of("a", model), file);
        try (Safetensors archive = Safetensors.open(file)) {
          saved += archive.map("a").getLong(0);
        }
      }
      for (int i = 0; i < 15; i++) {
        Npy.write(model, file);
        try (Scope scope = Scope.open()) {
          saved += Npy.map(file).lease().bytes().get(0);
        }
      }
      List<Tensor> held = new ArrayList<>();
      try {
        while (true) {
          Npy.write(model, file);
          held.add(Npy.map(file));
        }
      } catch (IOException full) {
        int count = held.size();
        held.clear();
        Npy.write(model, Path.of(args[0], "other"));
        System.out.println(saved + " saved, and one after " + count + " filled the disk");
      }
    }
  }

  @Test
  void filesThatAnotherProgramReplacesAreLetGo() throws Exception {
    // Four files of 64 MiB make the 256 that are allowed, and a fifth prompts the collection.
    assertThat(Integer.parseInt(run("exec", Reloading.class))).isBetween(0, 5);
  }

  static final class Reloading {
    public static void main(String[] args) throws IOException {
      Path file = Path.of(args[0], "model.npy");
      Path next = Path.of(args[0], "next.npy");
      long most = 0;
      for (int i = 0; i < 40; i++) {
        Npy.write(Tensors.of(new int[] {7}), next);
        try (RandomAccessFile sparse = new RandomAccessFile(next.toFile(), "rw")) {
          sparse.setLength(64 << 20);
        }
        Files.move(next, file, REPLACE_EXISTING);
        Npy.map(file);
        List<String> maps = Files.readAllLines(Path.of("/proc/self/maps"));
        Stream<String> replaced = maps.stream().filter(map -> map.endsWith("npy (deleted)"));
        // A file has more than one mapping, so this counts inodes.
        most = Math.max(most, replaced.map(map -> map.split(" +", 0)[4]).distinct().count());
      }
      System.out.println(most);
    }
  }
}
