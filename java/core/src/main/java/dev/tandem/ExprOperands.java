package dev.tandem;

/** The elementwise ops whose other operands are expressions too. */
public sealed interface ExprOperands permits Expr {
  /** {@link Expr#add(Tensor)} of an expression. */
  default Expr add(Expr other) {
    return Elementwise.ADD.record(this, other);
  }

  /** {@link Expr#sub(Tensor)} of an expression. */
  default Expr sub(Expr other) {
    return Elementwise.SUB.record(this, other);
  }

  /** {@link Expr#rsub(Tensor)} of an expression. */
  default Expr rsub(Expr other) {
    return Elementwise.SUB.record(other, this);
  }

  /** {@link Expr#mul(Tensor)} of an expression. */
  default Expr mul(Expr other) {
    return Elementwise.MUL.record(this, other);
  }

  /** {@link Expr#div(Tensor)} of an expression. */
  default Expr div(Expr other) {
    return Elementwise.DIV.record(this, other);
  }

  /** {@link Expr#rdiv(Tensor)} of an expression. */
  default Expr rdiv(Expr other) {
    return Elementwise.DIV.record(other, this);
  }

  /** {@link Expr#floorDiv(Tensor)} of an expression. */
  default Expr floorDiv(Expr other) {
    return Elementwise.FLOOR_DIV.record(this, other);
  }

  /** {@link Expr#remainder(Tensor)} of an expression. */
  default Expr remainder(Expr other) {
    return Elementwise.REMAINDER.record(this, other);
  }

  /** {@link Expr#pow(Tensor)} of an expression. */
  default Expr pow(Expr other) {
    return Elementwise.POW.record(this, other);
  }

  /** {@link Expr#maximum(Tensor)} of an expression. */
  default Expr maximum(Expr other) {
    return Elementwise.MAXIMUM.record(this, other);
  }

  /** {@link Expr#minimum(Tensor)} of an expression. */
  default Expr minimum(Expr other) {
    return Elementwise.MINIMUM.record(this, other);
  }

  /** {@link Expr#atan2(Tensor)} of an expression. */
  default Expr atan2(Expr other) {
    return Elementwise.ATAN2.record(this, other);
  }

  /** {@link Expr#hypot(Tensor)} of an expression. */
  default Expr hypot(Expr other) {
    return Elementwise.HYPOT.record(this, other);
  }

  /** {@link Expr#logAddExp(Tensor)} of an expression. */
  default Expr logAddExp(Expr other) {
    return Elementwise.LOG_ADD_EXP.record(this, other);
  }

  /** {@link Expr#copySign(Tensor)} of an expression. */
  default Expr copySign(Expr other) {
    return Elementwise.COPY_SIGN.record(this, other);
  }

  /** {@link Expr#nextAfter(Tensor)} of an expression. */
  default Expr nextAfter(Expr other) {
    return Elementwise.NEXT_AFTER.record(this, other);
  }

  /** {@link Expr#eq(Tensor)} of an expression. */
  default Expr eq(Expr other) {
    return Elementwise.EQ.record(this, other);
  }

  /** {@link Expr#neq(Tensor)} of an expression. */
  default Expr neq(Expr other) {
    return Elementwise.NEQ.record(this, other);
  }

  /** {@link Expr#lt(Tensor)} of an expression. */
  default Expr lt(Expr other) {
    return Elementwise.LT.record(this, other);
  }

  /** {@link Expr#lte(Tensor)} of an expression. */
  default Expr lte(Expr other) {
    return Elementwise.LTE.record(this, other);
  }

  /** {@link Expr#gt(Tensor)} of an expression. */
  default Expr gt(Expr other) {
    return Elementwise.GT.record(this, other);
  }

  /** {@link Expr#gte(Tensor)} of an expression. */
  default Expr gte(Expr other) {
    return Elementwise.GTE.record(this, other);
  }

  /** {@link Expr#logicalAnd(Tensor)} of an expression. */
  default Expr logicalAnd(Expr other) {
    return Elementwise.LOGICAL_AND.record(this, other);
  }

  /** {@link Expr#logicalOr(Tensor)} of an expression. */
  default Expr logicalOr(Expr other) {
    return Elementwise.LOGICAL_OR.record(this, other);
  }

  /** {@link Expr#logicalXor(Tensor)} of an expression. */
  default Expr logicalXor(Expr other) {
    return Elementwise.LOGICAL_XOR.record(this, other);
  }

  /** {@link Expr#bitwiseAnd(Tensor)} of an expression. */
  default Expr bitwiseAnd(Expr other) {
    return Elementwise.BITWISE_AND.record(this, other);
  }

  /** {@link Expr#bitwiseOr(Tensor)} of an expression. */
  default Expr bitwiseOr(Expr other) {
    return Elementwise.BITWISE_OR.record(this, other);
  }

  /** {@link Expr#bitwiseXor(Tensor)} of an expression. */
  default Expr bitwiseXor(Expr other) {
    return Elementwise.BITWISE_XOR.record(this, other);
  }

  /** {@link Expr#leftShift(Tensor)} of an expression. */
  default Expr leftShift(Expr other) {
    return Elementwise.LEFT_SHIFT.record(this, other);
  }

  /** {@link Expr#rightShift(Tensor)} of an expression. */
  default Expr rightShift(Expr other) {
    return Elementwise.RIGHT_SHIFT.record(this, other);
  }

  /** {@link Expr#clip(Tensor, Tensor)} between expressions. */
  default Expr clip(Expr min, Expr max) {
    return Elementwise.CLIP.record(this, min, max);
  }
}
