package dev.tandem.profile;

import dev.tandem.Device;
import java.time.Duration;

/**
 * The sums over the calls of one op on operands of the same dtypes and shapes.
 *
 * @param op its name in the op table
 * @param operands the dtype and shape of each input that is a tensor, for people to read
 * @param device where it ran
 * @param calls how often it ran without throwing
 * @param time how long the device took: on a GPU by its own clock, and else {@code hostTime}
 * @param hostTime how long the calling threads took, which on a GPU is only to queue the work
 * @param bytes the sizes of the inputs and the results
 * @param bytesToDevice what the calls copied from the host
 * @param bytesToHost what the calls copied to the host
 */
public record ProfileRow(
    String op,
    String operands,
    Device device,
    long calls,
    Duration time,
    Duration hostTime,
    long bytes,
    long bytesToDevice,
    long bytesToHost) {}
