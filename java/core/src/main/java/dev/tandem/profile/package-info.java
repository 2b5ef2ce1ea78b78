/** Shows where the time of ops goes. */
@NullMarked
package dev.tandem.profile;

import org.jspecify.annotations.NullMarked;
