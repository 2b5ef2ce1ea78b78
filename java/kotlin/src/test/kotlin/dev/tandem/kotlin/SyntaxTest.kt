package dev.tandem.kotlin

import dev.tandem.Complex
import dev.tandem.DType
import dev.tandem.DTypeException
import dev.tandem.ShapeException
import dev.tandem.Tensors
import dev.tandem.junit.ScopeExtension
import dev.tandem.junit.TensorAssertions.assertClose
import dev.tandem.junit.TensorAssertions.assertEqual
import dev.tandem.linalg.Linalg
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.assertThrows
import org.junit.jupiter.api.extension.ExtendWith

@ExtendWith(ScopeExtension::class)
class SyntaxTest {
    @Test
    fun `operators take tensors and any number on either side`() {
        val a = tensorOf(1f, 2f, 4f)
        assertEqual(tensorOf(3f, 8f, 24f), a * a + 2f * a)
        assertEqual(tensorOf(7f, 3f, 1f), 8 / a - a / a)
        assertEqual(tensorOf(1.5f, 1f, 0f), (3.toByte() - a + 1L) / 2f)
        assertEqual(tensorOf(2f, 1f, 2f), -a % 3)
        assertEqual(tensorOf(2, 4), tensorOf(1, 2) * 2)
        assertEqual(tensorOf(2.0, 4.0), tensorOf(1, 2) * 2f)
        assertEqual(tensorOf((1L shl 53) + 1), tensorOf(1L shl 53) + 1)
        assertEqual(Tensors.scalar(21f), a matmul a)
        assertEqual(tensorOf(listOf(true, false, false)), !a.gt(1))
    }

    @Test
    fun `complex numbers go in as elements and come out as pairs`() {
        val z = tensorOf(listOf(Complex(1.0, 2.0), 3))
        assertEqual(Tensors.complex(tensorOf(1.0, 3.0), tensorOf(2.0, 0.0)), z)
        val (re, im) = (z * z).getComplex(0)
        assertThat(listOf(re, im)).containsExactly(-3.0, 4.0)
        assertThrows<DTypeException> { tensorOf(listOf(Complex(1.0, 2.0)), DType.FLOAT64) }
    }

    @Test
    fun `compound assignment is in place`() {
        val a = tensorOf(1.0, 2.0)
        val view = a[all]
        a += a
        a *= 3
        a -= 2
        a /= tensorOf(2, 1)
        a %= 7
        assertEqual(tensorOf(2.0, 3.0), view)
    }

    @Test
    fun `subscripts select what NumPy's do`() {
        val a = Tensors.arange(DType.INT32, 24).reshape(6, 4)
        assertEqual(a["1:3, :"], a[1..<3, all])
        assertEqual(a["-1, 1:4:2"], a[-1, 1..3 step 2])
        assertEqual(a["1:-1"], a[1..<-1])
        assertEqual(a["-2:"], a[-2..-1])
        assertEqual(a["0:0"], a[0..<0])
        assertEqual(a["4::-2"], a[4 downTo 0 step 2])
        assertEqual(a["4:1:-1"], a[4L downTo 2L])
        assertEqual(a["None, ..., 2"], a[newAxis, ellipsis, 2L])
        assertEqual(tensorOf(20, 0), a[tensorOf(5, 0), 0])
        assertThrows<IllegalArgumentException> { a[1.5] }
        assertThrows<IllegalArgumentException> { a[-5..4 step 2] }
        assertThrows<IllegalArgumentException> { a[1..-1] }
        assertThrows<IllegalArgumentException> { a[-1 downTo 0] }
    }

    @Test
    fun `subscripts assign`() {
        val a = tensorOf(1, -2, 3, -4)
        a[a.lt(0)] = 0
        a[0..1] = tensorOf(7, 8)
        assertEqual(tensorOf(7, 8, 3, 0), a)
        val flags = a.gt(100)
        flags[-1] = true
        assertEqual(tensorOf(listOf(false, false, false, true)), flags)
    }

    @Test
    fun `builders take lambdas and nested lists`() {
        val expected = Tensors.of(floatArrayOf(0f, 1f, 2f, 10f, 11f, 12f), 2, 3)
        assertEqual(expected, tensor(DType.FLOAT32, 2, 3) { (i, j) -> 10 * i + j })
        assertEqual(expected, tensorOf(listOf(listOf(0, 1, 2), listOf(10, 11, 12)), DType.FLOAT32))
        assertEqual(Tensors.scalar(5L), tensor(DType.INT64) { 5 })
        assertEqual(Tensors.zeros(DType.FLOAT64, 1, 0), tensorOf(listOf(emptyList<Int>())))
        assertThat(tensorOf(1, 2.5f).dtype()).isEqualTo(DType.FLOAT64)
        assertThat(assertThrows<ShapeException> { tensorOf(listOf(listOf(1), listOf(2, 3))) }).hasMessageContaining("row [1]")
        assertThrows<ShapeException> { tensorOf(listOf(1, null)) }
        assertEqual(expected, tensorOf(listOf(floatArrayOf(0f, 1f, 2f), arrayOf(10f, 11f, 12f))))
        assertThat(assertThrows<RuntimeException> { expected.lease().segment<String>() }).hasMessageContaining("MemorySegment")
        assertThrows<DTypeException> { tensorOf(listOf(300), DType.UINT8) }
        assertThrows<ShapeException> { tensor(DType.INT8, 1 shl 20, 1 shl 20) { 0 } }
    }

    @Test
    fun `results destructure`() {
        val (values, indices) = tensorOf(3f, 9f, 5f).topK(2, 0)
        assertEqual(tensorOf(9f, 5f), values)
        assertEqual(tensorOf(1L, 2L), indices)
        val a = tensorOf(listOf(listOf(2.0, 1.0), listOf(-1.0, 3.0)))
        val (u, s, vh) = Linalg.svd(a)
        assertClose(a, (u * s) matmul vh)
        val (q, r) = Linalg.qr(a)
        assertClose(a, q matmul r)
    }
}
