package dev.tandem.oracle;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.oracle.Case.Argument;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** The arguments of one run of a case, rebuilt on a device with the strides that NumPy had. */
final class Operands implements AutoCloseable {
  /** Reused from run to run, since direct buffers are slow to make and to free. */
  private static final List<ByteBuffer> MEMORY = new ArrayList<>();

  private final Family family;
  private final Case test;
  private final List<Tensor> buffers = new ArrayList<>();
  private final List<Object> owned = new ArrayList<>();

  Operands(Family family, Case test, Device device) {
    this.family = family;
    this.test = test;
    for (Case.Buffer buffer : test.buffers()) {
      DType dtype = Case.dtype(buffer.dtype());
      ByteBuffer bytes = family.blob(buffer.bytes());
      ByteBuffer copy = memory(buffers.size(), bytes.capacity()).put(bytes).flip();
      try (Tensor host = Tensors.wrap(copy, dtype, copy.limit() / dtype.byteSize())) {
        // A device packs each view of wrapped memory, so a GPU's kernels would never meet a stride.
        buffers.add(own(device.isCuda() ? host.dup(device) : host.to(device)));
      }
    }
  }

  static Layout layout(Argument tensor) {
    return new Layout(tensor.shape, tensor.strides, tensor.offset);
  }

  List<Object> build(List<Argument> arguments) throws Mismatch {
    List<Object> values = new ArrayList<>();
    for (Argument argument : arguments) {
      values.add(
          switch (argument.kind) {
            case "tensor" -> own(Internals.view(buffers.get(argument.buffer), layout(argument)));
            case "call" -> own(Invoker.call(argument.text, build(argument.items)));
            case "list" -> build(argument.items);
            case "boolean" -> Boolean.valueOf(argument.text);
            case "long" -> Long.valueOf(argument.text);
            case "double" -> Double.valueOf(argument.text);
            default -> argument.text;
          });
    }
    return values;
  }

  /** Has {@code value} closed with the operands. */
  <T> T own(T value) {
    owned.add(value);
    return value;
  }

  /** Checks that no byte of any operand changed, outside the elements of {@code written}. */
  void checkUntouched(Argument written) throws Mismatch {
    for (int i = 0; i < buffers.size(); i++) {
      ByteBuffer before = family.blob(test.buffers().get(i).bytes());
      Tensor buffer = buffers.get(i);
      ByteBuffer after = MEMORY.get(i).slice(0, before.capacity());
      if (buffer.device().isCuda()) {
        try (Tensor host = Tensors.wrap(after.order(ByteOrder.nativeOrder()), buffer.dtype());
            Tensor current = buffer.to(Device.cpu())) {
          host.assign(current);
        }
      }
      int size = buffer.dtype().byteSize();
      if (written != null && written.buffer == i) {
        after = ByteBuffer.allocate(before.capacity()).put(after).flip();
        byte[] restored = after.array();
        Elements.forEachOffset(
            layout(written), at -> before.get(at * size, restored, at * size, size));
      }
      int changed = before.mismatch(after);
      if (changed >= 0) {
        throw new Mismatch("wrote to element " + changed / size + " of buffer " + i);
      }
    }
  }

  @Override
  public void close() {
    release(owned);
  }

  private static void release(Object value) {
    if (value instanceof Object[] array) {
      release(List.of(array));
    } else if (value instanceof AutoCloseable closeable) {
      try {
        closeable.close();
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    } else if (value instanceof List<?> list) {
      list.forEach(Operands::release);
    }
  }

  private static ByteBuffer memory(int index, int size) {
    if (index == MEMORY.size()) {
      MEMORY.add(ByteBuffer.allocateDirect(size));
    } else if (MEMORY.get(index).capacity() < size) {
      MEMORY.set(index, ByteBuffer.allocateDirect(size));
    }
    return MEMORY.get(index).slice(0, size).order(ByteOrder.nativeOrder());
  }
}
