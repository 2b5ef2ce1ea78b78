package dev.tandem.arrow;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.Compiled;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.io.Npy;
import dev.tandem.memory.Memory;
import java.io.IOException;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What is shared, and who may close, grow or move it. */
class LifetimeTest extends WithArrow {
  /** Enough that a free unmaps it, so that a later read would crash. */
  private static final int LARGE = 9 << 20;

  @Test
  void eachSideSeesTheWritesOfTheOther() {
    Float4Vector vector = closedLater(counting(allocator, 3));
    Tensor wrapped = Arrows.wrap(vector);
    vector.set(0, 7f);
    wrapped.to(Device.virtual(0)).muli(2);
    assertThat(List.of(vector.get(0), vector.get(2))).containsExactly(14f, 4f);

    Tensor tensor = Tensors.arange(FLOAT32, 5).get("2:");
    Float4Vector lent = closedLater((Float4Vector) Arrows.toVector(tensor, allocator));
    lent.set(0, 7f);
    tensor.to(Device.virtual(0)).muli(2);
    assertThat(List.of(lent.get(0), lent.get(2))).containsExactly(14f, 8f);
  }

  @Test
  void aViewOutlivesItsTensorTheVectorAndEveryAllocator() {
    Tensor view;
    try (BufferAllocator child = allocator.newChildAllocator("child", 0, Long.MAX_VALUE);
        Float4Vector vector = counting(child, LARGE);
        Tensor tensor = Arrows.wrap(vector)) {
      view = tensor.get("-2:");
    }
    assertThat(allocator.getAllocatedMemory()).isZero();
    allocator.close();
    assertThat(view.toFloatArray()).containsExactly(LARGE - 2f, LARGE - 1f);
    assertThat(arrowBytes).hasValueGreaterThan(4L * LARGE);
    view.close();
    assertThat(arrowBytes).hasValue(0);
  }

  @Test
  void aVectorOutlivesItsTensorAndScope() {
    Float4Vector vector;
    try (Scope scope = Scope.open()) {
      vector = (Float4Vector) Arrows.toVector(Tensors.arange(FLOAT32, LARGE), allocator);
    }
    Memory.gc();
    assertThat(vector.get(LARGE - 1)).isEqualTo(LARGE - 1f);
    assertThat(allocator.getAllocatedMemory()).isGreaterThan(4L * LARGE);
    vector.close();
    assertThat(Memory.stats().liveBytes() + Memory.stats().pendingBytes()).isZero();
  }

  @Test
  void manyHoldersCloseInAnyOrder() throws Exception {
    Float4Vector vector = counting(allocator, 10);
    List<AutoCloseable> holders = new ArrayList<>(List.of(vector));
    for (int i = 0; i < 100; i++) {
      Tensor tensor = Arrows.wrap(vector);
      FieldVector again = Arrows.toVector(tensor, allocator);
      holders.addAll(List.of(tensor, again, Arrows.wrap(again)));
    }
    Collections.shuffle(holders, new Random(0));
    for (AutoCloseable holder : holders) {
      assertThat(arrowBytes).hasPositiveValue();
      if (holder instanceof Tensor tensor) {
        assertThat(tensor.getDouble(9)).isEqualTo(9);
      }
      holder.close();
    }
    assertThat(arrowBytes).hasValue(0);
  }

  @Test
  void aVectorThatGrowsLeavesTheTensorItsOldMemory() {
    Float4Vector vector = closedLater(counting(allocator, 3));
    Tensor wrapped = Arrows.wrap(vector);
    Tensor own = Tensors.arange(FLOAT32, 3);
    for (Float4Vector grown :
        List.of(vector, closedLater((Float4Vector) Arrows.toVector(own, allocator)))) {
      grown.setSafe(100_000, 1f);
      grown.set(0, 5f);
      assertThat(grown.get(2)).isEqualTo(2);
    }
    assertThat(wrapped.toFloatArray()).containsExactly(0, 1, 2);
    assertThat(own.toFloatArray()).containsExactly(0, 1, 2);
  }

  @Test
  void aColumnMovesIntoAWritersRootWithoutACopy() {
    var field = Arrows.tensorField("images", FLOAT32, new long[] {2, 3, 4}, new int[] {2, 0, 1});
    FixedSizeListVector column = closedLater((FixedSizeListVector) field.createVector(allocator));
    for (int batch = 1; batch <= 2; batch++) {
      Tensor stored = Tensors.arange(FLOAT32, batch * 24L).reshape(batch, 2, 3, 4);
      Tensor images = stored.permute(0, 3, 1, 2);
      try (FieldVector vector = Arrows.toVector(images, allocator, field)) {
        vector.makeTransferPair(column).transfer();
      }
      assertThat(column.getDataVector().getDataBufferAddress()).isEqualTo(address(stored));
      assertEqual(images, Arrows.wrap(column));
      assertThat(address(Arrows.wrap(column).permute(0, 2, 3, 1))).isEqualTo(address(stored));
    }
  }

