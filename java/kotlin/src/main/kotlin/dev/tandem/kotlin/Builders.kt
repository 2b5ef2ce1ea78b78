@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Complex
import dev.tandem.DType
import dev.tandem.DTypeException
import dev.tandem.ShapeException
import dev.tandem.Tensor
import dev.tandem.Tensors

/**
 * A tensor of nested lists of numbers or booleans. Its dtype is [dtype], or else the promotion of
 * the elements' own: `Float` is float32, `Complex` is complex128, and so on. A number that an
 * integer [dtype] cannot hold throws [DTypeException].
 */
public fun tensorOf(values: List<*>, dtype: DType? = null): Tensor {
    val shape = generateSequence(values) { it.firstOrNull() as? List<*> }.map { it.size.toLong() }.toList()
    val elements = ArrayList<Any>()

    fun collect(item: Any?, path: List<Int>) {
        if (path.size == shape.size && item != null && item !is List<*>) {
            elements += item
        } else if (item is List<*> && item.size.toLong() == shape.getOrNull(path.size)) {
            item.forEachIndexed { i, inner -> collect(inner, path + i) }
        } else {
            throw ShapeException("tensorOf: the item at $path does not fit the shape $shape")
        }
    }
    collect(values, emptyList())
    return fromElements(elements, shape.toLongArray(), dtype)
}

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
    return fromElements(elements, LongArray(shape.size) { shape[it].toLong() }, dtype)
}

private fun fromElements(elements: List<Any>, shape: LongArray, dtype: DType?): Tensor {
    val own = elements.mapTo(HashSet(), ::dtypeOf).reduceOrNull { a, b -> DType.resultType(a, b) } ?: DType.FLOAT64
    if (own.isComplex) {
        return fromComplex(elements, shape, dtype ?: own)
    }
    val numbers = elements.map { it as? Number ?: if (it == true) 1 else 0 }
    val result = Tensors.zeros(dtype ?: own, *shape)
    try {
        return if (own.isFloatingPoint) {
            result.copyFrom(DoubleArray(numbers.size) { numbers[it].toDouble() })
        } else {
            result.copyFrom(LongArray(numbers.size) { numbers[it].toLong() })
        }
    } catch (misfit: DTypeException) {
        result.close()
        throw DTypeException(misfit.message.orEmpty().replaceFirst("copyFrom", "tensorOf"))
    }
}

private fun fromComplex(elements: List<Any>, shape: LongArray, dtype: DType): Tensor {
    if (!dtype.isComplex) {
        throw DTypeException("tensorOf: ${dtype.numpyName()} would drop the imaginary parts")
    }
    val parts = elements.flatMap { if (it is Complex) listOf(it.real, it.imag) else listOf(it, 0) }
    return fromElements(parts, shape + 2, dtype.realType()).use { it.viewAsComplex() }
}

private fun dtypeOf(element: Any): DType = when (element) {
    is Complex -> DType.COMPLEX128
    is Boolean -> DType.BOOL
    is Byte -> DType.INT8
    is Short -> DType.INT16
    is Int -> DType.INT32
    is Long -> DType.INT64
    is Float -> DType.FLOAT32
    is Double -> DType.FLOAT64
    else -> throw IllegalArgumentException("a tensor cannot hold a ${element.javaClass.name}")
}
