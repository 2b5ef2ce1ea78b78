package dev.tandem;

import org.jspecify.annotations.Nullable;

/**
 * The forms of {@link Arithmetic} that write to an existing tensor, and return it.
 *
 * <p>The operands broadcast to the destination, and may overlap it. The result is cast to its
 * dtype; a cast to a lower kind, such as from a float to an integer, throws {@link DTypeException}.
 */
public sealed interface ArithmeticInPlace permits Tensor {
  /** {@link Tensor#add(Tensor)} in place. */
  default Tensor addi(Tensor other) {
    return Elementwise.ADD.into((Tensor) this, this, other);
  }

  /** {@link Tensor#add(Tensor)} into {@code out}. */
  default Tensor add(Tensor other, Tensor out) {
    return Elementwise.ADD.into(out, this, other);
  }

  /** {@link Tensor#add(double)} in place. */
  default Tensor addi(double other) {
    return Elementwise.ADD.into((Tensor) this, this, other);
  }

  /** {@link Tensor#add(double)} into {@code out}. */
  default Tensor add(double other, Tensor out) {
    return Elementwise.ADD.into(out, this, other);
  }

  /** {@link Tensor#add(long)} in place. */
  default Tensor addi(long other) {
    return Elementwise.ADD.into((Tensor) this, this, other);
  }

  /** {@link Tensor#add(long)} into {@code out}. */
  default Tensor add(long other, Tensor out) {
    return Elementwise.ADD.into(out, this, other);
  }

  /** {@link Tensor#sub(Tensor)} in place. */
  default Tensor subi(Tensor other) {
    return Elementwise.SUB.into((Tensor) this, this, other);
  }

  /** {@link Tensor#sub(Tensor)} into {@code out}. */
  default Tensor sub(Tensor other, Tensor out) {
    return Elementwise.SUB.into(out, this, other);
  }

  /** {@link Tensor#sub(double)} in place. */
  default Tensor subi(double other) {
    return Elementwise.SUB.into((Tensor) this, this, other);
  }

  /** {@link Tensor#sub(double)} into {@code out}. */
  default Tensor sub(double other, Tensor out) {
    return Elementwise.SUB.into(out, this, other);
  }

  /** {@link Tensor#sub(long)} in place. */
  default Tensor subi(long other) {
    return Elementwise.SUB.into((Tensor) this, this, other);
  }

  /** {@link Tensor#sub(long)} into {@code out}. */
  default Tensor sub(long other, Tensor out) {
    return Elementwise.SUB.into(out, this, other);
  }

  /** {@link Tensor#rsub(Tensor)} in place. */
  default Tensor rsubi(Tensor other) {
    return Elementwise.SUB.into((Tensor) this, other, this);
  }

  /** {@link Tensor#rsub(Tensor)} into {@code out}. */
  default Tensor rsub(Tensor other, Tensor out) {
    return Elementwise.SUB.into(out, other, this);
  }

  /** {@link Tensor#rsub(double)} in place. */
  default Tensor rsubi(double other) {
    return Elementwise.SUB.into((Tensor) this, other, this);
  }

  /** {@link Tensor#rsub(double)} into {@code out}. */
  default Tensor rsub(double other, Tensor out) {
    return Elementwise.SUB.into(out, other, this);
  }

  /** {@link Tensor#rsub(long)} in place. */
  default Tensor rsubi(long other) {
    return Elementwise.SUB.into((Tensor) this, other, this);
  }

  /** {@link Tensor#rsub(long)} into {@code out}. */
  default Tensor rsub(long other, Tensor out) {
    return Elementwise.SUB.into(out, other, this);
  }

  /** {@link Tensor#mul(Tensor)} in place. */
  default Tensor muli(Tensor other) {
    return Elementwise.MUL.into((Tensor) this, this, other);
  }

  /** {@link Tensor#mul(Tensor)} into {@code out}. */
  default Tensor mul(Tensor other, Tensor out) {
    return Elementwise.MUL.into(out, this, other);
  }

