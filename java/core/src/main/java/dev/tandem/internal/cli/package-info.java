/** The commands of the jar. */
@NullMarked
package dev.tandem.internal.cli;

import org.jspecify.annotations.NullMarked;
