/** The extension that JJava loads. Kotlin's kernel reads a descriptor in the jar's resources. */
@NullMarked
package dev.tandem.internal.notebook;

import org.jspecify.annotations.NullMarked;
