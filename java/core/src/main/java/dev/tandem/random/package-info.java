/** Seeded random tensors, which are the same on every machine. */
@NullMarked
package dev.tandem.random;

import org.jspecify.annotations.NullMarked;
