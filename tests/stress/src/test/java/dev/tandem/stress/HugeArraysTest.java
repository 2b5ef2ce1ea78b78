package dev.tandem.stress;

import dev.tandem.memory.Memory;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class HugeArraysTest {
  @Test
  void viewsAndReductionsReachPastTwoToThe31() {
    Memory.setLimit(3L << 30);
    try (HugeArrays arrays = new HugeArrays(HugeArrays.ROWS, HugeArrays.COLUMNS)) {
      HugeArrays.run(arrays.reads());
      arrays.refusesJavaArrays();
    }
  }

  @Test
  void theChecksThatTakeGigabytesHoldOnASmallArray() throws IOException {
    try (HugeArrays arrays = new HugeArrays(515, 259);
        Folder folder = Folder.create()) {
      HugeArrays.run(arrays.writes());
      HugeArrays.run(arrays.files(folder));
      HugeArrays.run(new HugeModels(515, 259).checks());
    }
  }
}
