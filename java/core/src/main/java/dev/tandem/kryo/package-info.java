/** Tensors in Kryo. Only this package needs Kryo, which the program that uses it brings. */
@NullMarked
package dev.tandem.kryo;

import org.jspecify.annotations.NullMarked;
