package dev.tandem.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

final class OverlapTest {
  @Test
  void countsWhatListingTheElementsDoes() {
    Random random = new Random(1);
    for (int i = 0; i < 50_000; i++) {
      Layout set = layout(random);
      Layout other = layout(random);
      if (!set.overlapsItself()) {
        long common = offsets(other).stream().filter(offsets(set)::contains).count();
        assertThat(Overlap.count(set, other))
            .as("%s and %s", offsets(set), offsets(other))
            .isEqualTo(common);
      }
    }
  }

  private static Layout layout(Random random) {
    int rank = random.nextInt(4);
    long[] steps = {0, 1, 1, -1, 2, 3, 4, -4, 5, 8, 12};
    return new Layout(
        random.longs(rank, 1, 5).toArray(),
        random.ints(rank, 0, steps.length).mapToLong(i -> steps[i]).toArray(),
        40 + random.nextInt(8));
  }

  private static List<Long> offsets(Layout layout) {
    LongStream all = LongStream.of(layout.offset());
    for (int axis = 0; axis < layout.rank(); axis++) {
      long size = layout.shape()[axis];
      long stride = layout.strides()[axis];
      all = all.flatMap(start -> LongStream.range(0, size).map(i -> start + i * stride));
    }
    return all.boxed().toList();
  }
}
