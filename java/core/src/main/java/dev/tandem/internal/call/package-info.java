/** How an op crosses to the backend: one prepared call for each signature. */
@NullMarked
package dev.tandem.internal.call;

import org.jspecify.annotations.NullMarked;
