package dev.tandem;

import static dev.tandem.DType.COMPLEX128;
import static dev.tandem.DType.COMPLEX64;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.backend.OpContext;
import dev.tandem.backend.ShapeInfo;
import dev.tandem.testing.Counted;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the oracle cannot see: shared storage, single elements, text, and refusals. */
class ComplexTest extends Counted {
  /** The ops whose results are real by their nature, or can be a real input. */
  private static final String GIVING_REALS =
      "abs|angle|real|imag|eq|neq|is[A-Z].*|logical.*|any|all|countNonzero|nonzero|where|"
          + "fused|irfft|det.*|.*[rR]ank|.*[sS]ingular.*|.*vals.*";

  private static Tensor of(double... parts) {
    return Tensors.of(parts, parts.length / 2, 2).viewAsComplex();
  }

  @ParameterizedTest
  @EnumSource(names = {"COMPLEX64", "COMPLEX128"})
  void readsAndWritesElements(DType dtype) {
    Tensor z = Tensors.zeros(dtype, 2, 2);
    z.setComplex(0, 1, new Complex(1.5, -2));
    z.setComplex(1, 1, new Complex(7, 7));
    z.setDouble(1, 1, 3);
    z.imag().setDouble(1, 0, 4);
    assertThat(z.viewAsReal().toDoubleArray()).containsExactly(0, 0, 1.5, -2, 0, 4, 3, 0);
    assertThat(z.transpose().getComplex(-1, 0)).isEqualTo(new Complex(1.5, -2));
    assertThat(List.of(z.getBoolean(0, 0), z.getBoolean(1, 0))).containsExactly(false, true);
    assertThat(z.real().getComplex(0, 1)).hasToString("1.5+0.0j");
    for (Runnable drops :
        List.<Runnable>of(
            () -> z.getDouble(0, 0),
            () -> z.getLong(0, 0),
            z::toFloatArray,
            () -> z.castTo(FLOAT64),
            () -> z.real().setComplex(0, 0, new Complex(0, 1)),
            () -> z.real().addi(z))) {
      assertThatThrownBy(drops::run).isInstanceOf(DTypeException.class);
    }
  }

  @Test
  void partsShareTheStorageOnEveryDevice() {
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      Tensor z = of(1, 2, 3, 4).dup().to(device);
      z.real().assign(z.imag().flip());
      assertEqual(of(4, 2, 2, 4), z);
      // The operand overlaps the result, but is other elements.
      z.muli(z.imag());
      assertEqual(of(8, 4, 8, 16), z);
      Tensor pairs = z.viewAsReal();
      z.close();
      // All of the stale side is overwritten, which the count of real elements must show.
      pairs.to(Device.cpu()).assign(5);
      pairs.get(":, 0").assign(6);
      pairs.to(Device.cpu()).get("0").assign(7);
      assertEqual(of(7, 7, 6, 5), pairs.viewAsComplex());
    }
  }

  @Test
  void aLeaseHasTheViewsOwnElements() {
    try (Lease lease = of(1, 2, 3, 4).get("1:").lease()) {
      assertThat(lease.bytes().capacity()).isEqualTo(16);
      assertThat(lease.bytes().getDouble(8)).isEqualTo(4);
    }
    Tensor z = Tensors.zeros(COMPLEX64, 3);
    assertThat(ShapeInfo.of(z).dtype()).isEqualTo(COMPLEX64);
    assertThat(z.imag().buffer().dtype()).isEqualTo(COMPLEX64);
  }

  @Test
  void refusesPairsThatAreNotAligned() {
    ByteBuffer memory = ByteBuffer.allocateDirect(64).alignedSlice(16).slice(8, 32);
    Tensor pairs = Tensors.wrap(memory.order(ByteOrder.nativeOrder()), FLOAT64, 2, 2);
    assertThatThrownBy(pairs::viewAsComplex).hasMessageContaining("aligned to 16 bytes");
  }

  /** The texts are NumPy's. */
  @Test
  void printsAsNumPyDoes() {
    assertThat(of(1, 2, -3.5, -0.25).toString()).startsWith("Tensor([ 1. +2.j  , -3.5-0.25j], ");
    assertThat(of(Double.NaN, 1, 0, Double.NEGATIVE_INFINITY).castTo(COMPLEX64).toString())
        .isEqualTo("Tensor([nan +1.j,  0.-infj], shape=(2,), dtype=complex64)");
    assertThat(of(1e10, 1e-5).toString()).startsWith("Tensor([1.e+10+1.e-05j], ");
  }

  @Test
  void comparesBothParts() {
    Tensor z = of(1, 2, Double.POSITIVE_INFINITY, 3);
    Tensor other = of(1, 2, Double.POSITIVE_INFINITY, 4);
    assertThat(List.of(z.contentEquals(z.castTo(COMPLEX64)), z.allClose(z))).containsOnly(true);
    assertThat(List.of(z.contentEquals(other), z.allClose(other), z.allClose(z.real())))
        .containsOnly(false);
    assertClose(of(100, 0), of(100, 1e-8));
    assertThatThrownBy(() -> assertClose(z, other))
        .hasMessageContaining("at [1]: expected Infinity+3.0j but was Infinity+4.0j");
  }

  @Test
  void aConstantKeepsThePrecisionOfTheOtherOperand() {
    Tensor i = Tensors.complex(0f, 1f);
    assertThat(Tensors.ones(FLOAT32, 2).mul(i).dtype()).isEqualTo(COMPLEX64);
    assertEqual(of(0, 0.1), Tensors.of(new double[] {0.1}).mul(i));
  }

  /** Each op gets one to five inputs, with every choice of which are complex. */
  @Test
  void everyOpTakesBothPartsOrRefusesThem() {
    Set<String> faults = new TreeSet<>();
    Set<String> accepting = new TreeSet<>();
    for (String op : OpContext.opNames()) {
      for (int call = 0; call < 2 * 5 * 32; call++) {
        try (Scope scope = Scope.open()) {
          long[] ints = new long[call / (5 * 32)];
          int inputs = 1 + call / 32 % 5;
          int complex = call % 32;
          if (complex == 0 || complex >> inputs != 0) {
            continue;
          }
          List<Tensor> results = new ArrayList<>();
          Throwable thrown = catchThrowable(() -> results.addAll(exec(op, inputs, complex, ints)));
          if (thrown == null) {
            accepting.add(op);
            boolean isKept = results.stream().anyMatch(result -> result.dtype().isComplex());
            if (!isKept && !op.matches(GIVING_REALS)) {
              faults.add(op + " gives " + results);
            }
          } else if (!(thrown instanceof IllegalArgumentException)) {
            faults.add(op + ": " + thrown);
          }
        }
      }
    }
    assertThat(faults).isEmpty();
    assertThat(accepting).contains("mul", "exp", "mmul", "cumsum").doesNotContain("max", "relu");
  }

  private static List<Tensor> exec(String op, int inputs, int complex, long[] ints) {
    try (OpContext context = OpContext.create()) {
      for (int i = 0; i < inputs; i++) {
        // A solver would find a matrix of ones singular.
        context.setInput(i, Tensors.eye((complex >> i & 1) == 1 ? COMPLEX128 : FLOAT32, 2).add(1));
      }
      return context.setIArguments(ints).exec(op);
    }
  }
}
