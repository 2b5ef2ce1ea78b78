@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Scope
import dev.tandem.ScopeOptions
import dev.tandem.internal.Internals
import dev.tandem.internal.lifetime.Scopes
import dev.tandem.kotlin.internal.Running
import kotlinx.coroutines.CoroutineDispatcher
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.ThreadContextElement
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.flow.FlowCollector
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock
import kotlin.coroutines.AbstractCoroutineContextElement
import kotlin.coroutines.Continuation
import kotlin.coroutines.ContinuationInterceptor
import kotlin.coroutines.CoroutineContext
import kotlin.coroutines.startCoroutine
import kotlin.coroutines.suspendCoroutine

/**
 * A [tensorScope] for coroutines. It follows [block] across suspension and from thread to thread,
 * covers its child coroutines, and closes when they have all ended or been cancelled. Without a
 * dispatcher, as in `suspend fun main`, the block resumes on [Dispatchers.Default]. Cancelling one of
 * its coroutines ends a long op that it is running.
 */
public suspend fun <T> suspendingTensorScope(options: ScopeOptions = ScopeOptions.defaults(), block: suspend CoroutineScope.() -> T): T =
    inSharedScope(options) { block() }

/**
 * A `suspendingTensorScope` in a flow, whose [block] may emit. What it emits moves to the enclosing
 * scope, as what it returns does, and the collector runs outside the scope.
 */
public suspend fun <E, T> FlowCollector<E>.suspendingTensorScope(
    options: ScopeOptions = ScopeOptions.defaults(),
    block: suspend EmittingScope<E>.() -> T,
): T {
    val collecting = currentCoroutineContext()
    return inSharedScope(options) { element -> Emitter(this, element, this@suspendingTensorScope, collecting).block() }
}

/** The receiver of a `suspendingTensorScope` in a flow. Its child coroutines may emit too, and take turns. */
public sealed interface EmittingScope<in E> :
    CoroutineScope,
    FlowCollector<E>

private suspend fun <T> inSharedScope(options: ScopeOptions, block: suspend CoroutineScope.(ScopeElement) -> T): T {
    val context = currentCoroutineContext().also { it.ensureActive() }
    val interceptor = context[ContinuationInterceptor]
    // Undispatched, the caller may have been resumed by a stranger, in the midst of that one's scope.
    val ownsThread = context[ScopeElement] != null || (interceptor as? CoroutineDispatcher)?.isDispatchNeeded(context) == true
    val scope = if (ownsThread) Internals.sharedScope(options) else Scopes.outsideShared { Internals.sharedScope(options) }
    return scope.use {
        val element = ScopeElement(scope)
        // Only a dispatcher tells the element of each resumption. Unlike withContext, this starts on
        // the caller's thread under any, and never returns with the element still in force.
        val added = if (interceptor == null) element + Dispatchers.Default else element
        coroutineScope { async(added, CoroutineStart.UNDISPATCHED) { block(element) }.await() }.also(element::keep)
    }
}

/** Puts each thread in the scope for as long as it runs one of the scope's coroutines. */
private class ScopeElement(private val scope: Scope) :
    AbstractCoroutineContextElement(Key),
    ThreadContextElement<Scopes.Entry> {
    companion object Key : CoroutineContext.Key<ScopeElement>

    override fun updateThreadContext(context: CoroutineContext): Scopes.Entry = Internals.enterShared(scope, Running(context[Job]))

    /**
     * Under `flowOn`, kotlinx-coroutines 1.11.0 restores an inner state late, and on any thread. By
     * then the restoring of the outer state has left both.
     */
    override fun restoreThreadContext(context: CoroutineContext, oldState: Scopes.Entry) {
        oldState.leaveIfHere()
    }

    fun keep(result: Any?) {
        val entry = Internals.enterShared(scope) { null }
        try {
            keepAll(result)
        } finally {
            entry.leaveIfHere()
        }
    }
}

/** A flow must emit in the context that collects it, and one value at a time. */
private class Emitter<E>(
    coroutine: CoroutineScope,
    private val element: ScopeElement,
    private val collector: FlowCollector<E>,
    private val collecting: CoroutineContext,
) : EmittingScope<E>,
    CoroutineScope by coroutine {
    private val turn = Mutex()

    override suspend fun emit(value: E) = turn.withLock {
        currentCoroutineContext().ensureActive()
        element.keep(value)
        suspendCoroutine { emitter ->
            Scopes.outsideShared { suspend { collector.emit(value) }.startCoroutine(Continuation(collecting, emitter::resumeWith)) }
        }
    }
}
