/** ND4J's view of the backend, with buffers, ticks, shape info, TAD packs and op contexts. */
@NullMarked
package dev.tandem.backend;

import org.jspecify.annotations.NullMarked;
