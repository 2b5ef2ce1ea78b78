package dev.tandem.kotlin.internal

import dev.tandem.internal.lifetime.Scopes
import kotlinx.coroutines.ExperimentalCoroutinesApi
import kotlinx.coroutines.Job
import kotlinx.coroutines.ensureActive
import kotlin.coroutines.jvm.internal.CoroutineStackFrame

/**
 * Says whether the coroutine that a thread has resumed is cancelled.
 *
 * Blocks such as `withTimeout` and `coroutineScope` have jobs of their own, which begin and end
 * without a word to the thread. They are the jobs that are stack frames. So this keeps the job
 * below them all, and finds the innermost when it is asked.
 */
@OptIn(ExperimentalCoroutinesApi::class)
internal class Running(resumed: Job?) : Scopes.Coroutine {
    private val coroutine = generateSequence(resumed) { if (it is CoroutineStackFrame) it.parent else null }.lastOrNull()

    override fun cancellation(): RuntimeException? {
        val blocks = generateSequence(coroutine) { job -> job.children.lastOrNull { it is CoroutineStackFrame && !it.isCompleted } }
        val cancelled = blocks.lastOrNull { it.isCancelled && !it.isCompleted } ?: return null
        return runCatching { cancelled.ensureActive() }.exceptionOrNull() as? RuntimeException
    }
}
