/** Fourier transforms, spectrograms and filters, with the meanings of SciPy. */
@NullMarked
package dev.tandem.signal;

import org.jspecify.annotations.NullMarked;
