@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.Tensor
import dev.tandem.grad.Grad
import dev.tandem.grad.Gradients
import dev.tandem.nn.Layer
import dev.tandem.train.Batch

/** The gradients of [loss], as [Grad.of] gives them. `g[input]` reads one. */
public fun grad(vararg inputs: Tensor, loss: () -> Tensor): Gradients = Grad.of(inputs.asList(), loss)

/** The gradients of [loss] for the parameters of [model]. */
public fun grad(model: Layer, loss: () -> Tensor): Gradients = Grad.of(model.parameters(), loss)

/** The gradients of `sum(f() * cotangent)`, as [Grad.vjp] gives them. */
public fun vjp(vararg inputs: Tensor, cotangent: Tensor, f: () -> Tensor): Gradients = Grad.vjp(inputs.asList(), f, cotangent)

/** [Layer.apply], whose name Kotlin gives another meaning. */
public operator fun Layer.invoke(input: Tensor): Tensor = apply(input)

/** [Gradients.add], in place. */
public operator fun Gradients.plusAssign(other: Gradients) {
    add(other)
}

/** `get(0)`, which is a new copy in the innermost scope. */
public operator fun Batch.component1(): Tensor = get(0)

/** `get(1)`. */
public operator fun Batch.component2(): Tensor = get(1)

/** `get(2)`. */
public operator fun Batch.component3(): Tensor = get(2)
