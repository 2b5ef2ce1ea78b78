package dev.tandem.bench;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.ops.transforms.Transforms;
import org.nd4j.nativeblas.NativeOpsHolder;

/** The cases on ND4J's CPU backend. */
final class Nd4jCases {
  private Nd4jCases() {}

  /** Frees a result at once, as the other contenders do, and does not wait for the collector. */
  private interface Nd4jWork extends Work {
    @Override
    default void release(Object result) {
      if (result instanceof INDArray array && array.closeable()) {
        array.close();
      }
    }

    @Override
    default Tensor values(Object result) {
      return result instanceof INDArray array
          ? Tensors.of(array.dup('c').data().asDouble())
          : Work.super.values(result);
    }

    @Override
    default void setThreads(int count) {
      Nd4j.getEnvironment().setMaxThreads(count);
      Nd4j.getEnvironment().setMaxMasterThreads(count);
      NativeOpsHolder.getInstance().getDeviceNativeOps().setOmpNumThreads(count);
      Nd4j.factory().blas().setMaxThreads(count);
    }
  }

  public static Work add(Tensor left, Tensor right) {
    INDArray a = array(left);
    INDArray b = array(right);
    return work(() -> a.add(b));
  }

  public static Work view(Tensor input) {
    INDArray a = array(input);
    return work(() -> a.get(NDArrayIndex.interval(1, 3), NDArrayIndex.all()));
  }

  public static Work element(Tensor input) {
    INDArray a = array(input);
    return work(() -> a.getDouble(2, 3));
  }

  public static Work exp(Tensor input) {
    INDArray a = array(input);
    return work(() -> Transforms.exp(a, true));
  }

  public static Work log(Tensor input) {
    INDArray a = array(input);
    return work(() -> Transforms.log(a, true));
  }

  public static Work tanh(Tensor input) {
    INDArray a = array(input);
    return work(() -> Transforms.tanh(a, true));
  }

  public static Work transposedCopy(Tensor input) {
    INDArray transposed = array(input).transpose();
    return work(() -> transposed.dup('c'));
  }

  public static Work sum(Tensor input, int... axes) {
    INDArray a = array(input);
    return work(() -> a.sum(axes));
  }

  public static Work max(Tensor input, int... axes) {
    INDArray a = array(input);
    return work(() -> a.max(axes));
  }

  public static Work softmax(Tensor input) {
    INDArray a = array(input);
    return work(() -> Nd4j.nn().softmax(a, -1));
  }

  public static Work mmul(Tensor left, Tensor right) {
    INDArray a = array(left);
    INDArray b = array(right);
    return work(() -> a.mmul(b));
  }

  /** ND4J multiplies into an F-ordered output without a copy. */
  public static Work mmulInto(Tensor left, Tensor right, Tensor output) {
    INDArray a = array(left);
    INDArray b = array(right);
    INDArray out = array(output).dup('f');
    return Work.reusing(() -> a.mmul(b, out), () -> Tensors.of(out.dup('c').data().asDouble()));
  }

  private static Work work(Nd4jWork call) {
    return call;
  }

  private static INDArray array(Tensor tensor) {
    return tensor.dtype() == DType.FLOAT32
        ? Nd4j.create(tensor.toFloatArray(), tensor.shape(), DataType.FLOAT)
        : Nd4j.create(tensor.toDoubleArray(), tensor.shape(), DataType.DOUBLE);
  }
}
