/** Subscripts: the views that they give, and the gathers and scatters that they become. */
@NullMarked
package dev.tandem.internal.indexing;

import org.jspecify.annotations.NullMarked;
