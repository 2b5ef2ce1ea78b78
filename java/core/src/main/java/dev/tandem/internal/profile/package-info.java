/** Times calls while a profile is open. */
@NullMarked
package dev.tandem.internal.profile;

import org.jspecify.annotations.NullMarked;