  /** {@link Tensor#mul(double)} in place. */
  default Tensor muli(double other) {
    return Elementwise.MUL.into((Tensor) this, this, other);
  }

  /** {@link Tensor#mul(double)} into {@code out}. */
  default Tensor mul(double other, Tensor out) {
    return Elementwise.MUL.into(out, this, other);
  }

  /** {@link Tensor#mul(long)} in place. */
  default Tensor muli(long other) {
    return Elementwise.MUL.into((Tensor) this, this, other);
  }

  /** {@link Tensor#mul(long)} into {@code out}. */
  default Tensor mul(long other, Tensor out) {
    return Elementwise.MUL.into(out, this, other);
  }

  /** {@link Tensor#div(Tensor)} in place. */
  default Tensor divi(Tensor other) {
    return Elementwise.DIV.into((Tensor) this, this, other);
  }

  /** {@link Tensor#div(Tensor)} into {@code out}. */
  default Tensor div(Tensor other, Tensor out) {
    return Elementwise.DIV.into(out, this, other);
  }

  /** {@link Tensor#div(double)} in place. */
  default Tensor divi(double other) {
    return Elementwise.DIV.into((Tensor) this, this, other);
  }

  /** {@link Tensor#div(double)} into {@code out}. */
  default Tensor div(double other, Tensor out) {
    return Elementwise.DIV.into(out, this, other);
  }

  /** {@link Tensor#div(long)} in place. */
  default Tensor divi(long other) {
    return Elementwise.DIV.into((Tensor) this, this, other);
  }

  /** {@link Tensor#div(long)} into {@code out}. */
  default Tensor div(long other, Tensor out) {
    return Elementwise.DIV.into(out, this, other);
  }

  /** {@link Tensor#rdiv(Tensor)} in place. */
  default Tensor rdivi(Tensor other) {
    return Elementwise.DIV.into((Tensor) this, other, this);
  }

  /** {@link Tensor#rdiv(Tensor)} into {@code out}. */
  default Tensor rdiv(Tensor other, Tensor out) {
    return Elementwise.DIV.into(out, other, this);
  }

  /** {@link Tensor#rdiv(double)} in place. */
  default Tensor rdivi(double other) {
    return Elementwise.DIV.into((Tensor) this, other, this);
  }

  /** {@link Tensor#rdiv(double)} into {@code out}. */
  default Tensor rdiv(double other, Tensor out) {
    return Elementwise.DIV.into(out, other, this);
  }

  /** {@link Tensor#rdiv(long)} in place. */
  default Tensor rdivi(long other) {
    return Elementwise.DIV.into((Tensor) this, other, this);
  }

  /** {@link Tensor#rdiv(long)} into {@code out}. */
  default Tensor rdiv(long other, Tensor out) {
    return Elementwise.DIV.into(out, other, this);
  }

  /** {@link Tensor#floorDiv(Tensor)} in place. */
  default Tensor floorDivi(Tensor other) {
    return Elementwise.FLOOR_DIV.into((Tensor) this, this, other);
  }

  /** {@link Tensor#floorDiv(Tensor)} into {@code out}. */
  default Tensor floorDiv(Tensor other, Tensor out) {
    return Elementwise.FLOOR_DIV.into(out, this, other);
  }

  /** {@link Tensor#floorDiv(double)} in place. */
  default Tensor floorDivi(double other) {
    return Elementwise.FLOOR_DIV.into((Tensor) this, this, other);
  }

  /** {@link Tensor#floorDiv(double)} into {@code out}. */
  default Tensor floorDiv(double other, Tensor out) {
    return Elementwise.FLOOR_DIV.into(out, this, other);
  }

  /** {@link Tensor#floorDiv(long)} in place. */
  default Tensor floorDivi(long other) {
    return Elementwise.FLOOR_DIV.into((Tensor) this, this, other);
  }

  /** {@link Tensor#floorDiv(long)} into {@code out}. */
  default Tensor floorDiv(long other, Tensor out) {
    return Elementwise.FLOOR_DIV.into(out, this, other);
  }