  @Test
  void aVectorCannotWriteBehindAGradient() {
    Tensor x = Tensors.ones(FLOAT32, 2, 2);
    Tensor weight = Tensors.ones(FLOAT32, 2);
    Gradients gradients =
        Grad.of(
            List.of(x),
            () -> {
              Tensor product = x.mul(weight);
              for (Tensor tracked : List.of(x, product)) {
                assertThatThrownBy(() -> Arrows.toVector(tracked, allocator))
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageStartingWith("toVector: ");
              }
              Arrows.toVector(x.transpose(), allocator).close();
              try (FieldVector shared = Arrows.toVector(weight, allocator)) {
                shared.reset();
              }
              return product.sum();
            });
    assertThat(weight.toFloatArray()).containsOnly(0);
    assertThat(gradients.get(x).toFloatArray()).containsOnly(1);
  }

  @Test
  void aCompiledFunctionRefusesToVector() {
    try (Compiled function =
        Compiled.unary(
            x -> {
              Arrows.toVector(x.add(1), allocator).close();
              return x;
            })) {
      assertThatThrownBy(() -> function.apply(Tensors.ones(FLOAT32, 2)))
          .hasMessageContainingAll("toVector", "cannot be compiled");
    }
  }

  @Test
  void whatArrowMayNotHoldIsCopied(@TempDir Path folder) throws IOException {
    Tensor values = Tensors.arange(FLOAT32, 6).reshape(2, 3);
    Path file = folder.resolve("values.npy");
    Npy.write(values, file);
    for (Tensor source :
        List.of(
            Npy.map(file),
            Npy.map(file, MapMode.READ_WRITE),
            values.dup(Device.virtual(0)),
            values.dup(Device.virtual(0)).transpose(),
            values.transpose(),
            values.flip(1),
            values.get("0").broadcastTo(1, 3))) {
      Tensor before = source.dup(Device.cpu());
      FieldVector vector = closedLater(Arrows.toVector(source, allocator));
      assertEqual(before, Arrows.wrap(vector));
      vector.reset();
      assertEqual(before, source.to(Device.cpu()));
    }
  }

  @Test
  void whatTandemMayNotWriteIsReadOnly() {
    Float4Vector foreign =
        closedLater((Float4Vector) Arrows.toVector(Tensors.arange(FLOAT32, 3), allocator));
    assertThat(Arrows.wrap(foreign).isReadOnly()).isTrue();
    assertThat(address(Arrows.wrap(foreign))).isEqualTo(foreign.getDataBufferAddress());

    try (ArrowBuf bytes = allocator.buffer(16)) {
      bytes.setFloat(1, 2.5f);
      ArrowBuf aligned = foreign.getDataBuffer().slice(8, 4);
      ArrowBuf unheld = new ArrowBuf(ReferenceManager.NO_OP, null, 4, aligned.memoryAddress());
      for (ArrowBuf data : List.of(bytes.slice(1, 4), unheld)) {
        Float4Vector vector = closedLater(new Float4Vector("x", allocator));
        vector.loadFieldBuffers(new ArrowFieldNode(1, 0), List.of(allocator.getEmpty(), data));
        Tensor copy = Arrows.wrap(vector);
        assertThat(copy.toFloatArray()).containsExactly(vector.get(0));
        assertThat(address(copy)).isNotEqualTo(data.memoryAddress());
        assertThatThrownBy(() -> copy.addi(1)).isInstanceOf(UnsupportedOperationException.class);
      }
    }
  }

  @Test
  void aFullAllocatorLeaksNothingAtAnyStep() {
    Tensor tensor = Tensors.zeros(FLOAT32, 1024, 2);
    // Room for nothing, for the lists' marks of nulls, and for those and the elements.
    for (long limit : new long[] {0, 128, 128 + 8192}) {
      try (BufferAllocator small = allocator.newChildAllocator("small", 0, limit)) {
        assertThatThrownBy(() -> Arrows.toVector(tensor, small))
            .isInstanceOf(OutOfMemoryException.class);
      }
    }
    tensor.close();
    assertThatThrownBy(() -> Arrows.toVector(tensor, allocator))
        .isInstanceOf(ClosedException.class);
  }
}
