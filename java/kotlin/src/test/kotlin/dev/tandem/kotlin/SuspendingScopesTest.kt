package dev.tandem.kotlin

import dev.tandem.DType
import dev.tandem.NativeMemoryException
import dev.tandem.Scope
import dev.tandem.ScopeOptions
import dev.tandem.Tensor
import dev.tandem.Tensors
import dev.tandem.junit.ScopeExtension
import dev.tandem.memory.Budget
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineName
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.buffer
import kotlinx.coroutines.flow.catch
import kotlinx.coroutines.flow.channelFlow
import kotlinx.coroutines.flow.emitAll
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.flow.flowOn
import kotlinx.coroutines.flow.map
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.flow.transform
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeoutOrNull
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.Timeout
import org.junit.jupiter.api.assertThrows
import org.junit.jupiter.api.extension.ExtendWith
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.EnumSource
import java.util.concurrent.CompletableFuture
import java.util.concurrent.ConcurrentLinkedQueue
import kotlin.coroutines.Continuation
import kotlin.coroutines.CoroutineContext
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.startCoroutine

@ExtendWith(ScopeExtension::class)
@Timeout(60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SuspendingScopesTest {
    /** Where the caller of a scope runs. */
    enum class Caller(private val context: CoroutineContext?) {
        BLOCKING(EmptyCoroutineContext),
        POOLED(Dispatchers.Default),
        UNCONFINED(Dispatchers.Unconfined),
        SUSPENDING_MAIN(null),
        ;

        fun run(block: suspend () -> Unit) {
            if (context != null) return runBlocking(context) { block() }
            val outcome = CompletableFuture<Result<Unit>>()
            block.startCoroutine(Continuation(EmptyCoroutineContext) { outcome.complete(it) })
            outcome.get().getOrThrow()
        }
    }

    private val temporaries = ConcurrentLinkedQueue<Tensor>()

    private fun temporary(value: Int = 1) = tensorOf(value).also(temporaries::add)

    private fun assertClosed(count: Int) {
        assertThat(temporaries).hasSize(count).allMatch(Tensor::isClosed)
    }

    @Test
    fun `the task runs the version of coroutines that it names`() {
        val jar = Job::class.java.protectionDomain.codeSource.location.path
        assertThat(jar).endsWith("-${System.getProperty("coroutines.version")}.jar")
    }

    @ParameterizedTest
    @EnumSource
    fun `a scope holds across suspension, and its caller is back in its own`(caller: Caller) = caller.run {
        val outers = suspendingTensorScope {
            List(20) {
                val result = suspendingTensorScope {
                    val before = temporary()
                    delay(1)
                    val after = withContext(CoroutineName("x")) { temporary().also { delay(1) } }
                    before + after + temporary()
                }
                assertThat(result.getLong()).isEqualTo(3)
                assertThat(temporaries).allMatch(Tensor::isClosed)
                listOf(result, tensorOf(0))
            }.flatten().onEach { assertThat(it.isClosed).isFalse() }.let { made -> ({ made }) }
        }
        assertClosed(60)
        assertThat(outers()).allMatch(Tensor::isClosed)
        val result = suspendingTensorScope { tensorOf(1).also { delay(1) } }
        tensorOf(2).use { assertThat((result + it).getLong()).isEqualTo(3) }
    }

    @ParameterizedTest
    @EnumSource
    fun `a scope holds around a flow that changes its context`(caller: Caller) = caller.run {
        for (context in listOf(CoroutineName("x"), Dispatchers.IO, Dispatchers.Unconfined)) {
            val numbers = flow {
                repeat(5) {
                    delay(1)
                    emit(temporary(it))
                }
            }
            val total = suspendingTensorScope {
                var total = temporary(0)
                numbers.flowOn(context).collect {
                    delay(1)
                    total = total + it + temporary()
                }
                total + temporary()
            }
            assertThat(total.getLong()).isEqualTo(16)
        }
        assertClosed(36)
    }

    @ParameterizedTest
    @EnumSource
    fun `a scope works in an operator, in a channel's producer and under a timeout`(caller: Caller) = caller.run {
        val numbers = channelFlow { repeat(2) { send(suspendingTensorScope { temporary(it).also { delay(1) } + 1 }) } }
        val tens = numbers.transform { suspendingTensorScope { emitAll(flowOf(temporary(10) * it).flowOn(CoroutineName("x"))) } }
        assertThat(tens.flowOn(CoroutineName("y")).toList().map { it.getLong() }).containsExactly(10, 20)
        assertClosed(4)
        assertThat(withTimeoutOrNull(20) { suspendingTensorScope { temporary().also { awaitCancellation() } } }).isNull()
        assertThat(temporaries).allMatch(Tensor::isClosed)
        val outcome = withContext(NonCancellable) { suspendingTensorScope { runCatching { withContext(Dispatchers.IO) { tensorOf(3) } } } }
        assertThat(outcome.getOrThrow().getLong()).isEqualTo(3)
    }

    @Test
    fun `a thread that a flow has left takes no stranger's tensor into the scope`() = runBlocking {
        val go = CompletableDeferred<Unit>()
        val scoped = launch { suspendingTensorScope { flow { emit(go.await()) }.flowOn(CoroutineName("x")).collect {} } }
        val stranger = async { tensorOf(1) }.await()
        go.complete(Unit)
        scoped.join()
        assertThat(stranger.getLong()).isEqualTo(1)
        Unit
    }

    @Test
    fun `a scope that starts inline in a stranger's does not end with that`() = runBlocking {
        val go = CompletableDeferred<Unit>()
        val worker = async(Dispatchers.Unconfined) {
            go.await()
            suspendingTensorScope { tensorOf(1) }
        }
        suspendingTensorScope { go.complete(Unit) }
        assertThat(worker.await().isClosed).isFalse()
        Unit
    }

    @ParameterizedTest
    @EnumSource
    fun `what a scope emits and what its collector makes outlive it`(caller: Caller) = caller.run {
        val doubles = flow {
            suspendingTensorScope {
                emit(temporary(1) * 2)
                delay(1)
                suspendingTensorScope { emit(temporary(2) * 2) }
                launch(Dispatchers.Default) { emit(temporary(3) * 2) }
            }
            emit(suspendingTensorScope { temporary(4) * 2 })
        }
        for (each in listOf(doubles, doubles.buffer(), doubles.flowOn(CoroutineName("x")), doubles.flowOn(Dispatchers.IO))) {
            val pairs = each.map { it to it + 1 }.toList()
            assertThat(pairs.flatMap { it.toList() }.map { it.getLong() }).containsExactly(2, 3, 4, 5, 6, 7, 8, 9)
        }
        assertClosed(16)
    }

    @ParameterizedTest
    @EnumSource
    fun `a collector that stops or fails closes the scope that emits`(caller: Caller) = caller.run {
        val endless = flow { suspendingTensorScope { while (true) emit(temporary() + 1) } }
        assertThat(endless.first().getLong()).isEqualTo(2)
        val failure = runCatching { endless.catch { error("only upstream failures are caught") }.collect { throw ArithmeticException() } }
        assertThat(failure.exceptionOrNull()).isInstanceOf(ArithmeticException::class.java)
        assertClosed(2)
    }

    @ParameterizedTest
    @EnumSource
    fun `keep moves one scope out, on whichever thread`(caller: Caller) = caller.run {
        suspendingTensorScope {
            val outer = temporary()
            val kept = ArrayList<Tensor>()
            lateinit var inner: Tensor
            suspendingTensorScope {
                val early = temporary()
                withContext(Dispatchers.IO) { kept += early.keep() }
                kept += List(4) { async(Dispatchers.Default) { temporary().keep() } }.awaitAll()
                inner = tensorScope { tensorOf(1) }
                outer.addi(1).keep()
            }
            assertThat(kept + outer).noneMatch(Tensor::isClosed)
            assertThat(inner.isClosed).isTrue()
        }
        assertClosed(6)
    }

    @Test
    fun `a result joins the scope around runBlocking, whose budget holds inside`() {
        Scope.open(ScopeOptions.defaults().withBudget(Budget.of("small", 1L shl 20))).use {
            runBlocking {
                suspendingTensorScope { withContext(Dispatchers.IO) { temporary() } }
                assertThrows<NativeMemoryException> {
                    suspendingTensorScope { withContext(Dispatchers.IO) { Tensors.zeros(DType.INT8, 2L shl 20) } }
                }
            }
            assertThat(temporaries).noneMatch(Tensor::isClosed)
        }
        assertClosed(1)
    }
}
