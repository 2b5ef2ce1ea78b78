/** Gradients, by reverse-mode differentiation. */
@NullMarked
package dev.tandem.grad;

import org.jspecify.annotations.NullMarked;
