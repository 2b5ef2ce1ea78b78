/** Turns a recorded expression into fused native calls. */
@NullMarked
package dev.tandem.internal.fusion;

import org.jspecify.annotations.NullMarked;
