package dev.tandem.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Fixtures;
import dev.tandem.io.Gguf;
import dev.tandem.io.GgufType;
import dev.tandem.io.GgufValue;
import dev.tandem.io.Npy;
import dev.tandem.io.Npz;
import dev.tandem.io.Safetensors;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MainTest extends Fixtures {
  private record Outcome(int status, String out, String err) {}

  private boolean terminal;

  private Outcome run(Object... words) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    int status =
        Main.run(
            Stream.of(words).map(String::valueOf).toList(),
            new PrintStream(out, true, UTF_8),
            new PrintStream(err, true, UTF_8),
            terminal);
    return new Outcome(status, out.toString(UTF_8), err.toString(UTF_8));
  }

  @Test
  void inspectsByContent() throws IOException {
    Map<String, Tensor> arrays = new LinkedHashMap<>();
    arrays.put(
        "weights", Tensors.of(new float[] {0.1f, Float.NaN, -2, Float.NaN}, 2, 2).transpose());
    arrays.put("ids", Tensors.of(new long[] {3, -1}).castTo(DType.UINT64));
    arrays.put("none", Tensors.zeros(DType.BOOL, 0));
    Path path = folder.resolve("misnamed.csv");
    Npz.write(arrays, path);
    Outcome outcome = run("inspect", path);
    assertThat(outcome.status).isZero();
    assertThat(outcome.out.lines())
        .containsExactly(
            path + ": npz, 3 arrays",
            "name     dtype    shape   min   max                   NaN",
            "weights  float32  [2, 2]  -2.0  0.1                   2",
            "ids      uint64   [2]     3     18446744073709551615  0",
            "none     bool     [0]     -     -                     0");
  }

  @Test
  void aConvertRefusesToChangeIntegers() throws IOException {
    Path path = folder.resolve("wide.npy");
    Npy.write(Tensors.of(new long[] {300, -1}), path);
    assertThat(run("convert", path, folder.resolve("a.npy"), "--dtype", "int16").status).isZero();
    assertThat(run("convert", path, folder.resolve("b.npy"), "--dtype", "int8").err)
        .contains("int8 cannot hold");
    assertThat(folder.resolve("b.npy")).doesNotExist();
  }

  @Test
  void convertsThroughEveryFormat() throws IOException {
    Path path = file("start.txt", "1;2;3\n4;5;6\n");
    assertThat(run("convert", path, folder.resolve("0.npy"), "--dtype", "float32").status).isZero();
    path = folder.resolve("0.npy");
    for (String name : List.of("1.npz", "2.safetensors", "3.bin", "4.json", "5.CSV")) {
      assertThat(run("convert", path, folder.resolve(name))).isEqualTo(new Outcome(0, "", ""));
      path = folder.resolve(name);
    }
    assertThat(path).hasContent("1.0,2.0,3.0\n4.0,5.0,6.0\n");
    run("convert", folder.resolve("4.json"), folder.resolve("out"), "--to=npz", "--compress");
    try (Npz npz = Npz.open(folder.resolve("out"))) {
      assertSame(npz.get(0), matrix());
    }
  }

  @Test
  void packsInspectsAndUnpacksGguf() throws IOException {
    // Q4_0 holds the integers from -8 to 7 exactly.
    Tensor weight = Tensors.arange(DType.FLOAT32, 0, 64, 1).remainder(16).sub(8).reshape(2, 32);
    Path start = folder.resolve("start.gguf");
    Path packed = folder.resolve("packed.gguf");
    Map<String, GgufValue> metadata = new LinkedHashMap<>();
    metadata.put("layers", GgufValue.of(GgufType.UINT32, 3));
    metadata.put("tokens", GgufValue.arrayOf(GgufType.STRING, List.of(GgufValue.of("a"))));
    Gguf.write(Map.of("w", weight, "odd", matrix()), Map.of(), metadata, start);
    assertThat(run("convert", start, packed, "--quantize", "q4_0").err).contains("1 matrices keep");
    assertThat(run("inspect", packed).out.lines())
        .containsExactly(
            packed + ": GGUF, 2 arrays",
            "metadata: layers = 3",
            "metadata: tokens = [a]",
            "metadata: general.quantization_version = 2",
            "name  dtype    shape    min   max  NaN",
            "odd   float32  [2, 3]   1.0   6.0  0",
            "w     Q4_0     [2, 32]  -8.0  7.0  0");
    assertThat(run("convert", packed, start)).isEqualTo(new Outcome(0, "", ""));
    assertThat(start).hasSameBinaryContentAs(packed);
    Path unpacked = folder.resolve("a.safetensors");
    assertThat(run("convert", packed, unpacked).err).contains("arrays of the metadata");
    try (Safetensors file = Safetensors.open(unpacked)) {
      assertThat(file.get("w").contentEquals(weight)).isTrue();
      assertThat(file.metadata()).containsEntry("layers", "3");
    }
    assertThat(run("convert", packed, unpacked, "--quantize", "Q4_0").status).isEqualTo(2);
    assertThat(run("convert", packed, start, "--quantize", "Q2_K").err).contains("Q6_K");
  }

  @Test
  void dropsNothingInSilence() throws IOException {
    Path two = folder.resolve("two");
    Path out = folder.resolve("out.npy");
    Safetensors.write(Map.of("a", matrix(), "b", matrix()), Map.of("k", "v"), two);
    assertThat(run("convert", two, out).err).contains("has 2", "--member");
    assertThat(run("convert", two, out, "--member", "b").err).contains("metadata");
    assertThat(run("convert", file("t.csv", "x,y\n1,2\n"), out).err).contains("names");
    Files.write(
        two,
        written(
            stream -> {
              Npy.write(matrix(), stream);
              Npy.write(matrix(), stream);
            }));
    assertThat(run("inspect", two).out).contains("2 arrays", "arr_1");
  }

  @Test
  void explainsAFailureInOneLineWithFlags() throws IOException {
    Path csv = file("a.csv", "x,y\n1,2\n3,?\n");
    Outcome refused = run("inspect", csv);
    assertThat(refused.status).isEqualTo(1);
    assertThat(refused.err)
        .hasLineCount(1)
        .contains("line 3", "--missing ", "--columns-at ", "--max-rows 1");
    assertThat(run("inspect", csv, "--missing", "?").out).contains("columns: x, y", "[2, 2]");
    Path gaps = file("b.csv", "1,2,\n,,\n3,4,\n");
    assertThat(run("inspect", gaps).err).contains("--trailing-delimiter true");
    assertThat(run("inspect", gaps, "--trailing-delimiter=true").err)
        .contains("--keep-empty-rows true");
    assertThat(run("inspect", gaps, "--trailing-delimiter=true", "--keep-empty-rows=true").out)
        .contains("[3, 2]");
    assertThat(run("inspect", folder.resolve("no")).err).contains("no such file");
    assertThat(run("inspect", file("b", "version https://git-lfs")).err).contains("Git LFS");
  }

  @Test
  void refusesAWrongCommandLine() throws IOException {
    Path csv = file("a.csv", "1\n");
    for (Outcome outcome :
        List.of(
            run(),
            run("explode"),
            run("inspect"),
            run("inspect", csv, "--colour"),
            run("inspect", csv, "--header", "maybe"),
            run("inspect", csv, "--dtype"),
            run("inspect", sparseNpy(1), "--header", "true"),
            run("convert", csv, folder.resolve("a.xyz")))) {
      assertThat(outcome.status).as(outcome.err).isEqualTo(2);
    }
    assertThat(run("--help").out).contains("convert IN OUT");
  }

  @Test
  void showsProgressOnlyOnATerminal() throws IOException {
    Path large = sparseNpy(32 << 20);
    assertThat(run("convert", large, folder.resolve("a.npy")).err).isEmpty();
    terminal = true;
    assertThat(run("convert", large, folder.resolve("b.npy")).err)
        .contains("MB (50%)")
        .endsWith("\r");
    assertThat(Files.mismatch(folder.resolve("a.npy"), folder.resolve("b.npy"))).isEqualTo(-1);
  }

  @Test
  void theJarRunsTheDoctor() throws Exception {
    Process doctor = new ProcessBuilder(jar("doctor")).redirectErrorStream(true).start();
    assertThat(new String(doctor.getInputStream().readAllBytes(), UTF_8))
        .contains(Tandem.version());
    assertThat(doctor.waitFor()).isZero();
  }
}
