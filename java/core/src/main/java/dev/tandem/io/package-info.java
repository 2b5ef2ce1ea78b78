/**
 * Reads and writes npy, npz, safetensors, ND4J streams and CSV.
 *
 * <p>A path may be of any file system. A stream is left open, and is flushed after a write. A save
 * to a path writes a temporary file, syncs it and renames it, so a failure leaves the old file
 * whole. A virtual thread that waits for a stream gives up its carrier. Tensors that are read are
 * on the CPU and join the thread's innermost scope. A file that is damaged, of another format or
 * past a limit throws {@link dev.tandem.io.FormatException}.
 */
@NullMarked
package dev.tandem.io;

import org.jspecify.annotations.NullMarked;
