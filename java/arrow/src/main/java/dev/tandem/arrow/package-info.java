/** Conversions between tensors and Apache Arrow's vectors. */
@NullMarked
package dev.tandem.arrow;

import org.jspecify.annotations.NullMarked;
