package dev.tandem.loading;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/** The child JVMs of {@link NativeLibraryTest}. Given the jar, it runs itself in class loaders. */
public final class LoadingProgram {
  private LoadingProgram() {}

  public static void main(String[] arguments) throws Exception {
    if (arguments.length == 0) {
      compute();
      return;
    }
    runInLoaders(arguments[0], 3);
    // The JVM unloads the library of a collected loader, and a later one loads the same file.
    for (int i = 0; i < 3; i++) {
      System.gc();
      Thread.sleep(50);
    }
    runInLoaders(arguments[0], 2);
  }

  /** Large enough to start the thread pool. An interrupt must not get in the loader's way. */
  private static void compute() {
    Thread.currentThread().interrupt();
    try (Tensor halves = Tensors.full(DType.FLOAT32, 21, 1 << 21);
        Tensor sums = halves.add(halves)) {
      System.out.println(sums.getDouble(-1) * (Thread.interrupted() ? 1 : -1));
    }
  }

  private static void runInLoaders(String jar, int count) throws Exception {
    URL classes = LoadingProgram.class.getProtectionDomain().getCodeSource().getLocation();
    URL[] path = {new File(jar).toURI().toURL(), classes};
    List<FutureTask<?>> runs = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      ClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader());
      Class<?> program = loader.loadClass(LoadingProgram.class.getName());
      Object none = new String[0];
      runs.add(
          new FutureTask<>(() -> program.getMethod("main", String[].class).invoke(null, none)));
      new Thread(runs.get(i)).start();
    }
    for (FutureTask<?> run : runs) {
      run.get();
    }
  }
}
