package dev.tandem.bench;

import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import dev.tandem.Tensors;
import java.util.function.Supplier;

/** One contender's way to do a case. A static method makes it from the case's inputs. */
@FunctionalInterface
interface Work {
  /** The call that is timed. */
  Object run();

  /** Frees a result. This is timed too. */
  default void release(Object result) {
    if (result instanceof Tensor tensor) {
      tensor.close();
    } else if (result instanceof TensorGroup<?> group) {
      group.close();
    }
  }

  /** A result's values, to check them against the other contenders'. */
  default Tensor values(Object result) {
    if (result instanceof float[] floats) {
      return Tensors.of(floats);
    }
    return result instanceof Double number ? Tensors.of(new double[] {number}) : (Tensor) result;
  }

  default void setThreads(int count) {
    Tandem.setThreads(count);
  }

  /** Work that writes an output of its own again and again, and reads it with {@code values}. */
  static Work reusing(Supplier<Object> call, Supplier<Tensor> values) {
    return new Work() {
      @Override
      public Object run() {
        return call.get();
      }

      @Override
      public void release(Object result) {}

      @Override
      public Tensor values(Object result) {
        return values.get();
      }
    };
  }
}
