@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Scope
import dev.tandem.ScopeOptions
import dev.tandem.Tensor
import dev.tandem.TensorGroup
import dev.tandem.internal.Internals
import dev.tandem.internal.Owner
import dev.tandem.internal.Region
import dev.tandem.internal.Scopes
import java.lang.reflect.Method
import java.util.Collections
import java.util.IdentityHashMap

/**
 * Runs [block] in a new [Scope], and closes every tensor made in it except those that it returns:
 * a tensor, a result such as `TopK`, or any nesting of them in collections, maps, arrays, pairs and
 * data classes. These move to the enclosing scope. To suspend inside, use [suspendingTensorScope].
 */
public fun <T> tensorScope(options: ScopeOptions = ScopeOptions.defaults(), block: () -> T): T = Scope.open(options).use {
    val region = Scopes.innermost()
    block().also { result -> survivors(result, setOf(region)).forEach(Owner::keep) }
}

/** The tensors in [result] that one of these scopes would close. Others are none of their business. */
@JvmSynthetic
internal fun survivors(result: Any?, regions: Set<Region?>): List<Owner> {
    val seen = Collections.newSetFromMap(IdentityHashMap<Any, Boolean>())

    fun tensors(value: Any?): List<Tensor> = when {
        value == null || value is Number || !seen.add(value) -> emptyList()
        value is Tensor -> listOf(value)
        value is TensorGroup<*> -> tensors(value.tensors())
        value is Collection<*> -> value.flatMap(::tensors)
        value is Array<*> -> value.flatMap(::tensors)
        value is Map<*, *> -> tensors(value.keys) + tensors(value.values)
        else -> Parts.get(value.javaClass).flatMap { tensors(it.invoke(value)) }
    }
    return tensors(result).map(Internals::owner).filter { !it.isClosed && it.region() in regions }
}

/** The accessors of a data class or a record. */
private object Parts : ClassValue<List<Method>>() {
    override fun computeValue(type: Class<*>): List<Method> {
        val accessors = type.recordComponents?.map { it.accessor } ?: type.methods.filter {
            it.parameterCount == 0 && it.name.matches(Regex("component\\d+"))
        }
        return accessors.filter { it.trySetAccessible() }
    }
}
