package dev.tandem;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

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
        Statistics<Expr> {

  private static final Expr[] NO_OPERANDS = {};

  final Node node;
  final Expr[] operands;

  /** The ops on the longest way to a leaf. */
  final int depth;

  /**
   * The elementwise ops that give it from leaves and reductions, counting a shared one at each use.
   * The count stops just past {@link Plan#FEW_OPS}.
   */
  final int ops;

  /** Whether a reduction lies on some way to a leaf. */
  final boolean readsReduction;

  /** Made at the first use. Threads that race make equal plans. */
  private volatile @Nullable Plan plan;

  private Expr(Node node, Expr[] operands) {
    this.node = node;
    this.operands = operands;
    int deepest = -1;
    int below = 0;
    boolean reads = false;
    for (Expr operand : operands) {
      deepest = Math.max(deepest, operand.depth);
      below += operand.ops;
      reads |= operand.readsReduction || operand.node instanceof Node.Reduce;
    }
    depth = deepest + 1;
    ops =
        operands.length == 0 || node instanceof Node.Reduce ? 0 : Math.min(below, Plan.FEW_OPS) + 1;
    readsReduction = reads;
  }

  static Expr leaf(Tensor tensor) {
    return new Expr(new Node.Leaf(tensor), NO_OPERANDS);
  }

  static Expr of(Node node, Object... operands) {
    Expr[] parts = new Expr[operands.length];
    for (int i = 0; i < parts.length; i++) {
      Object operand = operands[i];
      if (Objects.requireNonNull(operand, "an operand is null") instanceof Expr expr) {
        parts[i] = expr;
      } else if (operand instanceof Tensor tensor) {
        parts[i] = leaf(tensor);
      } else {
        parts[i] = new Expr(new Node.Constant((Number) operand), NO_OPERANDS);
      }
    }
    return new Expr(node, parts);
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

  /** {@return the values of NumPy's {@code astype}} */
  public Expr castTo(DType dtype) {
    return of(new Node.Cast(Objects.requireNonNull(dtype, "dtype")), this);
  }

  /** {@return the result, as a new tensor} */
  public Tensor eval() {
    return plan().run(null);
  }

  /**
   * Writes the result as the {@code out} form of its last op would.
   *
   * @param out the destination, which the expression may also read
   * @return {@code out}
   */
  public Tensor evalInto(Tensor out) {
    return plan().run(Objects.requireNonNull(out, "the output is null"));
  }

  /**
   * {@return each pass that {@link #eval} would make now, with its steps and dtypes} The text is
   * for people, and may change. Every pass but the last is run to find its result.
   */
  public String explain() {
    return plan().explain();
  }

  /** Names the last op. It reads no tensor, unlike {@link #explain}. */
  @Override
  public String toString() {
    String last =
        node instanceof Node.Apply apply
            ? apply.op().name()
            : node instanceof Node.Reduce reduce
                ? reduce.op.name()
                : node instanceof Node.Cast ? "castTo" : "lazy";
    return "Expr(" + last + ", waiting for eval)";
  }

  private Plan plan() {
    Plan made = plan;
    if (made == null) {
      made = new Plan(this);
      plan = made;
    }
    return made;
  }
}
