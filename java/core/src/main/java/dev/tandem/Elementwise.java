package dev.tandem;

import dev.tandem.internal.Call;
import dev.tandem.internal.Dense;
import dev.tandem.internal.Op;

/** The native elementwise ops. An operand is a tensor, an expression, a Double or a Long. */
@SuppressWarnings("TypeParameterUnusedInFormals") // See Expr.typed.
enum Elementwise {
  ADD("add"),
  SUB("sub"),
  MUL("mul"),
  DIV("div"),
  FLOOR_DIV("floorDiv"),
  REMAINDER("remainder"),
  POW("pow"),
  MAXIMUM("maximum"),
  MINIMUM("minimum"),
  NEG("neg"),
  POSITIVE("positive"),
  ABS("abs"),
  SIGN("sign"),
  SQUARE("square"),
  RECIPROCAL("reciprocal"),
  FLOOR("floor"),
  CEIL("ceil"),
  TRUNC("trunc"),
  ROUND("round"),
  SQRT("sqrt"),
  EXP("exp"),
  EXPM1("expm1"),
  LOG("log"),
  LOG1P("log1p"),
  LOG2("log2"),
  LOG10("log10"),
  SIN("sin"),
  COS("cos"),
  TAN("tan"),
  ASIN("asin"),
  ACOS("acos"),
  ATAN("atan"),
  SINH("sinh"),
  COSH("cosh"),
  TANH("tanh"),
  ASINH("asinh"),
  ACOSH("acosh"),
  ATANH("atanh"),
  ERF("erf"),
  SIGMOID("sigmoid"),
  RELU("relu"),
  SILU("silu"),
  GELU("gelu"),
  GELU_TANH("geluTanh"),
  ATAN2("atan2"),
  HYPOT("hypot"),
  LOG_ADD_EXP("logAddExp"),
  COPY_SIGN("copySign"),
  NEXT_AFTER("nextAfter"),
  EQ("eq"),
  NEQ("neq"),
  LT("lt"),
  LTE("lte"),
  GT("gt"),
  GTE("gte"),
  IS_NAN("isNaN"),
  IS_INFINITE("isInfinite"),
  IS_FINITE("isFinite"),
  SIGN_BIT("signBit"),
  LOGICAL_AND("logicalAnd"),
  LOGICAL_OR("logicalOr"),
  LOGICAL_XOR("logicalXor"),
  LOGICAL_NOT("logicalNot"),
  BITWISE_AND("bitwiseAnd"),
  BITWISE_OR("bitwiseOr"),
  BITWISE_XOR("bitwiseXor"),
  BITWISE_NOT("bitwiseNot"),
  LEFT_SHIFT("leftShift"),
  RIGHT_SHIFT("rightShift"),
  CLIP("clip"),
  WHERE("where");

  @SuppressWarnings("ImmutableEnumChecker") // A record of a name and an id.
  private final Op op;

  Elementwise(String name) {
    op = Op.named(name);
  }

  /** Runs the op if {@code self} is a tensor, and records it if that is an expression. */
  <T> T of(Object self) {
    return Expr.typed(self instanceof Tensor a ? Dense.unary(op, a) : record(self));
  }

  <T> T of(Object self, Object other) {
    return ofPair(self, self, other);
  }

  <T> T of(Object self, Object second, Object third) {
    return Expr.typed(
        self instanceof Tensor ? run(self, second, third) : record(self, second, third));
  }

  <T> T ofReversed(Object self, Object other) {
    return ofPair(self, other, self);
  }

  Tensor run(Object... operands) {
    return call(operands).run();
  }

  Tensor into(Tensor out, Object first, Object second) {
    return Dense.into(op, first, second, out);
  }

  Tensor into(Tensor out, Object... operands) {
    return call(operands).into(out);
  }

  Expr record(Object... operands) {
    return Expr.of(new Node.Apply(op), operands);
  }

  private <T> T ofPair(Object self, Object first, Object second) {
    return Expr.typed(
        self instanceof Tensor ? Dense.binary(op, first, second) : record(first, second));
  }

  private Call call(Object[] operands) {
    Call call = Call.of(op);
    for (Object operand : operands) {
      call.operand(operand);
    }
    return call;
  }
}
