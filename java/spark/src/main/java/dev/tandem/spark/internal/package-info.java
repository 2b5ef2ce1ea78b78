/** Not API: classes that are public only because Hadoop makes them by name. */
@NullMarked
package dev.tandem.spark.internal;

import org.jspecify.annotations.NullMarked;