  /** {@link Tensor#remainder(Tensor)} in place. */
  default Tensor remainderi(Tensor other) {
    return Elementwise.REMAINDER.into((Tensor) this, this, other);
  }

  /** {@link Tensor#remainder(Tensor)} into {@code out}. */
  default Tensor remainder(Tensor other, Tensor out) {
    return Elementwise.REMAINDER.into(out, this, other);
  }

  /** {@link Tensor#remainder(double)} in place. */
  default Tensor remainderi(double other) {
    return Elementwise.REMAINDER.into((Tensor) this, this, other);
  }

  /** {@link Tensor#remainder(double)} into {@code out}. */
  default Tensor remainder(double other, Tensor out) {
    return Elementwise.REMAINDER.into(out, this, other);
  }

  /** {@link Tensor#remainder(long)} in place. */
  default Tensor remainderi(long other) {
    return Elementwise.REMAINDER.into((Tensor) this, this, other);
  }

  /** {@link Tensor#remainder(long)} into {@code out}. */
  default Tensor remainder(long other, Tensor out) {
    return Elementwise.REMAINDER.into(out, this, other);
  }

  /** {@link Tensor#pow(Tensor)} in place. */
  default Tensor powi(Tensor other) {
    return Elementwise.POW.into((Tensor) this, this, other);
  }

  /** {@link Tensor#pow(Tensor)} into {@code out}. */
  default Tensor pow(Tensor other, Tensor out) {
    return Elementwise.POW.into(out, this, other);
  }

  /** {@link Tensor#pow(double)} in place. */
  default Tensor powi(double other) {
    return Elementwise.POW.into((Tensor) this, this, other);
  }

  /** {@link Tensor#pow(double)} into {@code out}. */
  default Tensor pow(double other, Tensor out) {
    return Elementwise.POW.into(out, this, other);
  }

  /** {@link Tensor#pow(long)} in place. */
  default Tensor powi(long other) {
    return Elementwise.POW.into((Tensor) this, this, other);
  }

  /** {@link Tensor#pow(long)} into {@code out}. */
  default Tensor pow(long other, Tensor out) {
    return Elementwise.POW.into(out, this, other);
  }

  /** {@link Tensor#maximum(Tensor)} in place. */
  default Tensor maximumi(Tensor other) {
    return Elementwise.MAXIMUM.into((Tensor) this, this, other);
  }

  /** {@link Tensor#maximum(Tensor)} into {@code out}. */
  default Tensor maximum(Tensor other, Tensor out) {
    return Elementwise.MAXIMUM.into(out, this, other);
  }

  /** {@link Tensor#maximum(double)} in place. */
  default Tensor maximumi(double other) {
    return Elementwise.MAXIMUM.into((Tensor) this, this, other);
  }

  /** {@link Tensor#maximum(double)} into {@code out}. */
  default Tensor maximum(double other, Tensor out) {
    return Elementwise.MAXIMUM.into(out, this, other);
  }

  /** {@link Tensor#maximum(long)} in place. */
  default Tensor maximumi(long other) {
    return Elementwise.MAXIMUM.into((Tensor) this, this, other);
  }

  /** {@link Tensor#maximum(long)} into {@code out}. */
  default Tensor maximum(long other, Tensor out) {
    return Elementwise.MAXIMUM.into(out, this, other);
  }

  /** {@link Tensor#minimum(Tensor)} in place. */
  default Tensor minimumi(Tensor other) {
    return Elementwise.MINIMUM.into((Tensor) this, this, other);
  }

  /** {@link Tensor#minimum(Tensor)} into {@code out}. */
  default Tensor minimum(Tensor other, Tensor out) {
    return Elementwise.MINIMUM.into(out, this, other);
  }

  /** {@link Tensor#minimum(double)} in place. */
  default Tensor minimumi(double other) {
    return Elementwise.MINIMUM.into((Tensor) this, this, other);
  }

  /** {@link Tensor#minimum(double)} into {@code out}. */
  default Tensor minimum(double other, Tensor out) {
    return Elementwise.MINIMUM.into(out, this, other);
  }

