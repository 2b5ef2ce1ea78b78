@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Index
import dev.tandem.Tensor

/** NumPy's `:`. */
public val all: Index = Index.all()

/** NumPy's `None`. */
public val newAxis: Index = Index.newAxis()

/** NumPy's `...`. */
public val ellipsis: Index = Index.ellipsis()

/**
 * NumPy's subscript, as in `a[1..<3, all]`. Each part is a whole number, a range or progression of
 * them, an [Index], or a tensor of indices or booleans. A range may end at `..<-1`, before the last
 * element; to include that one, use [Index.from].
 */
public operator fun Tensor.get(vararg subscript: Any): Tensor = get(*indices(subscript))

/** Writes [value], broadcast, to the elements that [get] would select. */
public operator fun Tensor.set(vararg subscript: Any, value: Tensor) {
    put(indices(subscript), value)
}

/** Writes [value] to the elements that [get] would select. */
public operator fun Tensor.set(vararg subscript: Any, value: Number) {
    val indices = indices(subscript)
    value.byKind({ put(indices, it) }, { put(indices, it) })
}

/** Writes [value] to the elements that [get] would select. */
public operator fun Tensor.set(vararg subscript: Any, value: Boolean) {
    put(indices(subscript), if (value) 1L else 0L)
}

private fun indices(subscript: Array<out Any>): Array<Index> = Array(subscript.size) {
    when (val part = subscript[it]) {
        is Index -> part
        is Tensor -> Index.of(part)
        is Int -> Index.point(part.toLong())
        is Long -> Index.point(part)
        is IntProgression -> range(part.first.toLong(), part.last.toLong(), part.step.toLong())
        is LongProgression -> range(part.first, part.last, part.step)
        else -> throw IllegalArgumentException("a tensor cannot be indexed by a ${part.javaClass.name}")
    }
}

private fun range(first: Long, last: Long, step: Long): Index {
    // Kotlin has moved `last` to the last step, which is wrong if one end counts from the back.
    val crossesZero = if (step > 0) first < 0 && last >= 0 else first >= 0 && last < 0
    require(!crossesZero || step in -1..1) { "a stepped range cannot cross zero: use Index.interval(from, to).step($step)" }
    // `1..-1` equals `1..<0`, so it may mean all the rest or nothing. `0..<n` is too common to refuse.
    val isAmbiguous = if (step > 0) first > 0 && last == -1L else first < 0 && last == 0L
    require(!isAmbiguous) {
        "the range from $first to $last is empty in Kotlin: to reach the end of the axis, use Index.from($first).step($step)"
    }
    // One past these ends would be read as the other end of the axis.
    val reachesEnd = if (step > 0) (first < 0 && last == -1L) || last == Long.MAX_VALUE else first >= 0 && last == 0L
    return (if (reachesEnd) Index.from(first) else Index.interval(first, last + if (step > 0) 1 else -1)).step(step)
}
