/** Traces a function of tensors, and turns the trace into one native list of calls. */
@NullMarked
package dev.tandem.internal.trace;

import org.jspecify.annotations.NullMarked;
