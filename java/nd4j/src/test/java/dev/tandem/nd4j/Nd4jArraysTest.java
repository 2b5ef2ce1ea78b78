package dev.tandem.nd4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;
import static org.nd4j.linalg.indexing.NDArrayIndex.point;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npy;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

@ExtendWith(ScopeExtension.class)
class Nd4jArraysTest {
  @Test
  void arraysBecomeTensors() {
    for (Sample sample : Sample.all()) {
      assertHolds(Nd4jArrays.toTensor(sample.array()), sample);
      assertHolds(Nd4jArrays.asTensor(sample.array()), sample);
    }
  }

  @Test
  void tensorsBecomeArrays() {
    for (Sample sample : Sample.all()) {
      assertHolds(Nd4jArrays.toINDArray(sample.tensor()), sample);
      assertHolds(Nd4jArrays.toINDArray(sample.tensor().to(Device.virtual(0))), sample);
      assertHolds(Nd4jArrays.asINDArray(sample.tensor().dup(Order.C)), sample);
    }
  }

  @Test
  void viewsOfViewsAreSharedBothWays() {
    INDArray whole = Nd4j.arange(24).castTo(DataType.INT32).reshape(2, 3, 4);
    INDArray view = whole.get(point(1), all(), all()).get(interval(1, 3), interval(1, 2, 4));
    Tensor shared = Nd4jArrays.asTensor(view);
    Tensor copy = Nd4jArrays.toTensor(view);
    shared.addi(100);
    assertThat(whole.getInt(1, 2, 3)).isEqualTo(123);
    assertThat(whole.getInt(1, 2, 2)).isEqualTo(22);
    whole.addi(100);
    assertThat(shared.toIntArray()).containsExactly(217, 219, 221, 223);
    assertThat(copy.toIntArray()).containsExactly(17, 19, 21, 23);
  }

  @Test
  void nd4jWritesASharedTensor() {
    Tensor tensor = Tensors.of(new float[] {1, 2, 3, 4});
    Nd4jArrays.asINDArray(tensor.get("2:")).muli(10);
    assertThat(tensor.toFloatArray()).containsExactly(1, 2, 30, 40);
  }

  @Test
  void aDeviceAndNd4jSeeEachOthersWrites() {
    INDArray theirs = Nd4j.zeros(DataType.INT32, 2);
    Tensor ours = Tensors.ones(DType.INT32, 2).to(Device.virtual(0)).subi(1);
    Map.of(Device.virtual(1), theirs, ours.device(), Nd4jArrays.asINDArray(ours))
        .forEach(
            (device, array) -> {
              Tensor tensor =
                  device == ours.device() ? ours : Nd4jArrays.asTensor(array).to(device);
              for (int request = 1; request <= 3; request++) {
                array.assign(request);
                assertThat(tensor.mul(10).toIntArray()).containsOnly(10 * request);
                tensor.muli(7);
                assertThat(array.toIntVector()).containsOnly(7 * request);
              }
            });
  }

  @Test
  void anArrayCannotBeClosedUnderItsTensors() {
    // So large that a free unmaps it.
    INDArray whole = Nd4j.zeros(DataType.INT8, 40, 1 << 20).addi(1);
    INDArray row = whole.get(interval(1, 3), all()).getRow(1);
    Tensor first = Nd4jArrays.asTensor(whole);
    Tensor second = Nd4jArrays.asTensor(row);
    first.close();
    whole.close();
    whole.reshape(-1).close();
    assertThatThrownBy(whole.data()::close).isInstanceOf(IllegalStateException.class);
    assertThat(second.sum().getLong()).isEqualTo(1 << 20);
    second.close();
    whole.close();
    assertThat(whole.wasClosed()).isTrue();
  }

  @Test
  void aConstantBufferStaysConstant() {
    INDArray array = Nd4j.ones(DataType.FLOAT, 2);
    array.data().setConstant(true);
    Nd4jArrays.asTensor(array).close();
    assertThat(array.data().isConstant()).isTrue();
  }

  @Test
  void aMappedFileIsCopiedAndNeverShared(@TempDir Path folder) throws IOException {
    Path path = folder.resolve("ones.npy");
    Npy.write(Tensors.ones(DType.INT32, 2), path);
    Tensor mapped = Npy.map(path, MapMode.PRIVATE);
    assertThatThrownBy(() -> Nd4jArrays.asINDArray(mapped)).hasMessageContaining("mapped file");
    assertThat(Nd4jArrays.toINDArray(mapped).toIntVector()).containsExactly(1, 1);
  }

