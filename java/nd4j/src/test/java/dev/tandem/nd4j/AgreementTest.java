package dev.tandem.nd4j;

import static org.assertj.core.api.SoftAssertions.assertSoftly;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.ShapeInfo;
import dev.tandem.backend.TadPack;
import dev.tandem.io.Nd4jFormat;
import dev.tandem.junit.ScopeExtension;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Holds shape info, TADs and streams to those of a running ND4J. */
@ExtendWith(ScopeExtension.class)
class AgreementTest {
  /** The bytes of a stream before its shape info. */
  private static final int WORDS_START = 32;

  @Test
  void shapeInfoHasTheSameWords() {
    assertSoftly(
        softly -> {
          for (Sample sample : Sample.all()) {
            INDArray array = sample.array();
            softly
                .assertThat(
                    ShapeInfo.of(array.shape(), array.stride(), sample.dtype, sample.order)
                        .toLongArray())
                .as("%s", sample)
                .isEqualTo(array.shapeInfoJava());
          }
        });
  }

  @Test
  void tadsHaveTheSameOffsetsAndLayout() {
    SoftAssertions softly = new SoftAssertions();
    for (Sample sample : Sample.all()) {
      INDArray array = sample.array();
      for (int set = 1; set < 1 << array.rank(); set++) {
        int kept = set;
        int[] dims =
            IntStream.range(0, array.rank()).filter(axis -> (kept >> axis & 1) != 0).toArray();
        var theirs = Nd4j.getExecutioner().tadShapeInfoAndOffsets(array, dims);
        TadPack ours = TadPack.of(ShapeInfo.parse(array.shapeInfoJava()), dims);
        String label = sample + " along " + Arrays.toString(dims);
        softly
            .assertThat(ours.primaryOffsets())
            .as("offsets " + label)
            .isEqualTo(theirs.getTadOffsets().asLong());
        softly
            .assertThat(ours.primaryShapeInfo())
            .as("words " + label)
            .isEqualTo(theirs.getTadShapeInfo().asLong());
      }
    }
    softly.assertAll();
  }

  @Test
  void streamsHaveTheSameBytes() throws IOException {
    SoftAssertions softly = new SoftAssertions();
    for (Sample sample : Sample.all()) {
      byte[] ours = streamOf(sample.tensor());
      byte[] theirs = Nd4j.toByteArray(sample.array());
      int rank = sample.shape.length;
      if (rank > 1 && Arrays.stream(sample.shape).filter(size -> size > 1).count() <= 1) {
        // For a row or a column, neither the order nor the stride of a unit axis means anything.
        int strides = WORDS_START + Long.BYTES * (1 + rank);
        for (byte[] stream : new byte[][] {ours, theirs}) {
          for (int axis = 0; axis < rank; axis++) {
            if (sample.shape[axis] == 1) {
              ByteBuffer.wrap(stream).putLong(strides + Long.BYTES * axis, 0);
            }
          }
          ByteBuffer.wrap(stream).putLong(strides + Long.BYTES * (rank + 2), 0);
        }
      }
      softly.assertThat(ours).as("%s", sample).isEqualTo(theirs);
    }
    softly.assertAll();
  }

  @Test
  void eachReadsTheStreamOfTheOther() throws IOException {
    SoftAssertions softly = new SoftAssertions();
    for (Sample sample : Sample.all()) {
      Tensor ours = Nd4jFormat.read(new ByteArrayInputStream(Nd4j.toByteArray(sample.array())));
      softly.assertThat(ours.dtype()).as("%s", sample).isEqualTo(sample.dtype);
      softly.assertThat(ours.shape()).as("%s", sample).isEqualTo(sample.shape);
      softly
          .assertThat(ours.castTo(DType.FLOAT64).toDoubleArray())
          .as("%s", sample)
          .isEqualTo(sample.values);
      INDArray theirs = Nd4j.fromByteArray(streamOf(sample.tensor()));
      softly.assertThat(theirs.equals(sample.array())).as("%s", sample).isTrue();
    }
    softly.assertAll();
  }

  @Test
  void nd4jReadsAnEmptyStream() throws IOException {
    INDArray theirs = Nd4j.fromByteArray(streamOf(Tensors.zeros(DType.FLOAT32, 2, 0)));
    assertSoftly(
        softly -> {
          softly.assertThat(theirs.shape()).containsExactly(2, 0);
          softly.assertThat(theirs.dataType()).isEqualTo(DataType.FLOAT);
        });
  }

  private static byte[] streamOf(Tensor tensor) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Nd4jFormat.write(tensor, out);
    return out.toByteArray();
  }
}
