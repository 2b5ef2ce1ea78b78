package dev.tandem.profile;

/**
 * Times every op, eager or compiled, on every thread. While no profile is open it costs nothing.
 *
 * <pre>{@code
 * try (Profile profile = Profiler.start()) {
 *   model.apply(x);
 *   System.out.println(profile);
 * }
 * }</pre>
 */
public final class Profiler {
  private Profiler() {}

  /** {@return a profile that records until it is closed} Several may be open at once. */
  public static Profile start() {
    return new Profile();
  }

  /** {@return the closed profile of the time that {@code work} runs} */
  public static Profile of(Runnable work) {
    try (Profile profile = start()) {
      work.run();
      return profile;
    }
  }
}
