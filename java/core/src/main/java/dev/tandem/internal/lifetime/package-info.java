/** Who owns each native handle, and when it ends. It knows no tensor. */
@NullMarked
package dev.tandem.internal.lifetime;

import org.jspecify.annotations.NullMarked;
