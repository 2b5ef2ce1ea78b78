package dev.tandem.nn;

import dev.tandem.internal.Abi;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.IntToDoubleFunction;

/**
 * The settings of a rotary position embedding, for {@link Nn#rope}. It is immutable, and holds no
 * native memory.
 *
 * <p>Pair {@code i} of a head's features turns by its position times {@code base^(-2i / features)}
 * radians. Each kind of scaling slows some of those frequencies down, for a longer context.
 */
public final class Rope {
  private static final double TURN = 2 * Math.PI;

  /** Which features turn together. Weights that were trained with one are wrong with the other. */
  public enum Pairing {
    /** Feature {@code i} with {@code i + features / 2}, as in {@code transformers} and GPT-NeoX. */
    HALVES,

    /** Feature {@code 2i} with {@code 2i + 1}, as in GGUF files of Llama and in GPT-J. */
    INTERLEAVED
  }

  private final double base;
  private final double[] frequencies;
  private final double amplitude;
  private final Pairing pairing;

  /** The op's integers: the pairing, and then each frequency in units of 2⁻⁶⁴ turns. */
  private final long[] arguments;

  private Rope(double base, double[] frequencies, double amplitude, Pairing pairing) {
    this.base = base;
    this.frequencies = frequencies;
    this.amplitude = amplitude;
    this.pairing = Objects.requireNonNull(pairing, "pairing");
    arguments = new long[1 + frequencies.length];
    arguments[0] = pairing == Pairing.INTERLEAVED ? 1 : 0;
    for (int i = 0; i < frequencies.length; i++) {
      if (!Double.isFinite(frequencies[i])) {
        throw new IllegalArgumentException("rope: a frequency is " + frequencies[i]);
      }
      double turns = frequencies[i] / TURN;
      arguments[1 + i] = Math.round((turns - Math.rint(turns)) * 0x1p64);
    }
  }

  /**
   * {@return the plain embedding, with pairs in {@link Pairing#HALVES}}
   *
   * @param features how many of a head's first features turn: an even number, up to 512
   * @param base above 1, such as 10,000; {@code transformers} calls it {@code rope_theta}
   */
  public static Rope of(int features, double base) {
    if (features < 2 || features % 2 != 0 || features / 2 > Abi.RopeLimit.MOST_PAIRS) {
      throw new IllegalArgumentException(
          "rope: the features must be an even number from 2 to %d, not %d"
              .formatted(2 * Abi.RopeLimit.MOST_PAIRS, features));
    }
    checkAbove("the base", base, 1);
    double[] frequencies = new double[features / 2];
    Arrays.setAll(frequencies, i -> StrictMath.pow(base, -2.0 * i / features));
    return new Rope(base, frequencies, 1, Pairing.HALVES);
  }

  /** {@return these settings with another pairing} */
  public Rope withPairing(Pairing pairing) {
    return new Rope(base, frequencies, amplitude, pairing);
  }

  /** {@return these settings with the turned features multiplied by {@code amplitude}} */
  public Rope withAmplitude(double amplitude) {
    checkAbove("the amplitude", amplitude, 0);
    return new Rope(base, frequencies, amplitude, pairing);
  }

  /** {@return these settings with every frequency divided by {@code factor}} */
  public Rope withLinearScaling(double factor) {
    return slowed(factor, i -> 1);
  }

  /**
   * {@return these settings with each frequency divided by its own factor} A GGUF file has them in
   * {@code rope_freqs.weight}.
   */
  public Rope withScaling(double... factors) {
    if (factors.length != frequencies.length) {
      throw new IllegalArgumentException(
          "rope: there are %d pairs, but %d factors".formatted(frequencies.length, factors.length));
    }
    double[] scaled = factors.clone();
    for (int i = 0; i < scaled.length; i++) {
      checkAbove("a factor", scaled[i], 0);
      scaled[i] = frequencies[i] / scaled[i];
    }
    return new Rope(base, scaled, amplitude, pairing);
  }

  /**
   * {@return these settings with the scaling of Llama 3.1} A pair that turns under {@code low}
   * times in the trained context is slowed by {@code factor}, one that turns over {@code high}
   * times is kept, and those between are blended.
   *
   * @param low {@code low_freq_factor}
   * @param high {@code high_freq_factor}
   * @param context {@code original_max_position_embeddings}
   */
  public Rope withLlama3Scaling(double factor, double low, double high, long context) {
    checkAbove("the context", (double) context, 0);
    checkAbove("the low factor", low, 0);
    checkAbove("the high factor", high, low);
    return slowed(factor, i -> (high - frequencies[i] * (double) context / TURN) / (high - low));
  }

  /** {@return these settings with YaRN's scaling, between 32 turns and 1} */
  public Rope withYarnScaling(double factor, long context) {
    return withYarnScaling(factor, context, 32, 1);
  }

  /**
   * {@return these settings with YaRN's scaling} The amplitude becomes {@code 1 + 0.1 ln factor},
   * for a factor above 1.
   *
   * @param context {@code original_max_position_embeddings}
   * @param fast {@code beta_fast}: a pair that turns more often in the trained context is kept
   * @param slow {@code beta_slow}: one that turns less often is slowed by {@code factor}
   */
  public Rope withYarnScaling(double factor, long context, double fast, double slow) {
    checkAbove("the context", (double) context, 0);
    checkAbove("the slow turns", slow, 0);
    checkAbove("the fast turns", fast, slow);
    double first = Math.max(Math.floor(pairThatTurns(fast, context)), 0);
    double last = Math.min(Math.ceil(pairThatTurns(slow, context)), 2 * frequencies.length - 1);
    return slowed(factor, i -> (i - first) / (last == first ? 1 : last - first))
        .withAmplitude(1 + 0.1 * StrictMath.log(Math.max(factor, 1)));
  }

  private double pairThatTurns(double times, long context) {
    return frequencies.length
        * StrictMath.log((double) context / (times * TURN))
        / StrictMath.log(base);
  }

  /** Moves each frequency a share of the way, from 0 to 1, to its quotient by the factor. */
  private Rope slowed(double factor, IntToDoubleFunction shares) {
    checkAbove("the factor", factor, 0);
    double[] scaled = new double[frequencies.length];
    for (int i = 0; i < scaled.length; i++) {
      double share = Math.min(Math.max(shares.applyAsDouble(i), 0), 1);
      scaled[i] = frequencies[i] * (1 - share) + frequencies[i] / factor * share;
    }
    return new Rope(base, scaled, amplitude, pairing);
  }

  private static void checkAbove(String role, double value, double bound) {
    if (!(value > bound && Double.isFinite(value))) {
      throw new IllegalArgumentException(
          "rope: %s must be finite and above %s, not %s".formatted(role, bound, value));
    }
  }

  /** {@return the radians that each pair turns from one position to the next} */
  public double[] frequencies() {
    return frequencies.clone();
  }

  /** {@return what the turned features are multiplied by} */
  public double amplitude() {
    return amplitude;
  }

  /** {@return which features turn together} */
  public Pairing pairing() {
    return pairing;
  }

  /** The op, without its inputs. */
  Call call() {
    return Call.of(Ops.ROPE).ints(arguments).floats(amplitude);
  }

  @Override
  public String toString() {
    return "Rope(" + 2 * frequencies.length + " features, " + pairing + ")";
  }
}
