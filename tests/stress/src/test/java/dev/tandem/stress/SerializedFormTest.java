package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InvalidObjectException;
import java.io.ObjectStreamConstants;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

/** Builds serialized forms from their description, whole and damaged. */
class SerializedFormTest {
  /** A form's bytes, and what they hold. */
  @SuppressWarnings("ArrayRecordComponent") // Forms are compared by their bytes.
  record Form(DType dtype, long[] shape, byte[] elements) {
    byte[] bytes() {
      ByteBuffer bytes = ByteBuffer.allocate(3 + 8 * shape.length + elements.length);
      bytes.order(ByteOrder.LITTLE_ENDIAN).put((byte) 1).put((byte) dtype.code());
      bytes.put((byte) shape.length);
      Arrays.stream(shape).forEach(bytes::putLong);
      return bytes.put(elements).array();
    }

    static Form of(DType dtype, List<Integer> sizes, long seed) {
      byte[] elements = new byte[sizes.stream().reduce(dtype.byteSize(), (a, b) -> a * b)];
      new Random(seed).nextBytes(elements);
      for (int i = 0; dtype == DType.BOOL && i < elements.length; i++) {
        elements[i] &= 1;
      }
      return new Form(dtype, sizes.stream().mapToLong(size -> size).toArray(), elements);
    }

    static Form of(Tensor tensor) {
      byte[] elements = new byte[(int) tensor.length() * tensor.dtype().byteSize()];
      tensor.lease().bytes().get(elements);
      return new Form(tensor.dtype(), tensor.shape(), elements);
    }
  }

  @Provide
  Arbitrary<Form> forms() {
    return Arbitraries.integers()
        .between(0, 5)
        .list()
        .ofMaxSize(4)
        .flatMap(
            sizes ->
                Arbitraries.of(DType.class)
                    .flatMap(
                        dtype -> Arbitraries.longs().map(seed -> Form.of(dtype, sizes, seed))));
  }

  @Property(seed = "1")
  void everyBitSurvivesFromAnyView(@ForAll("forms") Form form) throws Exception {
    try (Scope scope = Scope.open()) {
      Tensor view = read(stream(form.bytes())).transpose().flatten().flip();
      long[] reversed = new long[form.shape.length];
      Arrays.setAll(reversed, axis -> form.shape[reversed.length - 1 - axis]);
      Tensor same = view.dup().flip().reshape(reversed).transpose();
      assertThat(Form.of(read(written(same))).bytes()).isEqualTo(form.bytes());
    }
  }

  /** A form that is accepted must be exactly the form of the tensor that it gives. */
  @Property(seed = "1")
  void aDamagedFormIsAnotherTensorsOrIsRefused(
      @ForAll("forms") Form form,
      @ForAll @Size(max = 3) List<@IntRange(max = 34) Integer> places,
      @ForAll byte value,
      @ForAll @IntRange(min = -3, max = 3) int longer)
      throws Exception {
    byte[] bytes = Arrays.copyOf(form.bytes(), form.bytes().length + longer);
    places.stream().filter(place -> place < bytes.length).forEach(place -> bytes[place] = value);
    try (Scope scope = Scope.open()) {
      long buffers = Counters.now().buffers();
      Throwable thrown = catchThrowable(() -> read(stream(bytes)));
      if (thrown != null) {
        assertThat(thrown).isInstanceOf(InvalidObjectException.class);
        assertThat(Counters.now().buffers()).isEqualTo(buffers);
        return;
      }
      Form found = Form.of(read(stream(bytes)));
      // Any byte but 0 is true.
      for (int i = bytes.length - found.elements.length; i < bytes.length; i++) {
        bytes[i] = found.dtype == DType.BOOL && bytes[i] != 0 ? 1 : bytes[i];
      }
      assertThat(found.bytes()).isEqualTo(bytes);
    }
  }

  /** Puts a form in the place of a scalar's, in one block of an object stream. */
  private static byte[] stream(byte[] form) throws IOException {
    byte[] scalar;
    try (Tensor yes = Tensors.scalar(true)) {
      scalar = written(yes);
    }
    // A block's tag and length, four bytes of form, and the end's tag.
    int start = scalar.length - 7;
    assertThat(scalar[start]).isEqualTo(ObjectStreamConstants.TC_BLOCKDATA);
    return ByteBuffer.allocate(start + 6 + form.length)
        .put(scalar, 0, start)
        .put(ObjectStreamConstants.TC_BLOCKDATALONG)
        .putInt(form.length)
        .put(form)
        .put(ObjectStreamConstants.TC_ENDBLOCKDATA)
        .array();
  }

  private static byte[] written(Tensor tensor) throws IOException {
    return Saver.SERIAL.bytesOf(tensor);
  }

  private static Tensor read(byte[] stream) throws Exception {
    return Saver.SERIAL.read(new ByteArrayInputStream(stream));
  }
}
