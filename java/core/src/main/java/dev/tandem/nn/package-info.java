/** The blocks of neural networks. */
@NullMarked
package dev.tandem.nn;

import org.jspecify.annotations.NullMarked;