  /** {@link Tensor#minimum(long)} in place. */
  default Tensor minimumi(long other) {
    return Elementwise.MINIMUM.into((Tensor) this, this, other);
  }

  /** {@link Tensor#minimum(long)} into {@code out}. */
  default Tensor minimum(long other, Tensor out) {
    return Elementwise.MINIMUM.into(out, this, other);
  }

  /** {@link Tensor#fmax(Tensor)} in place. */
  default Tensor fmaxi(Tensor other) {
    return Elementwise.FMAX.into((Tensor) this, this, other);
  }

  /** {@link Tensor#fmax(Tensor)} into {@code out}. */
  default Tensor fmax(Tensor other, Tensor out) {
    return Elementwise.FMAX.into(out, this, other);
  }

  /** {@link Tensor#fmax(double)} in place. */
  default Tensor fmaxi(double other) {
    return Elementwise.FMAX.into((Tensor) this, this, other);
  }

  /** {@link Tensor#fmax(double)} into {@code out}. */
  default Tensor fmax(double other, Tensor out) {
    return Elementwise.FMAX.into(out, this, other);
  }

  /** {@link Tensor#fmax(long)} in place. */
  default Tensor fmaxi(long other) {
    return Elementwise.FMAX.into((Tensor) this, this, other);
  }

  /** {@link Tensor#fmax(long)} into {@code out}. */
  default Tensor fmax(long other, Tensor out) {
    return Elementwise.FMAX.into(out, this, other);
  }

  /** {@link Tensor#fmin(Tensor)} in place. */
  default Tensor fmini(Tensor other) {
    return Elementwise.FMIN.into((Tensor) this, this, other);
  }

  /** {@link Tensor#fmin(Tensor)} into {@code out}. */
  default Tensor fmin(Tensor other, Tensor out) {
    return Elementwise.FMIN.into(out, this, other);
  }

  /** {@link Tensor#fmin(double)} in place. */
  default Tensor fmini(double other) {
    return Elementwise.FMIN.into((Tensor) this, this, other);
  }

  /** {@link Tensor#fmin(double)} into {@code out}. */
  default Tensor fmin(double other, Tensor out) {
    return Elementwise.FMIN.into(out, this, other);
  }

  /** {@link Tensor#fmin(long)} in place. */
  default Tensor fmini(long other) {
    return Elementwise.FMIN.into((Tensor) this, this, other);
  }

  /** {@link Tensor#fmin(long)} into {@code out}. */
  default Tensor fmin(long other, Tensor out) {
    return Elementwise.FMIN.into(out, this, other);
  }

  /** {@link Tensor#neg()} in place. */
  default Tensor negi() {
    return Elementwise.NEG.into((Tensor) this, this);
  }

  /** {@link Tensor#neg()} into {@code out}. */
  default Tensor neg(Tensor out) {
    return Elementwise.NEG.into(out, this);
  }

  /** {@link Tensor#positive()} in place. */
  default Tensor positivei() {
    return Elementwise.POSITIVE.into((Tensor) this, this);
  }

  /** {@link Tensor#positive()} into {@code out}. */
  default Tensor positive(Tensor out) {
    return Elementwise.POSITIVE.into(out, this);
  }

  /** {@link Tensor#conj()} in place. */
  default Tensor conji() {
    return Elementwise.CONJ.into((Tensor) this, this);
  }

  /** {@link Tensor#conj()} into {@code out}. */
  default Tensor conj(Tensor out) {
    return Elementwise.CONJ.into(out, this);
  }

  /** {@link Tensor#angle()} in place. */
  default Tensor anglei() {
    return Elementwise.ANGLE.into((Tensor) this, this);
  }

  /** {@link Tensor#angle()} into {@code out}. */
  default Tensor angle(Tensor out) {
    return Elementwise.ANGLE.into(out, this);
  }

  /** {@link Tensor#abs()} in place. */
  default Tensor absi() {
    return Elementwise.ABS.into((Tensor) this, this);
  }

