package dev.tandem.kotlin

import dev.tandem.PrintOptions
import dev.tandem.junit.ScopeExtension
import dev.tandem.plot.Plots
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.extension.ExtendWith

@ExtendWith(ScopeExtension::class)
class DisplayTest {
    @Test
    fun `a copy of print options keeps what is not named`() {
        val options = PrintOptions.defaults().copy(precision = 2, suppressSmall = true).copy(threshold = 2, edgeItems = 1)
        assertEquals("Tensor([0.  , ..., 0.12], shape=(3,), dtype=float64)", tensorOf(1e-9, 5.0, 0.123).toString(options))
    }

    @Test
    fun `plots add up and take named labels`() {
        val line = Plots.line(tensorOf(1f, 2f))
        val inJava = line.plus(line).withTitle("t").withXLabel("x").withYLabel("y").withLegend("a", "b")
        assertEquals(inJava.toSvg(), (line + line).labelled("t", x = "x").labelled(y = "y", legend = listOf("a", "b")).toSvg())
    }
}
