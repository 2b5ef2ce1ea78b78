package dev.tandem.internal.io;

import dev.tandem.internal.Abi;
import java.util.Arrays;

/** The file formats. */
public enum Format {
  NPY(Abi.Format.NPY, "npy"),
  NPZ(Abi.Format.NPZ, "npz"),
  COMPRESSED_NPZ(Abi.Format.COMPRESSED_NPZ, "npz"),
  SAFETENSORS(Abi.Format.SAFETENSORS, "safetensors"),
  SHARD_INDEX(Abi.Format.SHARD_INDEX, "sharded safetensors"),
  ND4J(Abi.Format.ND4J, "ND4J stream"),
  DL4J_MODEL(Abi.Format.DL4J_MODEL, "DL4J model"),
  CSV(Abi.Format.CSV, "CSV"),
  SERIAL(Abi.Format.SERIAL, "serialized tensor"),
  /** An npy file in C order, written from the rows of several tensors. */
  NPY_ROWS(Abi.Format.NPY_ROWS, "npy"),
  /** Only the header of an npy file in C order. */
  NPY_HEADER(Abi.Format.NPY_HEADER, "npy"),
  /** Only the elements, little-endian and in C order. */
  ELEMENTS(Abi.Format.ELEMENTS, "raw elements"),
  GGUF(Abi.Format.GGUF, "GGUF");

  private final int code;
  private final String title;

  Format(int code, String title) {
    this.code = code;
    this.title = title;
  }

  public String title() {
    return title;
  }

  int code() {
    return code;
  }

  static Format of(int code) {
    return Arrays.stream(values()).filter(format -> format.code == code).findAny().orElseThrow();
  }
}
