package dev.tandem.io;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Index;
import dev.tandem.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** NumPy and the safetensors package write files for us, and read ours. */
class PythonExchangeTest extends Fixtures {
  @Test
  void eachSideReadsTheOther() throws Exception {
    python("exchange.py", "write");
    List<Manifest> rows = Manifest.in(folder);
    assertThat(rows).hasSizeGreaterThan(1000);
    for (List<Manifest> file : rows.stream().collect(groupingBy(Manifest::file)).values()) {
      Manifest.check(file);
    }
    Path back = Files.createDirectory(folder.resolve("back"));
    saveArrays(back);
    try (Safetensors file = Safetensors.open(folder.resolve("one.safetensors"))) {
      Map<String, Tensor> weights = new LinkedHashMap<>();
      for (String name : file.names()) {
        weights.put(name, file.map(name));
      }
      Safetensors.write(weights, file.metadata(), back.resolve("one.safetensors"));
      Safetensors.writeSharded(
          weights, file.metadata(), 4000, back.resolve("model.safetensors.index.json"));
    }
    python("exchange.py", "check");
  }

  private void saveArrays(Path back) throws IOException {
    Map<String, Tensor> arrays = new LinkedHashMap<>();
    try (Npz npz = Npz.open(folder.resolve("stored.npz"))) {
      for (String name : npz.names().subList(0, npz.names().indexOf("../up"))) {
        Tensor array = npz.get(name);
        arrays.put(name, array);
        if (!name.contains("/")) {
          Files.write(back.resolve(name + ".npy"), written(out -> Npy.write(array, out)));
        }
        if (array.rank() == 2 && !array.dtype().isComplex()) {
          Csv.write(array, back.resolve(name + ".csv"));
        }
      }
    }
    Npz.write(arrays, back.resolve("stored.npz"));
    Npz.writeCompressed(arrays, back.resolve("deflated.npz"));
    Files.write(back.resolve("stored-stream.npz"), written(out -> Npz.write(arrays, out)));
    Files.write(
        back.resolve("deflated-stream.npz"), written(out -> Npz.writeCompressed(arrays, out)));
    Tensor large = arrays.get("large");
    for (long[] rows : new long[][] {{0, 9}, {9, 10}, {10, 10}, {10, 1500}}) {
      Npy.append(large.get(Index.interval(rows[0], rows[1])), back.resolve("appended.npy"));
    }
  }
}
