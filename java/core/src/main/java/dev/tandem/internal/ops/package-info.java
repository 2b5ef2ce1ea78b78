/** Views and composite ops that the public types call. */
@NullMarked
package dev.tandem.internal.ops;

import org.jspecify.annotations.NullMarked;
