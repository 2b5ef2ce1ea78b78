package dev.tandem.profile;

import static dev.tandem.DType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tandem.Compiled;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.profile.Span;
import dev.tandem.nn.Nn;
import dev.tandem.testing.Counted;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProfilerTest extends Counted {
  @TempDir Path folder;

  @Test
  void sumsCallsByOpAndShape() {
    Tensor matrix = Tensors.ones(FLOAT32, 8, 4);
    Tensor row = Tensors.ones(FLOAT32, 4).broadcastTo(8, 4);
    long before = System.nanoTime();
    Profile profile =
        Profiler.of(
            () -> {
              matrix.add(row);
              matrix.add(row, matrix);
              matrix.mul(0.5).mul(2.0).argMax(0);
              matrix.lazy().exp().add(matrix).sum().eval();
              Tensors.eye(FLOAT32, 3);
            });
    Duration whole = Duration.ofNanos(System.nanoTime() - before);
    matrix.neg();
    assertThat(profile.rows())
        .extracting(ProfileRow::op, ProfileRow::operands, ProfileRow::calls, ProfileRow::bytes)
        .containsExactlyInAnyOrder(
            tuple("add", "float32[8, 4], float32[8, 4] strided", 2L, 2 * (128 + 16 + 128L)),
            tuple("mul", "float32[8, 4]", 2L, 2 * 256L),
            tuple("argMax", "float32[8, 4]", 1L, 128 + 32L),
            tuple("fusedReduce", "float32[8, 4]", 1L, 128 + 4L),
            tuple("eye", "float32[3, 3]", 1L, 36L));
    List<Duration> times = profile.rows().stream().map(ProfileRow::time).toList();
    assertThat(times).isSortedAccordingTo((a, b) -> b.compareTo(a));
    assertThat(times.stream().reduce(Duration.ZERO, Duration::plus)).isPositive().isLessThan(whole);
    assertThat(profile.toString())
        .containsPattern("op +operands +device +calls +time +share +each +bytes +GB/s\n")
        .containsPattern("\nmul +float32\\[8, 4] +cpu +2 .* 512 B ")
        .contains("\n7 calls in ");
  }

  @Test
  void countsSmallCopiesInAnOpAndOutsideOne() {
    Tensor there = Tensors.ones(FLOAT32, 10).dup(Device.virtual(0)).abs();
    Tensor here = Tensors.ones(FLOAT32, 10);
    Profile profile = Profiler.of(() -> assertThat(there.add(here).toFloatArray()).containsOnly(2));
    assertThat(profile.rows())
        .extracting(ProfileRow::device, ProfileRow::bytesToDevice, ProfileRow::bytesToHost)
        .containsExactly(tuple(Device.virtual(0), 40L, 0L));
    assertThat(List.of(profile.bytesToDevice(), profile.bytesToHost())).containsOnly(40L);
    assertThat(profile.toString()).endsWith("copied 40 B to devices and 40 B back\n");
  }

  @Test
  void aCompiledFunctionHasARowForEachStepAndOneForItself() {
    Tensor weight = Tensors.ones(FLOAT32, 6, 4);
    // With a step on another device there is no arena, and the list runs in another way.
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      Tensor x = Tensors.ones(FLOAT32, 8, 4).dup(device);
      try (Compiled f = Compiled.unary(a -> Nn.linear(a, weight.neg()).relu().softmax(1))) {
        f.apply(x);
        long before = System.nanoTime();
        Profile profile = Profiler.of(() -> repeat(3, () -> f.apply(x)));
        long whole = System.nanoTime() - before;
        assertThat(profile.rows())
            .extracting(ProfileRow::op, ProfileRow::device, ProfileRow::calls, ProfileRow::bytes)
            .containsExactlyInAnyOrder(
                tuple("neg", Device.cpu(), 3L, 3 * 2 * 96L),
                tuple("fusedProduct", device, 3L, 3 * (128 + 96 + 192L)),
                tuple("softmax", device, 3L, 3 * 2 * 192L),
                tuple("compiled", Device.cpu(), 3L, 0L));
        assertThat(profile.rows()).allMatch(row -> row.time().toNanos() > 0);
        assertThat(profile.rows().stream().mapToLong(row -> row.time().toNanos()).sum())
            .isLessThan(whole);
      }
    }
  }

  @Test
  void profilesOverlapAndSkipACallThatThrows() {
    Tensor x = Tensors.of(new int[] {1, -1});
    try (Profile outer = Profiler.start()) {
      x.neg();
      Profile inner = Profiler.of(x::abs);
      inner.close();
      assertThatThrownBy(() -> x.pow(x)).hasMessageContaining("negative");
      x.sign();
      assertThat(inner.rows()).extracting(ProfileRow::op).containsExactly("abs");
      assertThat(outer.rows()).extracting(ProfileRow::op).containsOnly("neg", "abs", "sign");
    }
  }

  @Test
  void anAbandonedProfileStopsRecording() {
    Tensor x = Tensors.ones(FLOAT32, 4);
    WeakReference<Profile> abandoned = new WeakReference<>(Profiler.start());
    for (int tries = 0; tries < 10 && !abandoned.refersTo(null); tries++) {
      System.gc();
    }
    x.neg();
    assertThat(Span.begin(Device.cpu())).isNull();
  }

  @Test
  void theTraceHasATrackOfCallsInOrderForEachThread() throws IOException, InterruptedException {
    Tensor x = Tensors.ones(FLOAT32, 16);
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      threads.add(new Thread(() -> repeat(500, x::neg), "a \"quoted\"\\\n\u00e9 " + i));
    }
    Path file = folder.resolve("trace.json");
    try (Profile profile = Profiler.start()) {
      threads.forEach(Thread::start);
      for (Thread thread : threads) {
        thread.join();
      }
      assertThat(profile.rows()).extracting(ProfileRow::calls).containsExactly(4000L);
      profile.writeTrace(file);
    }
    List<String> names = new ArrayList<>();
    Map<Integer, BigDecimal> ends = new HashMap<>();
    int calls = 0;
    JsonObject trace = JsonParser.parseString(Files.readString(file)).getAsJsonObject();
    for (JsonElement element : trace.getAsJsonArray("traceEvents")) {
      JsonObject event = element.getAsJsonObject();
      if (event.get("name").getAsString().equals("thread_name")) {
        names.add(event.getAsJsonObject("args").get("name").getAsString());
      } else if (event.get("ph").getAsString().equals("X")) {
        BigDecimal start = event.get("ts").getAsBigDecimal();
        int thread = event.get("tid").getAsInt();
        assertThat(start).isGreaterThanOrEqualTo(ends.getOrDefault(thread, BigDecimal.ZERO));
        ends.put(thread, start.add(event.get("dur").getAsBigDecimal()));
        calls++;
      }
    }
    assertThat(calls).isEqualTo(4000);
    assertThat(names).hasSameElementsAs(threads.stream().map(Thread::getName).toList());
  }

  @Test
  void aLongProfileKeepsItsSumsInBoundedMemory() {
    Tensor x = Tensors.ones(FLOAT32, 101, 100);
    Profile profile =
        Profiler.of(
            () -> {
              for (int shape = 0; shape < 10_100; shape++) {
                String part = ":%d, :%d".formatted(1 + shape / 100, 1 + shape % 100);
                repeat(1, () -> x.get(part).neg());
              }
              Tensor corner = x.get(":1, :1");
              repeat(240_000, corner::neg);
            });
    assertThat(profile.rows()).hasSize(10_001);
    assertThat(profile.rows().stream().mapToLong(ProfileRow::calls).sum()).isEqualTo(250_100);
    assertThat(profile.droppedEvents()).isEqualTo(100);
    assertThat(profile.toString()).contains("... 9961 more rows");
  }

  @Test
  void flightRecorderGetsTheOpsOfAProfile() throws IOException {
    Tensor x = Tensors.ones(FLOAT32, 16);
    Path file = folder.resolve("ops.jfr");
    try (Recording recording = new Recording()) {
      recording.enable("dev.tandem.Op");
      recording.start();
      x.neg();
      Profiler.of(x::exp);
      recording.dump(file);
    }
    assertThat(RecordingFile.readAllEvents(file))
        .extracting(it -> tuple(it.getString("op"), it.getString("operands"), it.getLong("bytes")))
        .containsExactly(tuple("exp", "float32[16]", 128L));
  }

  private static void repeat(int times, Runnable work) {
    for (int i = 0; i < times; i++) {
      try (Scope scope = Scope.open()) {
        work.run();
      }
    }
  }
}
