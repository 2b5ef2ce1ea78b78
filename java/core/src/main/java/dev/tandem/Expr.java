package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.fusion.Node;
import dev.tandem.internal.fusion.Term;
import java.util.Objects;

/**
 * Elementwise ops and reductions, recorded to run in one pass over memory with no intermediate
 * tensors. It starts from {@link Tensor#lazy}:
 *
 * <pre>{@code
 * Tensor y = a.lazy().mul(b).add(c.lazy().mul(d)).sub(e.lazy().exp()).eval();
 * }</pre>
 *
 * <p>An expression is an immutable recipe that threads may share. It owns nothing, and reads its
 * tensors each time it is evaluated; that is also when bad shapes, bad dtypes and closed tensors
 * throw. On the CPU an elementwise result has the bits that the same ops give one at a time.
 */
public final class Expr
    implements Arithmetic<Expr>,
        Comparisons<Expr>,
        Functions<Expr>,
        Logic<Expr>,
        NanReductions<Expr>,
        Reductions<Expr>,
        SpecialFunctions<Expr>,
        Statistics<Expr> {

  static {
    Internals.install(
        Internals.ExprAccess.class,
        new Internals.ExprAccess() {
          @Override
          public Expr make(Term term) {
            return new Expr(term);
          }

          @Override
          public Term term(Expr expr) {
            return expr.term;
          }
        });
  }

  private final Term term;

  private Expr(Term term) {
    this.term = term;
  }

  static Expr leaf(Tensor tensor) {
    return new Expr(Term.of(tensor));
  }

  static Expr of(Node node, Object... operands) {
    Term[] parts = new Term[operands.length];
    for (int i = 0; i < parts.length; i++) {
      Object operand = Objects.requireNonNull(operands[i], "an operand is null");
      parts[i] = operand instanceof Expr expr ? expr.term : Term.of(operand);
    }
    return new Expr(new Term(node, parts));
  }

  /** A result of an interface shared with Tensor. It is sealed, and each class is its own T. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  static <T> T typed(Object result) {
    return (T) result;
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Expr where(Expr condition, Expr x, Expr y) {
    return Elementwise.WHERE.record(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Expr where(Expr condition, Expr x, double y) {
    return Elementwise.WHERE.record(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Expr where(Expr condition, double x, Expr y) {
    return Elementwise.WHERE.record(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Expr where(Expr condition, double x, double y) {
    return Elementwise.WHERE.record(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Expr where(Expr condition, Expr x, long y) {
    return Elementwise.WHERE.record(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Expr where(Expr condition, long x, Expr y) {
    return Elementwise.WHERE.record(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Expr where(Expr condition, long x, long y) {
    return Elementwise.WHERE.record(condition, x, y);
  }

  /** {@return the complex numbers with these parts} See {@link Tensors#complex(Tensor, Tensor)}. */
  public static Expr complex(Expr real, Expr imag) {
    return Elementwise.COMPLEX.record(real, imag);
  }

  /** {@return the complex numbers with these magnitudes and angles} See {@link Tensors#polar}. */
  public static Expr polar(Expr abs, Expr angle) {
    return Elementwise.POLAR.record(abs, angle);
  }

  /** {@return the real parts} */
  public Expr real() {
    return Elementwise.REAL.record(this);
  }

  /** {@return the imaginary parts} Those of real numbers are 0. */
  public Expr imag() {
    return Elementwise.IMAG.record(this);
  }

  /** {@return the values of NumPy's {@code astype}} */
  public Expr castTo(DType dtype) {
    return of(new Node.Cast(Objects.requireNonNull(dtype, "dtype")), this);
  }

  /** {@return the result, as a new tensor} */
  public Tensor eval() {
    return term.run(null);
  }

  /**
   * Writes the result as the {@code out} form of its last op would.
   *
   * @param out the destination, which the expression may also read
   * @return {@code out}
   */
  public Tensor evalInto(Tensor out) {
    return term.run(Objects.requireNonNull(out, "the output is null"));
  }

  /**
   * {@return each pass that {@link #eval} would make now, with its steps and dtypes} The text is
   * for people, and may change. Every pass but the last is run to find its result.
   */
  public String explain() {
    return term.explain();
  }

  /** Names the last op. It reads no tensor, unlike {@link #explain}. */
  @Override
  public String toString() {
    return "Expr(" + term.name() + ", waiting for eval)";
  }
}
