@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.PrintOptions
import dev.tandem.plot.Plot

/** These options with the named ones changed, as in `Tandem.printOptions().copy(precision = 3)`. */
public fun PrintOptions.copy(
    precision: Int = precision(),
    lineWidth: Int = lineWidth(),
    threshold: Long = threshold(),
    edgeItems: Int = edgeItems(),
    suppressSmall: Boolean = suppressSmall(),
): PrintOptions = withPrecision(precision)
    .withLineWidth(lineWidth)
    .withThreshold(threshold)
    .withEdgeItems(edgeItems)
    .withSuppressSmall(suppressSmall)

/** This plot with the texts that are given, in one call. [legend] has a name for each series. */
public fun Plot.labelled(title: String? = null, x: String? = null, y: String? = null, legend: List<String>? = null): Plot {
    var plot = this
    if (title != null) plot = plot.withTitle(title)
    if (x != null) plot = plot.withXLabel(x)
    if (y != null) plot = plot.withYLabel(y)
    return if (legend == null) plot else plot.withLegend(*legend.toTypedArray())
}
