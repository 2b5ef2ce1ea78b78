package dev.tandem.internal.io;

/** The file formats, in the order of the native {@code Format}. */
public enum Format {
  NPY("npy"),
  NPZ("npz"),
  COMPRESSED_NPZ("npz"),
  SAFETENSORS("safetensors"),
  SHARD_INDEX("sharded safetensors"),
  ND4J("ND4J stream"),
  DL4J_MODEL("DL4J model"),
  CSV("CSV"),
  SERIAL("serialized tensor"),
  /** An npy file in C order, written from the rows of several tensors. */
  NPY_ROWS("npy"),
  /** Only the header of an npy file in C order. */
  NPY_HEADER("npy"),
  /** Only the elements, little-endian and in C order. */
  ELEMENTS("raw elements");

  private final String title;

  Format(String title) {
    this.title = title;
  }

  public String title() {
    return title;
  }

  @SuppressWarnings("EnumOrdinal")
  int code() {
    return ordinal();
  }

  @SuppressWarnings("EnumOrdinal")
  static Format of(int code) {
    return values()[code];
  }
}
