package dev.tandem.nd4j;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Lease;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Cancellation;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import java.lang.ref.Cleaner;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.workspace.ND4JWorkspaceException;
import org.nd4j.linalg.workspace.WorkspaceUtils;

/**
 * Converts between tensors and the arrays of ND4J's CPU backend. The {@code to} methods copy, and
 * the {@code as} methods share memory.
 */
public final class Nd4jArrays {
  /** What it has yet to clean keeps our class loader, and so the memory, for ND4J. */
  private static final Cleaner CLEANER = Cleaner.create();

  private Nd4jArrays() {}

  /**
   * {@return a C-ordered copy of an array} ND4J's empty array of rank 0 becomes an empty vector.
   *
   * @param array any view, in a workspace or not
   * @throws IllegalArgumentException if it was closed, or its workspace has ended
   */
  public static Tensor toTensor(INDArray array) {
    try {
      WorkspaceUtils.assertValidArray(array, "toTensor");
    } catch (ND4JWorkspaceException e) {
      throw new IllegalArgumentException("toTensor: the array's workspace has ended", e);
    }
    try (Cancellation.Shield shield = Cancellation.shield();
        Tensor shared = over(array)) {
      return shared.dup(Order.C);
    }
  }

  /**
   * {@return a tensor over an array's memory, with its strides} Until the tensor and its views are
   * closed, the array stays reachable and is not {@code closeable()}, so its {@code close()} does
   * nothing. The same holds for every array over that memory.
   *
   * @param array any view outside a workspace
   * @throws IllegalArgumentException if it is in a workspace, which will reuse its memory
   */
  public static Tensor asTensor(INDArray array) {
    if (array.isAttached()) {
      throw new IllegalArgumentException(
          "asTensor: the array is in a workspace, which will reuse its memory; toTensor copies it");
    }
    return over(array);
  }

  /**
   * {@return a C-ordered copy of a tensor, outside any workspace}
   *
   * @param tensor any view, on any device
   */
  public static INDArray toINDArray(Tensor tensor) {
    requireCpuBackend();
    try (MemoryWorkspace outside = Nd4j.getMemoryManager().scopeOutOfWorkspaces();
        Tensor source = tensor.to(Device.cpu())) {
      INDArray array = Nd4j.createUninitialized(dataTypeOf(tensor.dtype()), tensor.shape(), 'c');
      if (tensor.length() > 0) {
        try (Tensor target = over(array)) {
          target.assign(source);
        }
      }
      return array;
    }
  }

  /**
   * {@return an array over a tensor's memory} It keeps that memory until it and its views are
   * garbage collected, so it stays valid when the tensor is closed.
   *
   * @param tensor writable and C-contiguous
   * @throws IllegalStateException if the tensor is a mapped file, whose truncation ND4J would not
   *     notice, or adopted memory of a device
   */
  public static INDArray asINDArray(Tensor tensor) {
    if (tensor.length() == 0) {
      return toINDArray(tensor);
    }
    requireCpuBackend();
    DataType type = dataTypeOf(tensor.dtype());
    DataBuffer buffer;
    try (Lease lease = tensor.leaseWritable()) {
      buffer =
          Nd4j.createBuffer(new Address(lease.address(), tensor.length()), tensor.length(), type);
      Owner share = Owner.unscoped(Internals.owner(tensor).call("asINDArray", NativeOps::dbShare));
      // The buffer of each of ND4J's views refers to this one.
      CLEANER.register(buffer, share::close);
    }
    long[] shape = tensor.shape();
    return Nd4j.create(buffer, shape, Layout.dense(shape, Order.C).strides(), 0, 'c', type);
  }

  private static Tensor over(INDArray array) {
    requireCpuBackend();
    if (array.wasClosed()) {
      throw new IllegalArgumentException("the INDArray is closed");
    }
    if (array.isCompressed()) {
      throw new IllegalArgumentException("the INDArray is compressed; decompress it first");
    }
    DType dtype = dtypeOf(array.dataType());
    long[] shape = array.shape();
    if (array.isEmpty() || array.length() == 0) {
      return Tensors.zeros(dtype, shape.length == 0 ? new long[] {0} : shape);
    }
    long[] strides = array.stride();
    long span = 1;
    for (int axis = 0; axis < shape.length; axis++) {
      span += (shape[axis] - 1) * strides[axis];
    }
    // A view's buffer starts at its first element.
    DataBuffer data = array.data();
    Runnable release = HeldBuffers.hold(data);
    Tensor flat;
    try {
      long address = data.addressPointer().address();
      flat = Memory.adopt(MemorySpace.unpinnedHost(), address, release, dtype, span);
    } catch (RuntimeException | Error e) {
      release.run();
      throw e;
    }
    try (flat) {
      return Internals.view(flat, new Layout(shape.clone(), strides.clone(), 0));
    }
  }

  private static void requireCpuBackend() {
    if (!Nd4j.getEnvironment().isCPU()) {
      throw new UnsupportedOperationException(
          "only ND4J's CPU backend is supported; pass the array through Nd4jFormat");
    }
  }

  private static DataType dataTypeOf(DType dtype) {
    if (dtype.isComplex()) {
      throw new DTypeException("ND4J has no type for " + dtype.numpyName() + "; pass viewAsReal()");
    }
    return DataType.fromInt(dtype.code());
  }

  private static DType dtypeOf(DataType type) {
    for (DType dtype : DType.values()) {
      if (!dtype.isComplex() && dataTypeOf(dtype) == type) {
        return dtype;
      }
    }
    throw new DTypeException("ND4J's " + type + " has no counterpart in Tandem");
  }

  /** JavaCPP lets only a subclass say where a pointer points. */
  private static final class Address extends Pointer {
    Address(long start, long elements) {
      address = start;
      limit = elements;
      capacity = elements;
    }
  }
}