  /** {@link Tensor#abs()} into {@code out}. */
  default Tensor abs(Tensor out) {
    return Elementwise.ABS.into(out, this);
  }

  /** {@link Tensor#sign()} in place. */
  default Tensor signi() {
    return Elementwise.SIGN.into((Tensor) this, this);
  }

  /** {@link Tensor#sign()} into {@code out}. */
  default Tensor sign(Tensor out) {
    return Elementwise.SIGN.into(out, this);
  }

  /** {@link Tensor#square()} in place. */
  default Tensor squarei() {
    return Elementwise.SQUARE.into((Tensor) this, this);
  }

  /** {@link Tensor#square()} into {@code out}. */
  default Tensor square(Tensor out) {
    return Elementwise.SQUARE.into(out, this);
  }

  /** {@link Tensor#reciprocal()} in place. */
  default Tensor reciprocali() {
    return Elementwise.RECIPROCAL.into((Tensor) this, this);
  }

  /** {@link Tensor#reciprocal()} into {@code out}. */
  default Tensor reciprocal(Tensor out) {
    return Elementwise.RECIPROCAL.into(out, this);
  }

  /** {@link Tensor#floor()} in place. */
  default Tensor floori() {
    return Elementwise.FLOOR.into((Tensor) this, this);
  }

  /** {@link Tensor#floor()} into {@code out}. */
  default Tensor floor(Tensor out) {
    return Elementwise.FLOOR.into(out, this);
  }

  /** {@link Tensor#ceil()} in place. */
  default Tensor ceili() {
    return Elementwise.CEIL.into((Tensor) this, this);
  }

  /** {@link Tensor#ceil()} into {@code out}. */
  default Tensor ceil(Tensor out) {
    return Elementwise.CEIL.into(out, this);
  }

  /** {@link Tensor#trunc()} in place. */
  default Tensor trunci() {
    return Elementwise.TRUNC.into((Tensor) this, this);
  }

  /** {@link Tensor#trunc()} into {@code out}. */
  default Tensor trunc(Tensor out) {
    return Elementwise.TRUNC.into(out, this);
  }

  /** {@link Tensor#round()} in place. */
  default Tensor roundi() {
    return Elementwise.ROUND.into((Tensor) this, this);
  }

  /** {@link Tensor#round()} into {@code out}. */
  default Tensor round(Tensor out) {
    return Elementwise.ROUND.into(out, this);
  }

  /** {@link Tensor#clip(Tensor, Tensor)} in place. */
  default Tensor clipi(@Nullable Tensor min, @Nullable Tensor max) {
    return clip(min, max, (Tensor) this);
  }

  /** {@link Tensor#clip(Tensor, Tensor)} into {@code out}. */
  default Tensor clip(@Nullable Tensor min, @Nullable Tensor max, Tensor out) {
    return Bounds.of(min, max).into(out, (Tensor) this);
  }

  /** {@link Tensor#clip(double, double)} in place. */
  default Tensor clipi(double min, double max) {
    return Elementwise.CLIP.into((Tensor) this, this, min, max);
  }

  /** {@link Tensor#clip(double, double)} into {@code out}. */
  default Tensor clip(double min, double max, Tensor out) {
    return Elementwise.CLIP.into(out, this, min, max);
  }

  /** {@link Tensor#clip(long, long)} in place. */
  default Tensor clipi(long min, long max) {
    return Elementwise.CLIP.into((Tensor) this, this, min, max);
  }

  /** {@link Tensor#clip(long, long)} into {@code out}. */
  default Tensor clip(long min, long max, Tensor out) {
    return Elementwise.CLIP.into(out, this, min, max);
  }

  /** {@link Tensor#clip(Number, Number)} in place. */
  default Tensor clipi(@Nullable Number min, @Nullable Number max) {
    return clip(min, max, (Tensor) this);
  }

  /** {@link Tensor#clip(Number, Number)} into {@code out}. */
  default Tensor clip(@Nullable Number min, @Nullable Number max, Tensor out) {
    return Bounds.of(min, max).into(out, (Tensor) this);
  }
}
