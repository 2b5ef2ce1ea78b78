/**
 * Line, scatter and histogram plots of tensors, as SVG, PNG and HTML. {@link dev.tandem.plot.Plots}
 * makes them.
 */
@NullMarked
package dev.tandem.plot;

import org.jspecify.annotations.NullMarked;
