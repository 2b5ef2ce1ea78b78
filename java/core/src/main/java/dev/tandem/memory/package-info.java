/** Seeing, bounding and managing native memory. */
@NullMarked
package dev.tandem.memory;

import org.jspecify.annotations.NullMarked;
