/** The gradient tape, and each op's rule. */
@NullMarked
package dev.tandem.internal.grad;

import org.jspecify.annotations.NullMarked;
