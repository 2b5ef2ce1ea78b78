@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Lease
import dev.tandem.Scope
import dev.tandem.ScopeOptions
import dev.tandem.Tensor
import dev.tandem.TensorGroup
import dev.tandem.backend.InteropDataBuffer
import dev.tandem.backend.TadPack
import kotlinx.coroutines.Deferred
import kotlinx.coroutines.ExperimentalCoroutinesApi
import java.lang.reflect.Method
import java.util.Collections
import java.util.IdentityHashMap
import java.util.Optional

/**
 * Runs [block] in a new [Scope], and closes every tensor made in it except those that it returns:
 * a tensor or another owner, a result such as `TopK`, or any nesting of them in collections, maps,
 * arrays, pairs, `Result`s, and data and value classes. These move to the enclosing scope, as by
 * [Tensor.keep]. To suspend inside, use [suspendingTensorScope].
 */
public fun <T> tensorScope(options: ScopeOptions = ScopeOptions.defaults(), block: () -> T): T = Scope.open(options).use {
    block().also(::keepAll)
}

/** Calls `keep()` on each open owner in [result], which moves only those of the innermost scope. */
@JvmSynthetic
internal fun keepAll(result: Any?) {
    val seen = Collections.newSetFromMap(IdentityHashMap<Any, Boolean>())
    val waiting = arrayListOf(result)
    while (waiting.isNotEmpty()) {
        when (val value = waiting.removeAt(waiting.lastIndex)) {
            null, is Number -> {}
            is Tensor -> if (!value.isClosed) value.keep()
            is Lease -> if (!value.isClosed) value.keep()
            is InteropDataBuffer -> if (!value.isClosed) value.keep()
            is TadPack -> if (!value.isClosed) value.keep()
            else -> if (seen.add(value)) waiting.addAll(partsOf(value))
        }
    }
}

@OptIn(ExperimentalCoroutinesApi::class)
private fun partsOf(value: Any): Collection<Any?> = when (value) {
    is TensorGroup<*> -> value.tensors()
    is Collection<*> -> value
    is Array<*> -> value.asList()
    is Map<*, *> -> value.entries.flatMap(::partsOf)
    is Map.Entry<*, *> -> listOf(value.key, value.value)
    is Optional<*> -> listOf(value.orElse(null))
    is Deferred<*> -> if (value.isCompleted && !value.isCancelled) listOf(value.getCompleted()) else emptyList()
    else -> Accessors.get(value.javaClass).map { it.invoke(value) }
}

/** Those of a record, a data class, or a value class such as [Result]. */
private object Accessors : ClassValue<List<Method>>() {
    // The compiler adds a suffix for a component that is internal, or of a value class.
    private val names = Regex("component\\d+([-$].*)?|unbox-impl")

    override fun computeValue(type: Class<*>): List<Method> {
        val accessors = type.recordComponents?.map { it.accessor } ?: (type.methods + type.declaredMethods).distinct().filter {
            it.parameterCount == 0 && it.name.matches(names)
        }
        return accessors.filter { it.trySetAccessible() }
    }
}
