package dev.tandem.loading;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.io.Npy;
import dev.tandem.io.Npz;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryManager;
import dev.tandem.memory.MemorySpace;
import dev.tandem.testing.ChildJvm;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** A server whose threads outlive the applications that it loads, each with a Tandem of its own. */
@EnabledOnOs(OS.LINUX)
class RedeployTest {
  @Test
  void anApplicationThatIsGoneLeavesNothing(@TempDir Path folder) throws Exception {
    // Without the second flag, the first reports the handler that guards mapped files.
    List<String> command =
        ChildJvm.command(Server.class, "-Xcheck:jni", "-XX:+AllowUserSignalHandlers", "-Xmx64m");
    command.addAll(List.of(System.getProperty("tandem.test.jar"), folder.toString()));
    String fresh = "starts with 0 buffers, 0 bytes held and a step of 64";
    assertThat(ChildJvm.run(command).lines().filter(line -> !line.contains("jfr")))
        .containsExactly(
            fresh,
            fresh,
            fresh,
            fresh,
            "the first two are gone without our asking: true",
            "leased bytes that outlive it: 42",
            "nothing is left");
  }

  /** It closes nothing, and keeps everything in a static field. */
  public static final class Application {
    private static final List<Object> KEPT = new ArrayList<>();

    private Application() {}

    public static IntBuffer start(String folder) throws IOException {
      System.out.printf(
          "starts with %d buffers, %d bytes held and a step of %d%n",
          Memory.stats().liveBuffers(),
          Memory.info(MemorySpace.unpinnedHost()).allocatedBytes(),
          Memory.stepSize());
      Memory.registerMBean();
      Memory.setStepSize(128);
      Tandem.setThreads(3);
      Tensor weights = Tensors.ones(DType.INT8, 128 << 20).addi(1);
      Memory.lock(weights);
      Tensor small = Tensors.of(new int[] {1, 2});
      Npy.write(small, Path.of(folder, "held.npy"));
      Npz.write(Map.of("a", small), Path.of(folder, "held.npz"));
      KEPT.addAll(List.of(weights, weights.lease().bytes(), small.tads(0)));
      KEPT.add(Npy.map(Path.of(folder, "held.npy"), MapMode.PRIVATE));
      KEPT.add(Npz.open(Path.of(folder, "held.npz")));
      InteropDataBuffer.allocate(16, DType.INT8, false).markConstant();
      Memory.setManager(MemorySpace.device(Device.virtual(0)), new MemoryManager() {});
      KEPT.add(small.to(Device.virtual(0)).mul(2));
      try (Scope scope = Scope.open()) {
        small.mmul(weights);
      } catch (ShapeException expected) {
        // It is the thread's last error now.
      }
      // A scope that is never closed, on the server's thread.
      Scope.open();
      ByteBuffer own = ByteBuffer.allocateDirect(1 << 20).order(ByteOrder.nativeOrder());
      return Tensors.wrap(own, DType.INT32).addi(42).lease().bytes().asIntBuffer();
    }
  }

  static final class Server {
    private static final ExecutorService WORKER = Executors.newSingleThreadExecutor();
    private static final List<WeakReference<ClassLoader>> LOADERS = new ArrayList<>();
    private static final List<IntBuffer> RESPONSES = new ArrayList<>();

    public static void main(String[] args) throws Exception {
      try (Recording recording = new Recording()) {
        recording.start();
        run(args[0], args[1]);
      } finally {
        WORKER.shutdown();
      }
    }

    private static void run(String jar, String folder) throws Exception {
      for (int i = 0; i < 4; i++) {
        RESPONSES.clear();
        WORKER.submit(() -> deploy(jar, folder)).get();
      }
      System.out.println(
          "the first two are gone without our asking: "
              + (LOADERS.get(0).refersTo(null) && LOADERS.get(1).refersTo(null)));
      for (int i = 0; i < 3; i++) {
        System.gc();
        Thread.sleep(50);
      }
      System.out.println("leased bytes that outlive it: " + RESPONSES.get(0).get(1000));
      RESPONSES.clear();
      long resident = resident();
      List<String> left = List.of("?");
      for (int i = 0; i < 200 && !left.isEmpty(); i++) {
        System.gc();
        Thread.sleep(50);
        left = leftovers(resident - (100 << 20));
      }
      System.out.println(left.isEmpty() ? "nothing is left" : left);
    }

    private static boolean deploy(String jar, String folder) throws Exception {
      URL classes = Server.class.getProtectionDomain().getCodeSource().getLocation();
      URL[] path = {new File(jar).toURI().toURL(), classes};
      try (URLClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
        LOADERS.add(new WeakReference<>(loader));
        Thread.currentThread().setContextClassLoader(loader);
        Class<?> application = loader.loadClass("dev.tandem.loading.RedeployTest$Application");
        return RESPONSES.add(
            (IntBuffer) application.getMethod("start", String.class).invoke(null, folder));
      } finally {
        Thread.currentThread().setContextClassLoader(null);
      }
    }

    private static List<String> leftovers(long mostResident) throws Exception {
      List<String> left = new ArrayList<>();
      LOADERS.stream().filter(loader -> !loader.refersTo(null)).forEach(it -> left.add("a loader"));
      ManagementFactory.getPlatformMBeanServer()
          .queryNames(new ObjectName("dev.tandem:*"), null)
          .forEach(name -> left.add(name.toString()));
      List<String> names = new ArrayList<>(Files.readAllLines(Path.of("/proc/self/maps")));
      for (File task : new File("/proc/self/task").listFiles()) {
        names.add(ifStillThere(() -> Files.readString(task.toPath().resolve("comm"))));
      }
      for (File open : new File("/proc/self/fd").listFiles()) {
        names.add(ifStillThere(() -> Files.readSymbolicLink(open.toPath()).toString()));
      }
      names.stream()
          .filter(it -> it.startsWith("tandem-") || it.contains("/held."))
          .forEach(left::add);
      if (resident() > mostResident) {
        left.add("the weights");
      }
      return left;
    }

    private static String ifStillThere(Callable<String> read) throws Exception {
      try {
        return read.call();
      } catch (IOException gone) {
        return "";
      }
    }

    private static long resident() throws IOException {
      return 4096 * Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ", 0)[1]);
    }
  }
}
