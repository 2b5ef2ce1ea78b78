package dev.tandem.examples;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.Npz;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;

/**
 * Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (1998), CC BY 4.0.
 *
 * @param pixels float32 [1797, 64]
 * @param labels int64 [1797]
 */
record Digits(Tensor pixels, Tensor labels) {
  static final String CREDIT =
      "Handwritten digits by E. Alpaydin and C. Kaynak (1998), UCI, CC BY 4.0";

  /** The digits that the examples learn from. */
  static final Index KNOWN = Index.until(1000);

  /** The digits that the examples are tested on. */
  static final Index UNKNOWN = Index.from(1000);

  static Digits load() throws IOException {
    try (InputStream stream =
            Objects.requireNonNull(Digits.class.getResourceAsStream("digits.npz"));
        Npz archive = Npz.open(stream);
        Scope scope = Scope.open()) {
      Tensor pixels = archive.get("images").reshape(-1, 64).castTo(DType.FLOAT32);
      return new Digits(pixels.keep(), archive.get("labels").keep());
    }
  }
}
