package dev.tandem.internal.fusion;

import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.ComplexReductions;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The inside of an {@code Expr}: a node and its operands. Immutable, and equal only to itself. */
public final class Term {
  /** The elementwise ops that take complex numbers and give none. */
  private static final Set<Op> GIVING_REALS =
      Set.of(
          Ops.ABS,
          Ops.ANGLE,
          Ops.REAL,
          Ops.IMAG,
          Ops.EQ,
          Ops.NEQ,
          Ops.IS_NAN,
          Ops.IS_INFINITE,
          Ops.IS_FINITE,
          Ops.LOGICAL_AND,
          Ops.LOGICAL_OR,
          Ops.LOGICAL_XOR,
          Ops.LOGICAL_NOT);

  public final Node node;
  public final Term[] operands;

  /** The ops on the longest way to a leaf. */
  public final int depth;

  /**
   * The elementwise ops that give it from leaves and reductions, counting a shared one at each use.
   * The count stops just past {@link Plan#FEW_OPS}.
   */
  final int ops;

  /** Whether a reduction lies on some way to a leaf. */
  final boolean readsReduction;

  /** Whether its values are complex. The rest of its dtype is for the backend to work out. */
  public final boolean isComplex;

  /** Stands in for its identity hash, which is slow to make. */
  private final int hash = ThreadLocalRandom.current().nextInt();

  /** Made at the first use. Threads that race make equal plans. */
  private volatile @Nullable Plan plan;

  /** Takes over {@code operands}. */
  public Term(Node node, Term... operands) {
    this.node = node;
    this.operands = operands;
    int deepest = -1;
    int below = 0;
    boolean reads = false;
    boolean readsComplex = false;
    for (Term operand : operands) {
      deepest = Math.max(deepest, operand.depth);
      below += operand.ops;
      readsComplex |= operand.isComplex;
      reads |= operand.readsReduction || operand.node instanceof Node.Reduce;
    }
    depth = deepest + 1;
    ops =
        operands.length == 0 || node instanceof Node.Reduce ? 0 : Math.min(below, Plan.FEW_OPS) + 1;
    readsReduction = reads;
    isComplex = givesComplex(node, operands, readsComplex);
  }

  private static boolean givesComplex(Node node, Term[] operands, boolean readsComplex) {
    if (node instanceof Node.Apply apply) {
      int id = apply.op().id();
      if (!readsComplex) {
        return id == Ops.COMPLEX.id() || id == Ops.POLAR.id();
      }
      return id == Ops.WHERE.id()
          ? operands[1].isComplex || operands[2].isComplex
          : !GIVING_REALS.contains(apply.op());
    } else if (node instanceof Node.Leaf leaf) {
      return leaf.tensor().dtype().isComplex();
    } else if (node instanceof Node.Reduce reduce) {
      return readsComplex && ComplexReductions.givesComplex(reduce.op);
    }
    return node instanceof Node.Cast cast && cast.dtype().isComplex();
  }

  /** A tensor, a Long or Double as a weak number, or a term as it is. */
  public static Term of(Object operand) {
    if (operand instanceof Term term) {
      return term;
    }
    return new Term(
        operand instanceof Tensor tensor
            ? new Node.Leaf(tensor)
            : new Node.Constant((Number) operand));
  }

  public Tensor run(@Nullable Tensor out) {
    return plan().run(out);
  }

  /** The one fused call that computes it. No reduction may feed another op. */
  public Call toCall() {
    return new Pass(this, Set.of()).toCall();
  }

  public String explain() {
    return plan().explain();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other;
  }

  @Override
  public int hashCode() {
    return hash;
  }

  /** That of its last op. */
  public String name() {
    return node instanceof Node.Apply apply
        ? apply.op().name()
        : node instanceof Node.Reduce reduce
            ? reduce.op.name()
            : node instanceof Node.Cast ? "castTo" : "lazy";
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
