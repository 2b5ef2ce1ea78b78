package dev.tandem.stress;

import dev.tandem.Complex;
import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.OpContext;
import dev.tandem.backend.ShapeInfo;
import dev.tandem.grad.Grad;
import dev.tandem.memory.Budget;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryManager;
import dev.tandem.memory.MemorySpace;
import dev.tandem.memory.TandemMemoryMXBean;
import dev.tandem.nn.Quantized;
import dev.tandem.profile.Profiler;
import dev.tandem.train.Batch;
import dev.tandem.train.Batches;
import java.awt.image.BufferedImage;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Array;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel.MapMode;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import javax.management.JMX;
import javax.management.MalformedObjectNameException;
import javax.management.ObjectName;

/** One thread's source of arguments, good and bad, by a parameter's type and name. */
final class Arguments {
  private static final List<String> OPS = OpContext.opNames();
  private static final List<String> SLICES =
      List.of("0", "::-1", "1:, None", "..., 0", ":0", "::2, -1", "9", "::0", ",");
  private static final List<String> SUMS =
      List.of("ij,jk", "ii", "...i,...i->...", "ij->ji", "...", "ij,jk,kl->il", "i->j", "");
  private static final List<String> WORDS =
      List.of("a", "a", "a", "b", "b", "#", "", "C", "é\0\ud800", "../a", "__metadata__");

  private static final String SEGMENT = "java.lang.foreign.MemorySegment";

  private final World world;
  private final Dice dice;
  private final Numbers numbers;
  private final Operands operands;
  private final Streams streams;
  private final Program program;
  private final Map<Class<?>, Function<String, Object>> makers = new HashMap<>();

  private Member member;

  /** The call's last tensor, which later arguments often fit. */
  private Tensor model;

  private boolean gaveNull;

