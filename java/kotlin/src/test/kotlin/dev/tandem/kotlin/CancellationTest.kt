package dev.tandem.kotlin

import dev.tandem.DType
import dev.tandem.DeadlineException
import dev.tandem.ScopeOptions
import dev.tandem.Tensor
import dev.tandem.Tensors
import dev.tandem.junit.ScopeExtension
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.runInterruptible
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeoutOrNull
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.Timeout
import org.junit.jupiter.api.assertThrows
import org.junit.jupiter.api.extension.ExtendWith
import java.time.Duration

@ExtendWith(ScopeExtension::class)
@Timeout(120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CancellationTest {
    private val oneThread = ScopeOptions.defaults().withThreads(1)

    /** The first element of a product that has so many terms. Without an argument it takes days. */
    private fun product(terms: Long = 1L shl 34): Double = tensorScope(oneThread) {
        val tall: Tensor = Tensors.ones(DType.FLOAT32, 512).broadcastTo(terms, 512)
        (tall.transpose() matmul tall).getDouble(0, 0)
    }

    /** It takes long enough to be cancelled. */
    private fun assertRunsToItsEnd() = assertThat(product(20_000)).isEqualTo(20_000.0)

    @Test
    fun `cancelling a child ends its op and no other`() = runBlocking<Unit>(Dispatchers.Default) {
        suspendingTensorScope {
            val started = CompletableDeferred<Unit>()
            val child = launch(Dispatchers.IO) {
                started.complete(Unit)
                product()
            }
            started.await()
            child.cancel()
            assertRunsToItsEnd()
            child.join()
        }
    }

    @Test
    fun `a timeout ends an op from outside the scope and from inside`() = runBlocking<Unit>(Dispatchers.Default) {
        assertThat(withTimeoutOrNull(50) { suspendingTensorScope { product() } }).isNull()
        suspendingTensorScope {
            assertThat(withTimeoutOrNull(50) { product() }).isNull()
            assertRunsToItsEnd()
        }
    }

    @Test
    fun `a timeout that resumed the coroutine is soon forgotten`() = runBlocking<Unit>(Dispatchers.Default) {
        suspendingTensorScope {
            withTimeoutOrNull(10) { awaitCancellation() }
            assertRunsToItsEnd()
            assertThat(withTimeoutOrNull(50) { product() }).isNull()
        }
    }

    @Test
    fun `a cancelled coroutine can clean up`() = runBlocking<Unit>(Dispatchers.Default) {
        val started = CompletableDeferred<Unit>()
        val results = mutableListOf<Double>()
        val job = launch {
            suspendingTensorScope {
                try {
                    started.complete(Unit)
                    awaitCancellation()
                } finally {
                    results += product(2)
                    results += withContext(NonCancellable) { product(20_000) }
                }
            }
        }
        started.await()
        job.cancelAndJoin()
        assertThat(results).containsExactly(2.0, 20_000.0)
    }

    @Test
    fun `runInterruptible needs no scope`() = runBlocking<Unit>(Dispatchers.Default) {
        assertThat(withTimeoutOrNull(50) { runInterruptible { product() } }).isNull()
    }

    @Test
    fun `a deadline fails the whole scope`() {
        assertThrows<DeadlineException> {
            runBlocking {
                suspendingTensorScope(ScopeOptions.defaults().withDeadlineAfter(Duration.ofMillis(50))) {
                    launch(Dispatchers.Default) { product() }
                }
            }
        }
    }
}
