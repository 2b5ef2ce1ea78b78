/** Conversions between tensors and ND4J's arrays. */
@NullMarked
package dev.tandem.nd4j;

import org.jspecify.annotations.NullMarked;
