package dev.tandem.internal;

import dev.tandem.Tensor;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Source;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Constructor;

/**
 * Adapts tensors to a framework that holds them for its users. Spark measures, deserializes and
 * closes plain tensors in jobs that never name {@code tandem-spark}, so the core looks for that
 * module by itself. This class is the case of no framework, and compiles to nothing.
 */
public class Framework {
  private static final NeedsTensorSerializer BARRIER = new NeedsTensorSerializer();

  public static final Framework PRESENT = find();

  protected Framework() {}

  /** By name, since a {@code ServiceLoader} would search every jar at each start-up. */
  private static Framework find() {
    try {
      Constructor<?> spark =
          Class.forName("dev.tandem.spark.SparkFramework").getDeclaredConstructor();
      // It is no part of that module's API.
      spark.setAccessible(true);
      return (Framework) spark.newInstance();
    } catch (ReflectiveOperationException | LinkageError absent) {
      // On the class path, that module cannot extend a class of a core on the module path.
      return new Framework();
    }
  }

  /** What code that walks the fields of a new tensor finds there. */
  public NeedsTensorSerializer barrierOf(Tensor tensor) {
    return BARRIER;
  }

  /** Whether this thread closes all that a cache lets go of, though others may still use it. */
  public boolean isDroppingCache() {
    return false;
  }

  /** Hears that a tensor has left its scopes. */
  public void detached(Tensor tensor) {}

  /** Reads a tensor's serialized form, and nothing after it. */
  public Tensor deserialize(InputStream in) throws IOException {
    return NativeFiles.read(Format.SERIAL, Source.of(in));
  }
}
