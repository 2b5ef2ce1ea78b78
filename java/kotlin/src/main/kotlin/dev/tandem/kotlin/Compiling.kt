@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Compiled
import dev.tandem.Tensor

/** [Compiled.unary]. */
public fun compile(function: (Tensor) -> Tensor): Compiled = Compiled.unary(function)

/** [Compiled.of]. The lambda can name its arguments, as in `compileAll { (x, y) -> listOf(x + y) }`. */
public fun compileAll(function: (List<Tensor>) -> List<Tensor>): Compiled = Compiled.of(function)

/** [Compiled.apply], whose name Kotlin gives another meaning. */
public operator fun Compiled.invoke(argument: Tensor): Tensor = apply(argument)

/** All the results, for several arguments. */
public operator fun Compiled.invoke(first: Tensor, second: Tensor, vararg others: Tensor): List<Tensor> =
    apply(listOf(first, second, *others))

/** All the results, for any number of arguments. */
public operator fun Compiled.invoke(arguments: List<Tensor>): List<Tensor> = apply(arguments)
