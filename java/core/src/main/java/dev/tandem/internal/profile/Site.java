package dev.tandem.internal.profile;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.internal.Layout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** What the calls of one row of a profile share. {@code bytes} are those of one call. */
public record Site(String op, String operands, Device device, long bytes) {
  /** Collects the operands of a call. */
  public static final class Builder {
    private static final int MOST_NAMED = 6;

    private final List<String> inputs = new ArrayList<>();
    private long bytes;

    public void input(DType dtype, Layout layout) {
      inputs.add(
          dtype.name().toLowerCase(Locale.ROOT)
              + Arrays.toString(layout.shape())
              + (layout.isContiguous() ? "" : " strided"));
      output(dtype, layout);
    }

    /** An element that a broadcast repeats counts once. */
    public void output(DType dtype, Layout layout) {
      long elements = Math.min(layout.length(), 1);
      for (int axis = 0; axis < layout.rank(); axis++) {
        elements *= layout.strides()[axis] == 0 ? 1 : layout.shape()[axis];
      }
      bytes += elements * dtype.byteSize();
    }

    /** Names a result, for an op that has no tensor among its inputs. */
    public void result(DType dtype, Layout layout) {
      if (inputs.isEmpty()) {
        input(dtype, layout);
      } else {
        output(dtype, layout);
      }
    }

    /** Counts results that it need not name. */
    public Builder plus(long resultBytes) {
      bytes += resultBytes;
      return this;
    }

    public Site build(String op, Device device) {
      int more = inputs.size() - MOST_NAMED;
      String named = String.join(", ", more > 0 ? inputs.subList(0, MOST_NAMED) : inputs);
      return new Site(op, more > 0 ? named + " and " + more + " more" : named, device, bytes);
    }
  }
}
