package dev.tandem.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The mock runs right kernels as a GPU does, and fails wrong ones that a GPU might let pass. */
final class MockTest {
  private static final Path KERNELS = Path.of(System.getProperty("cuda.kernels"));
  private static final Path PROBES = Path.of(System.getProperty("cuda.probes"));

  @Test
  void warpsShuffleAndVote() throws Exception {
    assertThat(run(3, 96, 0, 2, probe("warps"))).isEqualTo("0 288");
  }

  @Test
  void tensorCoresMultiply() throws Exception {
    assertThat(run(1, 32, 1024, 260, probe("matrices"))).startsWith("0 32 ");
  }

  @Test
  void blocksWarpsAndLanesRunInShuffledOrders() throws Exception {
    String ticket = "element<u32>(p.out, 1 + atomicAdd(&element<u32>(p.out, 0), 1u))";
    for (String order :
        new String[] {
          run(32, 1, 0, 33, kernel(ticket + " = blockIdx.x;")),
          run(1, 1024, 0, 33, kernel("if (t % 32 == 0) " + ticket + " = t / 32;")),
          run(1, 32, 0, 33, kernel(ticket + " = threadIdx.x;"))
        }) {
      int[] all = IntStream.range(0, 32).toArray();
      assertThat(Arrays.stream(order.split(" ", 0)).skip(1).mapToInt(Integer::parseInt).toArray())
          .containsExactlyInAnyOrder(all)
          .isNotEqualTo(all);
    }
  }

  /** Each kernel is right with its statement in place of the @, and wrong without. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          __syncthreads();   | if (t == 0) s[0] = 7; @ EXPECT(s[0] == 7);
          __syncthreads();   | if (t == 63) s[0] = 7; @ EXPECT(s[0] == 7);
          __syncthreads();   | s[t] = 7; __syncthreads(); EXPECT(s[t % 32] == 7); @ s[t] = 8;
          __syncwarp();      | s[t] = t; @ EXPECT(s[t & 32] == (t & 32));
          s[t] = 0;          | s[64 + t] = 0; @ EXPECT(s[t] == 0);
          await_copies();    | start_copy(s + 4 * t, 0, false); @ EXPECT(s[4 * t] == 0);
          commit_copies();   | start_copy(s + 4 * t, 0, false); commit_copies(); @ await_groups<1>(); EXPECT(s[4 * t] == 0);
          """)
  void aMissingStatementGivesAWrongResult(String statement, String body) throws Exception {
    assertThat(run(16, 64, 0, 1, kernel(body.replace("@", statement)))).isEqualTo("0");
    assertThat(run(16, 64, 0, 1, kernel(body.replace("@", "")))).matches("[1-9]\\d*");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          if (t % 32 < 5) shuffle(t, 0); __syncthreads();             | all lanes of a mask come
          __syncwarp(t % 2 ? ~0u : 0x7fffffff);                       | all lanes of a mask come
          __ballot_sync(1, 1);                                        | a lane is in the mask
          if (t < 32) __syncthreads(); \\n else __syncthreads();      | the same barrier
          u32 to[4]; if (t) load_matrices<false>(to, s);              | all lanes of a warp run
          u32 to[4]; load_matrices<false>(to, s + 1);                 | a row of ldmatrix is aligned
          dynamic_shared<f64[9]>();                                   | the launch has the dynamic
          (&dynamic_shared<u8>())[64] = 0;                            | inside the dynamic shared
          __shared__ volatile u8 big[49153]; big[t] = 0;              | PLAIN_SHARED_BYTES
          """)
  void aBreachIsNamed(String body, String rule) throws Exception {
    assertThat(run(1, 64, 64, 1, kernel(body.replace("\\n", "\n")))).contains("breach: ", rule);
  }

  private static String kernel(String body) {
    return "\nKERNEL { alignas(16) __shared__ int s[256]; int t = threadIdx.x; " + body + " }";
  }

  /** The codes of the fault and of the capture's end, and a word before and after the launch. */
  @ParameterizedTest
  @CsvSource({
    "none, 0 0 0 -1",
    "wait, 900 901",
    "allocate, 900 901",
    "stream, 900 901",
    "thread, 908 0",
    "free, 0 0 0 700"
  })
  void aCaptureKeepsItsRules(String fault, String expected) throws Exception {
    Process process =
        new ProcessBuilder(System.getProperty("cuda.mock") + "/capture", fault).start();
    assertThat(new String(process.getInputStream().readAllBytes(), UTF_8)).isEqualTo(expected);
    assertThat(process.waitFor()).isZero();
  }

  private static String probe(String name) throws IOException {
    return "\n" + Files.readString(PROBES.resolve(name + ".cu"));
  }

  private static String run(int blocks, int threads, int sharedBytes, int words, String kernel)
      throws IOException, InterruptedException {
    ProcessBuilder builder = new ProcessBuilder(System.getProperty("cuda.mock") + "/probe");
    IntStream.of(blocks, threads, sharedBytes, words).forEach(n -> builder.command().add("" + n));
    Process process = builder.redirectErrorStream(true).start();
    try (OutputStream input = process.getOutputStream()) {
      input.write(("#define DTYPES(X)\n#define BLOCK " + threads + "\n").getBytes(UTF_8));
      Files.copy(KERNELS.resolve("prelude.cu"), input);
      Files.copy(KERNELS.resolve("matrix.cu"), input);
      Files.copy(PROBES.resolve("expect.cu"), input);
      input.write(kernel.getBytes(UTF_8));
    }
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    process.waitFor();
    return output;
  }
}
