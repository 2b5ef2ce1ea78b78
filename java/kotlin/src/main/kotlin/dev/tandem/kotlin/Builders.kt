@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.DType
import dev.tandem.DTypeException
import dev.tandem.Lease
import dev.tandem.ShapeException
import dev.tandem.Tensor
import dev.tandem.Tensors

/**
 * A tensor of nested lists or arrays of numbers or booleans. Its dtype is [dtype], or else the
 * promotion of the elements' own: `Float` is float32, `Complex` is complex128, and so on. A number
 * that an integer [dtype] cannot hold throws [DTypeException].
 */
public fun tensorOf(values: List<*>, dtype: DType? = null): Tensor = if (dtype == null) Tensors.of(values) else Tensors.of(values, dtype)

/** A vector of numbers, with the dtype that [tensorOf] a list gives. */
public fun tensorOf(vararg values: Number): Tensor = tensorOf(values.asList())

/** A tensor whose element at each index is what [element] returns, which it calls in C order. */
public fun tensor(dtype: DType, vararg shape: Int, element: (index: IntArray) -> Number): Tensor {
    val length = if (0 in shape) 0.0 else shape.fold(1.0) { product, size -> product * size }
    if (shape.any { it < 0 } || length > Int.MAX_VALUE) {
        throw ShapeException("tensor: shape ${shape.asList()} has a negative size, or more elements than a list")
    }
    val elements = List(length.toInt()) { position ->
        var rest = position
        val index = IntArray(shape.size)
        for (axis in shape.indices.reversed()) {
            index[axis] = rest % shape[axis]
            rest /= shape[axis]
        }
        element(index)
    }
    if (shape.isEmpty()) {
        return Tensors.of(elements, dtype).use { it.reshape() }
    }
    return Tensors.of(elements, dtype, *LongArray(shape.size) { shape[it].toLong() })
}

/** The elements as a `MemorySegment`, on JDK 22 or later: `val s: MemorySegment = lease.segment()`. */
public inline fun <reified S : Any> Lease.segment(): S = segment(S::class.java)
