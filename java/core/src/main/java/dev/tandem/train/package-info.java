/** Optimizers, schedules, batches and checkpoints. */
@NullMarked
package dev.tandem.train;

import org.jspecify.annotations.NullMarked;
