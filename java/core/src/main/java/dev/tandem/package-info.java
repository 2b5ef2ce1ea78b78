/**
 * Tensors with NumPy's meaning. Start at {@link dev.tandem.Tensors} and {@link dev.tandem.Tensor}.
 */
@NullMarked
package dev.tandem;

import org.jspecify.annotations.NullMarked;
