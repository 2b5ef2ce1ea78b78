package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.backend.Locality;
import dev.tandem.memory.Memory;
import dev.tandem.testing.Counted;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

@SuppressWarnings("UnnecessaryAsync") // A holder can drop its object for certain.
class LeaseTest extends Counted {
  private static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
  }

  @Test
  void aLeaseSyncsAtItsStartAndTicksAtItsEnd() {
    Tensor tensor = Tensors.of(new int[] {1, 2, 3}).to(Device.virtual(0)).addi(10);
    try (Lease lease = tensor.get("1:").leaseWritable()) {
      assertThat(lease.bytes().getInt(0)).isEqualTo(12);
      lease.bytes().putInt(4, 99);
      assertThatThrownBy(tensor::sum)
          .isInstanceOf(IllegalStateException.class)
          .hasMessageContaining("lease");
    }
    assertThat(tensor.locality()).isEqualTo(Locality.HOST);
    assertThat(tensor.sum().getLong()).isEqualTo(11 + 12 + 99);
  }

  @Test
  void aStagedOperandIsHeldToItsLeaseToo() {
    Tensor onHost = Tensors.of(new int[] {1, 2});
    Tensor onDevice = Tensors.of(new int[] {10, 20}).to(Device.virtual(0));
    try (Lease lease = onHost.leaseWritable()) {
      assertThatThrownBy(() -> onDevice.addi(onHost))
          .isInstanceOf(IllegalStateException.class)
          .hasMessageContaining("lease");
    }
    try (Lease lease = onHost.lease()) {
      assertThat(onDevice.add(onHost).toIntArray()).containsExactly(11, 22);
    }
  }

  @Test
  void aReadLeaseIsReadOnlyAndNeedsAContiguousView() {
    Tensor matrix = Tensors.zeros(DType.INT32, 2, 2);
    Lease lease = matrix.lease();
    assertThat(lease.bytes().isReadOnly()).isTrue();
    assertThat(lease.address() % 64).isZero();
    assertThatThrownBy(() -> matrix.to(Device.virtual(0)).addi(1))
        .isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> matrix.transpose().lease()).isInstanceOf(ShapeException.class);
    lease.close();
    assertThatThrownBy(lease::bytes).isInstanceOf(ClosedException.class);
  }

  @Test
  void leasedBytesAreNotReusedUntilTheyAreCollected() {
    collect();
    long pending = Memory.stats().pendingBytes();
    AtomicReference<IntBuffer> view = new AtomicReference<>();
    try (Scope scope = Scope.open()) {
      view.set(Tensors.zeros(DType.INT32, 16).assign(7).leaseWritable().bytes().asIntBuffer());
    }
    collect();
    assertThat(bytes()).isZero();
    assertThat(Memory.stats().pendingBytes() - pending).isEqualTo(64);
    Tensor next = Tensors.zeros(DType.INT32, 16);
    assertThat(view.get().put(1, 8).get(0)).isEqualTo(7);
    assertThat(next.toIntArray()).containsOnly(0);
    view.set(null);
    collect();
    assertThat(Memory.stats().pendingBytes()).isEqualTo(pending);
  }

  @Test
  void wrapSharesPositionToLimitAndHoldsTheBufferUntilClose() {
    AtomicReference<ByteBuffer> bytes =
        new AtomicReference<>(direct(16).putInt(4, 5).position(4).limit(12));
    Tensor tensor = Tensors.wrap(bytes.get(), DType.INT32).addi(1);
    assertThat(bytes.get().getInt(4)).isEqualTo(6);
    WeakReference<ByteBuffer> weak = new WeakReference<>(bytes.getAndSet(null));
    collect();
    assertThat(weak.get()).isNotNull();
    assertThat(tensor.toIntArray()).containsExactly(6, 1);
    assertThat(bytes()).isZero();
    tensor.close();
    collect();
    assertThat(weak.get()).isNull();
  }

  @Test
  void twoWrapsOfOneBufferOverlapSafely() {
    ByteBuffer bytes = direct(4000);
    Tensor a = Tensors.wrap(bytes, DType.INT32).assign(Tensors.arange(DType.INT32, 1000));
    assertThat(a.addi(Tensors.wrap(bytes, DType.INT32).get("::-1")).toIntArray()).containsOnly(999);
  }

  @Test
  void wrapRefusesWhatItCannotUse() {
    assertThatThrownBy(() -> Tensors.wrap(ByteBuffer.allocate(4), DType.INT8))
        .hasMessageContaining("not direct");
    assertThatThrownBy(() -> Tensors.wrap(ByteBuffer.allocateDirect(4), DType.INT32))
        .hasMessageContaining("nativeOrder");
    assertThatThrownBy(() -> Tensors.wrap(direct(5).position(1), DType.INT32))
        .hasMessageContaining("alignment");
    assertThatThrownBy(() -> Tensors.wrap(direct(8), DType.INT32, 3))
        .isInstanceOf(ShapeException.class);
    Tensor readOnly = Tensors.wrap(direct(4).asReadOnlyBuffer(), DType.INT8);
    assertThat(readOnly.isReadOnly()).isTrue();
    assertThatThrownBy(() -> readOnly.addi(1)).isInstanceOf(UnsupportedOperationException.class);
    assertThatThrownBy(readOnly::leaseWritable).isInstanceOf(UnsupportedOperationException.class);
    assertThat(Tensors.wrap(direct(0), DType.FLOAT64).length()).isZero();
  }
}
