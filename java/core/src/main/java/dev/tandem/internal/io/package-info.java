/** Files on the Java side: paths, streams, atomic saves, and the calls into native code. */
@NullMarked
package dev.tandem.internal.io;

import org.jspecify.annotations.NullMarked;
