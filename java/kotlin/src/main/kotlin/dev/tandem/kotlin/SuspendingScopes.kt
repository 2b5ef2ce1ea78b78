@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Scope
import dev.tandem.ScopeOptions
import dev.tandem.internal.Owner
import dev.tandem.internal.Region
import dev.tandem.internal.Scopes
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.ThreadContextElement
import kotlinx.coroutines.withContext
import java.util.concurrent.locks.ReentrantLock
import kotlin.concurrent.withLock
import kotlin.coroutines.AbstractCoroutineContextElement
import kotlin.coroutines.CoroutineContext

/**
 * A [tensorScope] for coroutines. It follows [block] across suspension and from thread to thread,
 * covers its child coroutines, and closes when they have all ended or been cancelled.
 */
public suspend fun <T> suspendingTensorScope(options: ScopeOptions = ScopeOptions.defaults(), block: suspend CoroutineScope.() -> T): T {
    val pool = ScopePool(options)
    var kept = emptyList<Owner>()
    try {
        return withContext(pool, block).also { result -> kept = survivors(result, pool.regions()).onEach(Owner::detach) }
    } finally {
        pool.close()
        kept.forEach(Owner::adopt)
    }
}

/**
 * A scope serves one thread at a time, but children run at once, and a coroutine can resume before
 * its last thread has let go. So each run between suspensions borrows a scope that is idle.
 */
private class ScopePool(private val options: ScopeOptions) :
    AbstractCoroutineContextElement(Key),
    ThreadContextElement<ScopePool.Loan?> {
    companion object Key : CoroutineContext.Key<ScopePool>

    class Loan(val scope: Scope) {
        val thread: Thread = Thread.currentThread()
        val binding: Scope.Binding = scope.enter()
    }

    private val lock = ReentrantLock()
    private val returned = lock.newCondition()
    private val idle = ArrayDeque<Scope>()
    private val loans = HashSet<Loan>()
    private val regions = HashSet<Region?>()
    private var closed = false

    override fun updateThreadContext(context: CoroutineContext): Loan? = lock.withLock {
        if (closed) return null
        Loan(idle.removeLastOrNull() ?: Scope.create(options)).also {
            loans += it
            regions += Scopes.innermost()
        }
    }

    override fun restoreThreadContext(context: CoroutineContext, oldState: Loan?) {
        oldState?.binding?.close()
        lock.withLock {
            if (oldState != null && loans.remove(oldState)) {
                idle += oldState.scope
                returned.signalAll()
            }
        }
    }

    fun regions(): Set<Region?> = lock.withLock { regions.toSet() }

    /** Waits only for threads that have finished the block's code and are about to let go. */
    fun close() {
        val scopes = lock.withLock {
            closed = true
            while (loans.any { it.thread != Thread.currentThread() }) {
                returned.awaitUninterruptibly()
            }
            idle + loans.map { it.scope }
        }
        scopes.forEach(Scope::close)
    }
}