  Arguments(World world, Dice dice, Program program) {
    this.world = world;
    this.dice = dice;
    this.program = program;
    numbers = new Numbers(dice);
    operands = new Operands(world, dice);
    streams = new Streams(world, dice);
    makers.put(boolean.class, name -> dice.oneIn(2));
    makers.put(byte.class, name -> (byte) numbers.whole(name));
    makers.put(short.class, name -> (short) numbers.whole(name));
    makers.put(int.class, name -> (int) numbers.whole(name));
    makers.put(long.class, name -> isRoomyBudget() ? 1L << 30 : numbers.whole(name));
    makers.put(float.class, name -> (float) numbers.real());
    makers.put(double.class, name -> numbers.real());
    makers.put(char.class, name -> ",;.\t\"\né0".charAt(dice.below(8)));
    makers.put(Object.class, this::object);
    makers.put(
        Number.class,
        name ->
            dice.pick(
                List.of(numbers.whole(name), numbers.real(), 2f, BigInteger.ONE.shiftLeft(64))));
    makers.put(Complex.class, name -> new Complex(numbers.real(), numbers.real()));
    makers.put(String.class, this::string);
    makers.put(Tensor.class, name -> model = tensor(name));
    makers.put(Expr.class, name -> dice.oneIn(3) ? shared(Expr.class) : lazy(name));
    makers.put(Batch.class, name -> Fitting.batch((Batches) shared(Batches.class)));
    makers.put(Grad.Backward.class, name -> Functions.backward());
    makers.put(Grad.BackwardAll.class, name -> Functions.backwardAll());
    makers.put(DType.class, name -> operands.dtype());
    makers.put(Device.class, name -> dice.pick(world.devices));
    makers.put(MemorySpace.class, name -> dice.pick(dice.pick(world.devices).memorySpaces()));
    makers.put(MemoryManager.class, name -> new UnreliableManager(world));
    makers.put(TandemMemoryMXBean.class, name -> bean());
    makers.put(ByteBuffer.class, name -> byteBuffer());
    makers.put(BufferedImage.class, name -> new BufferedImage(2, 3, dice.between(1, 13)));
    makers.put(Path.class, name -> streams.path(member));
    makers.put(InputStream.class, name -> streams.input(member));
    makers.put(OutputStream.class, name -> streams.output(member.owner));
    List<MapMode> modes = List.of(MapMode.READ_ONLY, MapMode.PRIVATE, MapMode.READ_WRITE);
    makers.put(MapMode.class, name -> dice.pick(modes));
    List<Charset> charsets = List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16);
    makers.put(
        Duration.class, name -> Duration.ofMillis(dice.oneIn(50) ? dice.below(3) : 1L << 40));
    makers.put(Executor.class, name -> (Executor) Runnable::run);
    makers.put(ExecutorService.class, name -> ForkJoinPool.commonPool());
    makers.put(Charset.class, name -> dice.pick(charsets));
  }

  /** The receiver comes first, and is null for a static method. */
  @SuppressWarnings("ArrayRecordComponent") // Reflection takes an array, and none is compared.
  record Given(Object receiver, Object[] values, boolean hasNull) {}

  /** Throws {@link Program.Unavailable} if it cannot get some object just now. */
  Given forCall(Member called) {
    // Getting one argument may take another call.
    Member outer = member;
    boolean outerGaveNull = gaveNull;
    member = called;
    model = null;
    gaveNull = false;
    try {
      Object receiver = called.isStatic ? null : value(called.owner, "this");
      Object[] values = new Object[called.types.length];
      for (int i = 0; i < values.length; i++) {
        Object fitting = Fitting.argument(receiver, called.types[i], dice);
        values[i] = fitting != null ? fitting : valueOrNull(called.types[i], called.names[i]);
      }
      return new Given(receiver, values, gaveNull);
    } finally {
      member = outer;
      gaveNull = outerGaveNull;
    }
  }

  /** Each refusal under a tight one costs garbage collections. */
  private boolean isRoomyBudget() {
    return member.owner == Budget.class && !dice.oneIn(100);
  }

  private Object valueOrNull(Type type, String name) {
    if (!(type instanceof Class<?> plain && plain.isPrimitive()) && dice.oneIn(200)) {
      gaveNull = true;
      return null;
    }
    return value(type, name);
  }

  private Object value(Type type, String name) {
    if (type instanceof WildcardType wildcard) {
      return value(wildcard.getUpperBounds()[0], name);
    } else if (type instanceof ParameterizedType generic) {
      if (generic.getRawType() == UnaryOperator.class) {
        return Functions.unary(dice);
      } else if (generic.getRawType() == Class.class) {
        Class<?> segments = Class.forName(Object.class.getModule(), SEGMENT);
        return segments == null ? Object.class : segments;
      } else if (generic.getRawType() == Function.class) {
        return Functions.ofList(model == null ? tensor(name) : model, dice);
      }
      return generic.getRawType() == Supplier.class
          ? Functions.forward(generic, model == null ? tensor(name) : model, dice)
          : collection(generic, name);
    }
    Class<?> plain = (Class<?>) type;
    Function<String, Object> maker = makers.get(plain);
    if (maker != null) {
      return maker.apply(name);
    } else if (plain == Runnable.class && member.owner == Profiler.class) {
      Tensor x = tensor(name);
      return (Runnable) () -> x.neg().close();
    } else if (plain == byte[].class && name.equals("bytes")) {
      return streams.bytes(member.owner);
    } else if (plain == long[].class && name.equals("words")) {
      long[] words = ShapeInfo.of(tensor(name)).toLongArray();
      words[dice.below(words.length)] += dice.oneIn(2) ? 0 : numbers.whole(name);
      return words;
    } else if (plain == Object[][].class && !dice.oneIn(4)) {
      return array(int[][].class, name);
    } else if (plain.isArray()) {
      return array(plain.getComponentType(), name);
    }
    return plain.isEnum() ? dice.pick(plain.getEnumConstants()) : shared(plain);
  }

  private Object object(String name) {
    if (member.owner == Tensors.class) {
      return value(dice.oneIn(4) ? int[].class : Number.class, "element");
    }
    return value(dice.oneIn(2) ? int[].class : member.owner, "element");
  }

  private Object collection(ParameterizedType type, String name) {
    Type[] of = type.getActualTypeArguments();
    List<Object> list = new ArrayList<>();
    Map<Object, Object> map = new HashMap<>();
    for (int i = dice.below(4); i > 0; i--) {
      list.add(valueOrNull(of[0], name));
      if (of.length == 2) {
        map.put(list.get(list.size() - 1), valueOrNull(of[1], name));
      }
    }
    return of.length == 2 ? map : list;
  }

  private Object array(Class<?> element, String name) {
    if (element == long.class && name.equals("shape") && !dice.oneIn(4)) {
      return operands.shape();
    }
    int length =
        switch (dice.oneIn(10) ? "any" : name) {
          case "array" -> model == null ? 4 : (int) model.length();
          case "index", "strides" -> model == null ? 2 : model.rank();
          case "data" -> 4;
          case "raw" -> 16;
          case "axes", "dims" -> dice.below(3);
          case "any" -> dice.oneIn(50) ? 33 : dice.below(5);
          default -> dice.oneIn(3) ? 1 : 2;
        };
    Object array = Array.newInstance(element, length);
    for (int i = 0; i < length; i++) {
      Array.set(array, i, valueOrNull(element, name));
    }
    return array;
  }

  private String string(String name) {
    if (member.owner.isEnum()) {
      return ((Enum<?>) dice.pick(member.owner.getEnumConstants())).name();
    }
    return switch (dice.oneIn(20) ? "any" : name) {
      case "op" -> dice.pick(OPS);
      case "subscript" -> dice.pick(SLICES);
      case "subscripts" -> dice.pick(SUMS);
      default -> dice.pick(WORDS);
    };
  }

  private Tensor tensor(String name) {
    Tensor like = model;
    if (like != null && dice.oneIn(3)) {
      return like;
    }
    Device device = like == null ? dice.pick(world.devices) : like.device();
    long[] shape = like == null || like.length() == 0 ? operands.shape() : like.shape();
    Tensor made;
    boolean isPacked = Arrays.asList(member.types).contains(Quantized.class);
    switch (dice.oneIn(5) ? "any" : isPacked && name.matches("input|queries") ? "floats" : name) {
      case "floats" -> made = operands.make(operands.dtype(), new long[] {2, 256}, device);
      case "blocks" -> made = operands.make(DType.UINT8, new long[] {2, 144}, device);
      case "sos" -> made = Fitting.sections(device);
      case "allowed" -> made = operands.make(DType.BOOL, new long[] {2}, device);
      case "indices", "ids", "candidates" -> made = operands.make(DType.INT64, shape, device);
      case "counts" -> made = operands.make(DType.INT64, new long[] {2}, device);
      case "pixels" -> made = operands.make(DType.UINT8, shape, device);
      case "input", "images" -> made = operands.make(operands.dtype(), operands.batch(), device);
      case "condition", "mask" -> made = operands.make(DType.BOOL, shape, device);
      default -> {
        if (like != null && dice.oneIn(2)) {
          made = operands.make(like.dtype(), shape, device);
        } else if (!dice.oneIn(8)
            && world.take(Tensor.class, dice) instanceof Tensor old
            && (!old.isClosed() || dice.oneIn(10))) {
          return old;
        } else {
          made = operands.any();
        }
      }
    }
    program.holdThroughCall(made);
    return made;
  }

  private Expr lazy(String name) {
    model = tensor(name);
    return model.lazy();
  }

  private Object shared(Class<?> type) {
    Object old = dice.oneIn(20) ? null : world.take(type, dice);
    return old != null ? old : program.produce(type);
  }

  /** A direct buffer that only the garbage collector frees, a leased one, or one on the heap. */
  private ByteBuffer byteBuffer() {
    if (dice.oneIn(2) && world.take(ByteBuffer.class, dice) instanceof ByteBuffer leased) {
      if (!leased.isReadOnly() && leased.capacity() > 0) {
        leased.put(dice.below(leased.capacity()), (byte) dice.below(256));
      }
      return leased;
    }
    return dice.oneIn(10)
        ? ByteBuffer.allocate(16)
        : ByteBuffer.allocateDirect(17).position(dice.oneIn(9) ? 1 : 0).limit(16).order(order());
  }

  private ByteOrder order() {
    return dice.oneIn(10) ? ByteOrder.BIG_ENDIAN : ByteOrder.nativeOrder();
  }

  private static TandemMemoryMXBean bean() {
    Memory.registerMBean();
    try {
      return JMX.newMXBeanProxy(
          ManagementFactory.getPlatformMBeanServer(),
          new ObjectName("dev.tandem:type=Memory"),
          TandemMemoryMXBean.class);
    } catch (MalformedObjectNameException e) {
      throw new AssertionError(e);
    }
  }
}
