/** Not part of the API. Anything here can change in any release. */
@NullMarked
package dev.tandem.internal;

import org.jspecify.annotations.NullMarked;
