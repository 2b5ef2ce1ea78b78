/** Solvers, decompositions and norms. */
@NullMarked
package dev.tandem.linalg;

import org.jspecify.annotations.NullMarked;
