package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Index;
import dev.tandem.Lease;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Seeded random views through every format, and then with damage. */
class RoundTripTest extends Fixtures {
  enum Codec {
    NPY,
    NPZ,
    COMPRESSED_NPZ,
    SAFETENSORS,
    ND4J,
    SERIAL,
    CSV;

    boolean holds(Tensor tensor) {
      return switch (this) {
        case NPY, NPZ, COMPRESSED_NPZ -> tensor.dtype() != DType.BFLOAT16;
        case CSV -> tensor.rank() == 2 && tensor.length() > 0 && !tensor.dtype().isComplex();
        case ND4J -> !tensor.dtype().isComplex();
        case SAFETENSORS -> tensor.dtype() != DType.COMPLEX128;
        case SERIAL -> true;
      };
    }

    void write(Tensor tensor, OutputStream out) throws IOException {
      switch (this) {
        case NPY -> Npy.write(tensor, out);
        case NPZ -> Npz.write(Map.of("a", tensor), out);
        case COMPRESSED_NPZ -> Npz.writeCompressed(Map.of("a", tensor), out);
        case SAFETENSORS -> Safetensors.write(Map.of("a", tensor), out);
        case ND4J -> Nd4jFormat.write(tensor, out);
        case CSV -> Csv.write(tensor, out);
        case SERIAL -> {
          try (ObjectOutputStream objects = new ObjectOutputStream(out)) {
            objects.writeObject(tensor);
          }
        }
      }
    }

    Tensor read(byte[] bytes, DType dtype) throws IOException, ClassNotFoundException {
      return read(new ByteArrayInputStream(bytes), dtype);
    }

    Tensor read(InputStream in, DType dtype) throws IOException, ClassNotFoundException {
      return switch (this) {
        case NPY -> Npy.read(in);
        case NPZ, COMPRESSED_NPZ -> only(Npz.open(in));
        case SAFETENSORS -> only(Safetensors.open(in));
        case ND4J -> Nd4jFormat.read(in);
        case CSV -> Csv.read(in, CsvOptions.defaults().withDType(dtype));
        case SERIAL -> (Tensor) new ObjectInputStream(in).readObject();
      };
    }

    private static Tensor only(Archive archive) throws IOException {
      try (archive) {
        if (archive.names().isEmpty()) {
          throw new FormatException("no member");
        }
        return archive.get(0);
      }
    }
  }

  private static Tensor randomBits(Random random, DType dtype, long... shape) {
    Tensor tensor = Tensors.zeros(dtype, shape);
    byte[] bits = new byte[Math.toIntExact(tensor.length() * dtype.byteSize())];
    random.nextBytes(bits);
    for (int i = 0; dtype == DType.BOOL && i < bits.length; i++) {
      bits[i] &= 1;
    }
    try (Lease lease = tensor.leaseWritable()) {
      lease.bytes().put(bits);
    }
    return tensor;
  }

  private static Tensor randomView(Random random) {
    DType dtype = List.of(DType.values()).get(random.nextInt(DType.values().length));
    int rank = random.nextInt(5);
    Tensor base = randomBits(random, dtype, random.longs(rank, 0, 7).toArray());
    List<Integer> axes = Arrays.asList(IntStream.range(0, rank).boxed().toArray(Integer[]::new));
    Collections.shuffle(axes, random);
    Index[] steps = new Index[rank];
    Arrays.setAll(steps, i -> Index.all().step(new int[] {1, 1, 1, 2, -1}[random.nextInt(5)]));
    Tensor view = base.permute(axes.stream().mapToInt(axis -> axis).toArray()).get(steps);
    return rank == 1 && random.nextBoolean() ? view.broadcastTo(3, view.size(0)) : view;
  }

  private static void assertSurvives(Codec codec, Tensor tensor) throws Exception {
    Tensor back = codec.read(written(out -> codec.write(tensor, out)), tensor.dtype());
    if (codec == Codec.CSV && tensor.dtype().isFloatingPoint()) {
      // Text keeps no NaN's payload.
      assertThat(back.shape()).isEqualTo(tensor.shape());
      assertThat(Arrays.equals(back.toDoubleArray(), tensor.toDoubleArray())).isTrue();
    } else {
      assertSame(back, tensor);
    }
  }

  @ParameterizedTest
  @EnumSource
  void anyViewSurvives(Codec codec) throws Exception {
    Random random = new Random(6);
    for (int done = 0; done < 300; ) {
      try (Scope scope = Scope.open()) {
        Tensor view = randomView(random);
        if (codec.holds(view)) {
          assertSurvives(codec, view);
          done++;
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void complexNumbersSurviveOrAreRefusedByName(Codec codec) throws Exception {
    for (DType dtype : List.of(DType.COMPLEX64, DType.COMPLEX128)) {
      Tensor z = randomBits(new Random(9), dtype, 3, 2);
      assertSurvives(codec, z.imag());
      if (codec.holds(z)) {
        assertSurvives(codec, z.viewAsReal().dup().viewAsComplex());
      } else {
        assertThatThrownBy(() -> written(out -> codec.write(z, out)))
            .isInstanceOf(DTypeException.class)
            .hasMessageContaining(dtype.numpyName());
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void aViewOfSeveralChunksSurvives(Codec codec) throws Exception {
    Tensor base = randomBits(new Random(7), DType.INT64, 1201, 1003);
    assertSurvives(codec, base.transpose().get("::-1, ::2"));
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "SERIAL")
  void damageGivesAnArrayOrAFormatException(Codec codec) throws Exception {
    byte[] whole = written(out -> codec.write(matrix(), out));
    Random random = new Random(8);
    int refused = 0;
    for (int i = 0; i < 2000; i++) {
      byte[] bytes = whole.clone();
      for (int flips = random.nextInt(3); flips >= 0; flips--) {
        bytes[random.nextInt(bytes.length)] = (byte) (random.nextBoolean() ? -1 : random.nextInt());
      }
      try (Tensor array = codec.read(bytes, DType.FLOAT32)) {
        assertThat(array.length()).isLessThan(whole.length);
      } catch (FormatException expected) {
        refused++;
      }
    }
    assertThat(refused).isGreaterThan(500);
  }
}
