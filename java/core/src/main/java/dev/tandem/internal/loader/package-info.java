/** Unpacks and loads the native library. */
@NullMarked
package dev.tandem.internal.loader;

import org.jspecify.annotations.NullMarked;
