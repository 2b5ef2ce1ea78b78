@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Tensor
import java.math.BigInteger

// A number is weak, as in Java: it takes the tensor's dtype where that is of its kind.
// `a / b` of two tensors needs nothing here, since Java's `div` is already an operator.

/** [Tensor.add]. */
public operator fun Tensor.plus(other: Tensor): Tensor = add(other)

/** [Tensor.add]. */
public operator fun Tensor.plus(other: Number): Tensor = other.byKind(::add, ::add)

/** [Tensor.add]. */
public operator fun Number.plus(other: Tensor): Tensor = byKind(other::add, other::add)

/** [Tensor.addi]: in place, on a `val`. */
public operator fun Tensor.plusAssign(other: Tensor) {
    addi(other)
}

/** [Tensor.addi]: in place, on a `val`. */
public operator fun Tensor.plusAssign(other: Number) {
    other.byKind(::addi, ::addi)
}

/** [Tensor.sub]. */
public operator fun Tensor.minus(other: Tensor): Tensor = sub(other)

/** [Tensor.sub]. */
public operator fun Tensor.minus(other: Number): Tensor = other.byKind(::sub, ::sub)

/** [Tensor.rsub]. */
public operator fun Number.minus(other: Tensor): Tensor = byKind(other::rsub, other::rsub)

/** [Tensor.subi]: in place, on a `val`. */
public operator fun Tensor.minusAssign(other: Tensor) {
    subi(other)
}

/** [Tensor.subi]: in place, on a `val`. */
public operator fun Tensor.minusAssign(other: Number) {
    other.byKind(::subi, ::subi)
}

/** [Tensor.mul]. */
public operator fun Tensor.times(other: Tensor): Tensor = mul(other)

/** [Tensor.mul]. */
public operator fun Tensor.times(other: Number): Tensor = other.byKind(::mul, ::mul)

/** [Tensor.mul]. */
public operator fun Number.times(other: Tensor): Tensor = byKind(other::mul, other::mul)

/** [Tensor.muli]: in place, on a `val`. */
public operator fun Tensor.timesAssign(other: Tensor) {
    muli(other)
}

/** [Tensor.muli]: in place, on a `val`. */
public operator fun Tensor.timesAssign(other: Number) {
    other.byKind(::muli, ::muli)
}

/** [Tensor.div]. */
public operator fun Tensor.div(other: Number): Tensor = other.byKind(::div, ::div)

/** [Tensor.rdiv]. */
public operator fun Number.div(other: Tensor): Tensor = byKind(other::rdiv, other::rdiv)

/** [Tensor.divi]: in place, on a `val`. */
public operator fun Tensor.divAssign(other: Tensor) {
    divi(other)
}

/** [Tensor.divi]: in place, on a `val`. */
public operator fun Tensor.divAssign(other: Number) {
    other.byKind(::divi, ::divi)
}

/** [Tensor.remainder]. It has the divisor's sign, as in NumPy. */
public operator fun Tensor.rem(other: Tensor): Tensor = remainder(other)

/** [Tensor.remainder]. It has the divisor's sign, as in NumPy. */
public operator fun Tensor.rem(other: Number): Tensor = other.byKind(::remainder, ::remainder)

/** [Tensor.remainderi]: in place, on a `val`. */
public operator fun Tensor.remAssign(other: Tensor) {
    remainderi(other)
}

/** [Tensor.remainderi]: in place, on a `val`. */
public operator fun Tensor.remAssign(other: Number) {
    other.byKind(::remainderi, ::remainderi)
}

/** [Tensor.neg]. */
public operator fun Tensor.unaryMinus(): Tensor = neg()

/** [Tensor.logicalNot]. */
public operator fun Tensor.not(): Tensor = logicalNot()

/** [Tensor.mmul]. As any infix function, it binds less tightly than `+`. */
public infix fun Tensor.matmul(other: Tensor): Tensor = mmul(other)

/** Passes the number to the overload for its kind. */
@JvmSynthetic
internal inline fun <T> Number.byKind(whole: (Long) -> T, real: (Double) -> T): T = when (this) {
    is Long, is Int, is Short, is Byte -> whole(toLong())
    is BigInteger -> whole(longValueExact())
    else -> real(toDouble())
}
