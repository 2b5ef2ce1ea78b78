package dev.tandem.backend;

/** Which sides of a buffer hold the current data. */
public enum Locality {
  /** Only the primary side. */
  HOST(-1),
  /** Both sides. */
  BOTH(0),
  /** Only the special side. */
  DEVICE(1);

  private final int code;

  Locality(int code) {
    this.code = code;
  }

  /** {@return ND4J's code: -1, 0 or 1} */
  public int code() {
    return code;
  }

  /**
   * {@return the locality with a code}
   *
   * @param code as {@link #code} gives it
   */
  public static Locality ofCode(int code) {
    for (Locality locality : values()) {
      if (locality.code == code) {
        return locality;
      }
    }
    throw new IllegalArgumentException(code + " is not the code of a locality");
  }
}
