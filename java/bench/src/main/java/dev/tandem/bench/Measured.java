package dev.tandem.bench;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;
import org.openjdk.jmh.infra.ThreadParams;

/** The one JMH benchmark: it runs whatever work the {@link Worker} has loaded. */
@State(Scope.Thread)
public class Measured {
  private static final Map<Integer, Work> BY_CALLER = new ConcurrentHashMap<>();
  private static volatile Supplier<Work> factory = () -> Object::new;

  private Work work = Object::new;

  static void load(Supplier<Work> next) {
    BY_CALLER.clear();
    factory = next;
  }

  /** Each calling thread has work of its own, which lasts from round to round. */
  static Work work(int caller) {
    return BY_CALLER.computeIfAbsent(caller, unused -> factory.get());
  }

  @Setup
  public void prepare(ThreadParams thread) {
    work = work(thread.getThreadIndex());
  }

  @Benchmark
  public void call(Blackhole sink) {
    Object result = work.run();
    sink.consume(result);
    work.release(result);
  }
}
