package dev.tandem.kotlin

import dev.tandem.Scope
import dev.tandem.Tensor
import dev.tandem.TopK
import dev.tandem.junit.ScopeExtension
import dev.tandem.junit.TensorAssertions.assertEqual
import dev.tandem.memory.Memory
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.yield
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.assertThrows
import org.junit.jupiter.api.extension.ExtendWith
import java.util.Optional

@ExtendWith(ScopeExtension::class)
class ScopesTest {
    private data class Model(val weights: Tensor, val extra: Map<String, Any>)

    @Test
    fun `what is returned moves to the enclosing scope and the rest is closed`() {
        lateinit var temporary: Tensor
        val model = Scope.open().use {
            val model = tensorScope {
                temporary = tensorOf(1f, 2f)
                val twice = temporary * 2
                Model(twice, mapOf("again" to listOf(twice to 1), "best" to twice.topK(1, 0)))
            }
            assertThat(temporary.isClosed).isTrue()
            assertEqual(tensorOf(2f, 4f), model.weights)
            assertEqual(tensorOf(4f), (model.extra["best"] as TopK).values())
            model
        }
        assertThat(model.weights.isClosed).isTrue()
    }

    @Test
    fun `a returned tensor from outside stays in its own scope`() {
        val outer = Scope.open().use { tensorOf(1).also { made -> tensorScope { made } } }
        assertThat(outer.isClosed).isTrue()
    }

    @JvmInline
    private value class Embedding(val values: Tensor)

    private data class Hidden(private val first: Tensor, val second: Result<Tensor>, internal val third: Embedding) {
        fun all() = listOf(first, second.getOrThrow(), third.values)
    }

    @Test
    fun `a result is found in any wrapper, and so are other owners`() {
        val kept = ArrayList<Tensor>()
        Scope.open().use {
            kept += tensorScope { runCatching { tensorOf(1) } }.getOrThrow()
            kept += tensorScope { Embedding(tensorOf(1)) }.values
            kept += tensorScope { Optional.of(tensorOf(1)) }.get()
            kept += tensorScope { Hidden(tensorOf(1), runCatching { tensorOf(1) }, Embedding(tensorOf(1))) }.all()
            tensorScope { (1..50_000).fold<Int, Pair<Any?, Tensor?>>(null to tensorOf(1).also(kept::add)) { rest, _ -> rest to null } }
            runBlocking {
                kept += suspendingTensorScope { runCatching { tensorOf(1).also { yield() } } }.getOrThrow()
                kept += suspendingTensorScope { async { tensorOf(1) } }.await()
            }
            assertThat(kept).hasSize(9).noneMatch(Tensor::isClosed)
            val (lease, buffer) = tensorScope { tensorOf(1).lease() to tensorOf(1).buffer() }
            assertThat(lease.isClosed || buffer.isClosed).isFalse()
        }
        assertThat(kept).allMatch(Tensor::isClosed)
    }

    @Test
    fun `a failure closes everything`() {
        val before = Memory.stats().liveBuffers()
        assertThrows<IllegalStateException> { tensorScope { error(tensorOf(1).toString()) } }
        assertThat(Memory.stats().liveBuffers()).isEqualTo(before)
    }

    @Test
    fun `a suspending scope follows its coroutine and its children from thread to thread`() {
        val before = Memory.stats().liveBuffers()
        val dispatchers = listOf(Dispatchers.IO, Dispatchers.Default, Dispatchers.Unconfined)
        runBlocking(Dispatchers.Default) {
            suspendingTensorScope {
                val totals = List(8) {
                    async {
                        var total = tensorOf(0)
                        repeat(300) { step ->
                            total = suspendingTensorScope {
                                val two = withContext(dispatchers[step % 3]) { tensorOf(1) * 2 }
                                yield()
                                total + two
                            }
                        }
                        total
                    }
                }.awaitAll()
                totals.forEach { assertEqual(tensorOf(600), it) }
            }
        }
        assertThat(Memory.stats().liveBuffers()).isEqualTo(before)
    }

    @Test
    fun `cancellation closes a suspending scope`() {
        val made = CompletableDeferred<Tensor>()
        runBlocking {
            val job = launch(Dispatchers.Default) {
                suspendingTensorScope {
                    made.complete(tensorOf(1))
                    awaitCancellation()
                }
            }
            assertThat(made.await().isClosed).isFalse()
            job.cancelAndJoin()
            assertThat(made.await().isClosed).isTrue()
        }
    }
}
