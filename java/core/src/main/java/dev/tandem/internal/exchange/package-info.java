/** Data in and out: nested values, raw bytes, memory segments and DLPack. */
@NullMarked
package dev.tandem.internal.exchange;

import org.jspecify.annotations.NullMarked;
