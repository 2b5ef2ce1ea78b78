package dev.tandem.kotlin

import dev.tandem.Tensor
import dev.tandem.junit.ScopeExtension
import dev.tandem.junit.TensorAssertions.assertEqual
import dev.tandem.nn.Layer
import dev.tandem.nn.Parts
import dev.tandem.train.Batches
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.extension.ExtendWith

@ExtendWith(ScopeExtension::class)
class TrainingTest {
    private class Gain : Layer {
        private val parts = Parts.create()
        val gain = parts.parameter("gain", tensorOf(3f))

        override fun parts() = parts

        override fun apply(input: Tensor) = input * gain.get()
    }

    @Test
    fun `gradients take a trailing lambda`() {
        val a = tensorOf(1f, 2f)
        val b = tensorOf(3f, 4f)
        assertEqual(b, grad(a, b) { (a * b).sum() }[a])
        assertEqual(tensorOf(6f, 16f), vjp(a, cotangent = b) { a * a }[a])
    }

    @Test
    fun `a profile ends with its lambda`() {
        val a = tensorOf(1f, 2f)
        val seen = profile { a * a }
        a + a
        assertEquals(listOf("mul"), seen.rows().map { it.op() })
    }

    @Test
    fun `compiled functions are called as functions`() {
        compile { it * it }.use { square ->
            compileAll { (a, b) -> listOf(square(a) + b, a) }.use { both ->
                for (x in listOf(2f, 3f, 4f)) {
                    val (sum, first) = both(tensorOf(x), tensorOf(1f))
                    assertEqual(tensorOf(x * x + 1), sum)
                    assertEqual(tensorOf(x), both(listOf(first, sum))[1])
                }
            }
        }
    }

    @Test
    fun `a model's gradients add up over batches`() {
        Gain().use { model ->
            val each = Batches.of(2, tensorOf(1f, 2f, 3f), tensorOf(10f, 20f, 30f)).map { (x, y) ->
                grad(model) { (model(x) * y).sum() }
            }
            val total = each[0]
            total += each[1]
            assertEqual(tensorOf(140f), total[model.gain.get()])
        }
    }
}
