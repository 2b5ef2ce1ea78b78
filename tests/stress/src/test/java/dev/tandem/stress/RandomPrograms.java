package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Device;
import dev.tandem.cuda.Driver;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Eight threads share objects and call the whole API on them, with good and bad arguments. The seed
 * fixes each thread's dice; what the threads see of each other differs from run to run.
 */
final class RandomPrograms {
  private static final int THREADS = 8;

  /** After this many calls each, the threads end and new ones take over. */
  private static final long SHIFT = 125_000;

  private static final Duration NO_HURRY = Duration.ofDays(1);
  private static final Duration LONGEST_CALL = Duration.ofMinutes(10);

  /** Held, because a logger that is collected forgets its level. */
  private static final Logger LOG = Logger.getLogger("dev.tandem");

  private RandomPrograms() {}

  /**
   * Takes {@code cpu}, {@code virtual} or {@code cuda}, the number of calls, and optionally the
   * minutes after which to stop short of them.
   */
  public static void main(String[] args) throws Exception {
    Duration time = args.length > 2 ? Duration.ofMinutes(Long.parseLong(args[2])) : NO_HURRY;
    run(args[0], Long.parseLong(args[1]), time);
  }

  static Tally run(String backend, long calls) throws Exception {
    return run(backend, calls, NO_HURRY);
  }

  private static Tally run(String backend, long calls, Duration time) throws Exception {
    LOG.setLevel(Level.OFF);
    Tally tally = new Tally();
    long start = System.nanoTime();
    try (Folder folder = Folder.create()) {
      World world = new World(devices(backend), folder);
      world.restoreSettings();
      BooleanSupplier inTime = () -> System.nanoTime() - start < time.toNanos();
      for (long done = 0; done < calls / THREADS && inTime.getAsBoolean(); done += SHIFT) {
        shift(world, tally, done, Math.min(SHIFT, calls / THREADS - done), inTime);
        System.out.printf("%d calls in %s%n", calls(tally), Clock.since(start));
      }
      world.end();
    }
    List<Member> refused = Api.MEMBERS.stream().filter(m -> !tally.returned.contains(m)).toList();
    System.out.printf(
        "%s, seed %d: %d calls returned and %d threw. Of %d methods, %d never returned: %s%n",
        backend,
        Dice.SEED,
        tally.returns.sum(),
        tally.refusals.sum(),
        Api.MEMBERS.size(),
        refused.size(),
        refused.size() > 50 ? "too many to list" : refused);
    assertThat(tally.faults()).isEmpty();
    Counters.assertZeroOnceCollected();
    if (backend.equals("cuda")) {
      Device.all().forEach(Device::synchronize);
      assertThat(Driver.Counter.BREACHES.get()).isZero();
    }
    return tally;
  }

  private static long calls(Tally tally) {
    return tally.returns.sum() + tally.refusals.sum();
  }

  private static List<Device> devices(String backend) {
    List<Device> devices = new ArrayList<>(Collections.nCopies(5, Device.cpu()));
    if (!backend.equals("cpu")) {
      boolean cuda = backend.equals("cuda");
      devices.addAll(Collections.nCopies(14, cuda ? Device.cuda(0) : Device.virtual(0)));
      devices.add(cuda ? Device.cuda(1) : Device.virtual(1));
    }
    return devices;
  }

  private static void shift(World world, Tally tally, long done, long calls, BooleanSupplier inTime)
      throws Exception {
    List<Thread> threads = new ArrayList<>();
    List<Program> programs = new ArrayList<>();
    for (int i = 0; i < THREADS; i++) {
      // A run begins with every method in turn, so that a short one calls the rare ones too.
      List<Member> first = new ArrayList<>(done == 0 ? Api.MEMBERS : List.of());
      Collections.shuffle(first, new Random(Dice.SEED * THREADS + i));
      Program program = new Program(world, tally, new Dice(done + i));
      Thread thread = new Thread(() -> program.run(first, calls, inTime));
      thread.setDaemon(true);
      thread.setUncaughtExceptionHandler((which, e) -> tally.fault(e, "a thread ended"));
      thread.start();
      threads.add(thread);
      programs.add(program);
    }
    for (int i = 0; i < THREADS; i++) {
      await(threads.get(i), programs.get(i));
    }
  }

  private static void await(Thread thread, Program program) throws InterruptedException {
    for (long seen = -1; thread.isAlive(); ) {
      if (program.calls() == seen) {
        throw new AssertionError(
            program.running()
                + " hangs: "
                + List.of(ManagementFactory.getThreadMXBean().dumpAllThreads(true, true)));
      }
      seen = program.calls();
      thread.join(LONGEST_CALL.toMillis());
    }
  }
}
