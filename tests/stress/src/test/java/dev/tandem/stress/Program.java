package dev.tandem.stress;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.io.Archive;
import dev.tandem.memory.Memory;
import dev.tandem.nn.Layer;
import dev.tandem.profile.Profile;
import dev.tandem.stress.Arguments.Given;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** One thread's random calls. It puts each result where the other threads find it. */
final class Program {
  private static final int EPISODE = 200;

  /** Larger tensors are used once. A broadcast could make the next call take hours. */
  private static final int LARGEST_SHARED = 128;

  private static final int DEEPEST_PRODUCER = 3;

  private static final Map<Class<?>, List<Member>> PRODUCERS =
      Api.MEMBERS.stream()
          .filter(member -> member.isStatic || member.owner != member.result)
          .filter(member -> !member.name.startsWith("set"))
          .collect(Collectors.groupingBy(member -> member.result));

  /** An argument could not be made, as happens under a low limit. */
  static final class Unavailable extends RuntimeException {
    Unavailable() {
      super(null, null, false, false);
    }
  }

  private final World world;
  private final Tally tally;
  private final Dice dice;
  private final Arguments arguments;
  private final List<Tensor> operands = new ArrayList<>();
  private final Deque<AutoCloseable> entered = new ArrayDeque<>();
  private int depth;

  /** Counts up with each call, for the watchdog. */
  private volatile long calls;

  private volatile Member running;

  Program(World world, Tally tally, Dice dice) {
    this.world = world;
    this.tally = tally;
    this.dice = dice;
    this.arguments = new Arguments(world, dice, this);
  }

  long calls() {
    return calls;
  }

  Member running() {
    return running;
  }

  /** Calls those in {@code first}, and then random ones until it has made {@code count} calls. */
  void run(List<Member> first, long count, BooleanSupplier inTime) {
    Deque<Member> waiting = new ArrayDeque<>(first);
    while (calls < count && inTime.getAsBoolean()) {
      if (dice.oneIn(2)) {
        entered.push(Scope.open());
      }
      for (int i = 0; i < EPISODE && calls < count; i++) {
        Member member = waiting.isEmpty() ? Frequencies.draw(dice) : waiting.pop();
        call(member);
        shareOperands();
        if (World.UPSETTING.contains(member.name)) {
          // Long enough for some calls to run into it, and no longer.
          call(Frequencies.draw(dice));
          world.restoreSettings();
        }
      }
      // The thread ends with its last scopes open.
      while (calls < count && !entered.isEmpty()) {
        close(entered.pop());
      }
    }
  }

  /** Shares a new operand after the call, before which another thread would often close it. */
  void holdThroughCall(Tensor operand) {
    operands.add(operand);
  }

  void shareOperands() {
    operands.forEach(this::share);
    operands.clear();
  }

  /** Arguments for a call, or null if there are none to be had just now. */
  Given draw(Member member) {
    try {
      return member.name.equals("markConstant") ? constantToBe() : arguments.forCall(member);
    } catch (Unavailable e) {
      return null;
    } catch (RuntimeException e) {
      tally.threwAside(e);
      return null;
    }
  }

  /** The result of a call that gives that type. */
  Object produce(Class<?> type) {
    List<Member> producers = PRODUCERS.get(type);
    if (producers == null && !type.getName().startsWith("dev.tandem.")) {
      throw new AssertionError("Arguments needs a way to make a " + type.getName());
    }
    Object made = null;
    if (producers != null && depth < DEEPEST_PRODUCER) {
      depth++;
      try {
        made = call(dice.pick(producers));
      } finally {
        depth--;
      }
    }
    if (made == null) {
      throw new Unavailable();
    }
    return made;
  }

  /** Returns the result, or null. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // Only this thread writes it.
  private Object call(Member member) {
    Given given = draw(member);
    if (given == null) {
      return null;
    }
    running = member;
    calls++;
    Object result;
    try {
      result = member.call(given.receiver(), given.values());
    } catch (Throwable e) {
      tally.threw(member, given, e);
      return null;
    } finally {
      if (member.owner == Memory.class
          && member.name.equals("lock")
          && given.values()[0] instanceof Tensor locked) {
        world.unlockLater(locked);
      }
    }
    tally.returned(member);
    if (result != given.receiver()) {
      share(result);
    }
    return result;
  }

  /** A constant lives for good, so it must not be one that keeps a leased block pending. */
  private Given constantToBe() {
    var buffer = InteropDataBuffer.allocate(4, DType.FLOAT32, dice.pick(world.devices), true);
    share(buffer);
    return new Given(buffer, new Object[0], false);
  }

  private void share(Object result) {
    Object pushedOff = null;
    if (result instanceof List<?> list) {
      list.forEach(this::share);
    } else if (isLarge(result)) {
      pushedOff = result;
    } else if (result instanceof ByteBuffer) {
      world.put(ByteBuffer.class, result, dice);
    } else if (result != null && result.getClass().getName().startsWith("dev.tandem.")) {
      pushedOff = world.put(result.getClass(), result, dice);
      if (result instanceof Archive) {
        world.put(Archive.class, result, dice);
      } else if (result instanceof Profile profile) {
        // An open one would log the rest of the run, and write all that in each trace.
        profile.close();
      } else if (result instanceof Layer) {
        world.put(Layer.class, result, dice);
      }
    }
    if (result instanceof Scope || result instanceof Scope.Binding) {
      entered.push((AutoCloseable) result);
    }
    // The rest is left to a scope or to the garbage collector.
    if (pushedOff instanceof AutoCloseable closeable && (pushedOff == result || !dice.oneIn(20))) {
      close(closeable);
    }
  }

  private static boolean isLarge(Object result) {
    return result instanceof Tensor tensor && tensor.length() > LARGEST_SHARED;
  }

  private void close(AutoCloseable closeable) {
    try {
      closeable.close();
    } catch (Exception e) {
      tally.threwAside(e);
    }
  }
}