  @Test
  void anArrayWhoseWorkspaceHasEndedIsRefused() {
    var configuration = WorkspaceConfiguration.builder().initialSize(40 << 20).build();
    var manager = Nd4j.getWorkspaceManager();
    INDArray leaked;
    try (MemoryWorkspace workspace = manager.getAndActivateWorkspace(configuration, "ended")) {
      leaked = Nd4j.ones(DataType.FLOAT, 4, 2).getRow(1);
    }
    try (MemoryWorkspace again = manager.getAndActivateWorkspace(configuration, "ended")) {
      assertThatThrownBy(() -> Nd4jArrays.toTensor(leaked)).hasMessageContaining("has ended");
    }
    manager.destroyAllWorkspacesForCurrentThread();
    assertThatThrownBy(() -> Nd4jArrays.toTensor(leaked)).hasMessageContaining("has ended");
  }

  @Test
  void emptyArraysKeepTheirShapeAndType() {
    INDArray array = Nd4jArrays.asINDArray(Tensors.zeros(DType.INT16, 2, 0, 3));
    assertThat(array.dataType()).isEqualTo(DataType.INT16);
    assertThat(Nd4jArrays.asTensor(array).shape()).containsExactly(2, 0, 3);
    assertThat(Nd4jArrays.toTensor(Nd4j.empty(DataType.FLOAT)).shape()).containsExactly(0);
  }

  @Test
  void aTensorKeepsItsArrayAlive() throws InterruptedException {
    INDArray array = Nd4j.ones(DataType.FLOAT, 4, 1000);
    var buffer = new WeakReference<>(array.data());
    Tensor row = Nd4jArrays.asTensor(array.getRow(2));
    array = null;
    assertThat(collects(3, () -> buffer.get() == null)).isFalse();
    assertThat(row.sum().toFloatArray()).containsExactly(1000);
    row.close();
    assertThat(collects(200, () -> buffer.get() == null)).isTrue();
  }

  @Test
  void aViewOfAnArrayKeepsItsTensorAlive() throws InterruptedException {
    Tensor memory = Tensors.ones(DType.FLOAT32, 4, 1000);
    AtomicBoolean released = new AtomicBoolean();
    Tensor tensor =
        Memory.adopt(
            MemorySpace.unpinnedHost(),
            memory.lease().address(),
            () -> released.set(true),
            DType.FLOAT32,
            memory.shape());
    INDArray[] row = {Nd4jArrays.asINDArray(tensor).transpose().getColumn(2)};
    tensor.close();
    assertThat(collects(3, released::get)).isFalse();
    assertThat(row[0].sumNumber().intValue()).isEqualTo(1000);
    Reference.reachabilityFence(row[0]);
    row[0] = null;
    assertThat(collects(200, released::get)).isTrue();
  }

  @Test
  void aWorkspaceIsCopiedAndNeverShared() {
    var configuration = WorkspaceConfiguration.builder().initialSize(1 << 16).build();
    try (MemoryWorkspace workspace =
        Nd4j.getWorkspaceManager().getAndActivateWorkspace(configuration, "test")) {
      INDArray array = Nd4j.ones(DataType.FLOAT, 2);
      assertThatThrownBy(() -> Nd4jArrays.asTensor(array)).hasMessageContaining("workspace");
      Tensor copy = Nd4jArrays.toTensor(array);
      assertThat(copy.toFloatArray()).containsExactly(1, 1);
      assertThat(Nd4jArrays.toINDArray(copy).isAttached()).isFalse();
    }
  }

  @Test
  void refusesWhatItCannotConvert() {
    INDArray closed = Nd4j.ones(DataType.FLOAT, 2);
    closed.close();
    assertThatThrownBy(() -> Nd4jArrays.toTensor(closed)).hasMessageContaining("closed");
    assertThatThrownBy(() -> Nd4jArrays.toTensor(Nd4j.create("a", "b")))
        .isInstanceOf(DTypeException.class);
    assertThatThrownBy(() -> Nd4jArrays.asINDArray(Tensors.ones(DType.INT8, 2, 3).transpose()))
        .isInstanceOf(ShapeException.class);
  }

  private static boolean collects(int rounds, BooleanSupplier gone) throws InterruptedException {
    for (int round = 0; round < rounds && !gone.getAsBoolean(); round++) {
      System.gc();
      Thread.sleep(20);
    }
    return gone.getAsBoolean();
  }

  private static void assertHolds(Tensor tensor, Sample sample) {
    assertThat(tensor.dtype()).as("%s", sample).isEqualTo(sample.dtype);
    assertThat(tensor.shape()).as("%s", sample).isEqualTo(sample.shape);
    assertThat(tensor.castTo(DType.FLOAT64).toDoubleArray())
        .as("%s", sample)
        .isEqualTo(sample.values);
  }

  private static void assertHolds(INDArray array, Sample sample) {
    assertThat(array.dataType().toInt()).as("%s", sample).isEqualTo(sample.dtype.code());
    assertThat(array.shape()).as("%s", sample).isEqualTo(sample.shape);
    assertThat(array.castTo(DataType.DOUBLE).data().asDouble())
        .as("%s", sample)
        .isEqualTo(sample.values);
  }
}
