package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.io.Archive;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A function of a tensor, with the tensors that it learns. {@link Layers} makes the usual ones. A
 * layer with nothing to learn can be a lambda, and any other lists what it has in {@link Parts}:
 *
 * <pre>{@code
 * class Residual implements Layer {
 *   final Parts parts = Parts.create();
 *   final Layer dense = parts.layer("dense", Layers.linear(64, 64, rng));
 *   final Weight gain = parts.parameter("gain", Tensors.ones(FLOAT32, 64));
 *
 *   public Parts parts() { return parts; }
 *   public Tensor apply(Tensor x) { return x.add(dense.apply(x).mul(gain.get())); }
 * }
 * }</pre>
 *
 * <p>A layer owns its tensors, outside every scope, until {@link #close}. Its methods give those
 * tensors themselves, and not new owners. Threads may call {@link #apply} at once on a layer that
 * nothing changes meanwhile; batch norm in training changes itself.
 */
@FunctionalInterface
public interface Layer extends AutoCloseable {
  /** {@return the layer's result, as a new owner} The input is not changed. */
  Tensor apply(Tensor input);

  /** {@return its tensors and the layers inside it, on which the other methods work} */
  default Parts parts() {
    return Parts.NONE;
  }

  /** {@return the tensors that training changes, each once, in PyTorch's order} */
  default List<Tensor> parameters() {
    return namedParameters().values().stream().distinct().toList();
  }

  /** {@return the part of {@link #state} that training changes} */
  default Map<String, Tensor> namedParameters() {
    return parts().named(Weight::isParameter, Layer::namedParameters);
  }

  /** {@return its parameters and buffers, by the names of PyTorch's {@code state_dict}} */
  default Map<String, Tensor> state() {
    return parts().named(weight -> true, Layer::state);
  }

  /**
   * Overwrites its {@link #state} with a file's members, as {@link #load(Map)} does.
   *
   * @throws IOException if a member cannot be read; nothing is loaded then
   */
  default void load(Archive archive) throws IOException {
    Loading.load(this, archive);
  }

  /**
   * Overwrites its {@link #state} in place. Each tensor keeps its device and dtype, and one that is
   * tied needs only one of its names.
   *
   * @throws IllegalArgumentException naming each tensor that is missing, is extra, has another
   *     shape, or has integers where floats belong; nothing is loaded then
   */
  default void load(Map<String, Tensor> values) {
    Loading.load(this, values);
  }

  /**
   * Moves its tensors to a device. The old ones are closed, so make an optimizer after this.
   *
   * @return this layer
   */
  default Layer to(Device device) {
    Objects.requireNonNull(device, "device");
    parts()
        .convert(
            tensor -> tensor.device() != device,
            tensor -> tensor.dup(device),
            layer -> layer.to(device));
    return this;
  }

  /**
   * Casts its floating-point tensors. The old ones are closed, so make an optimizer after this.
   *
   * @return this layer
   * @throws DTypeException if the dtype is not a floating-point one
   */
  default Layer to(DType dtype) {
    if (!dtype.isFloatingPoint()) {
      throw new DTypeException("to: a layer needs a floating-point dtype, not " + dtype);
    }
    parts()
        .convert(
            tensor -> tensor.dtype().isFloatingPoint() && tensor.dtype() != dtype,
            tensor -> tensor.castTo(dtype),
            layer -> layer.to(dtype));
    return this;
  }

  /** Switches dropout and batch norm between training, in which a layer starts, and inference. */
  default void setTraining(boolean training) {
    parts().setTraining(training);
  }

  /** {@return a table of its tensors, with their shapes and totals} The text may change. */
  default String summary() {
    return Summary.of(this);
  }

  /** Closes its tensors and the layers inside it. Closing twice is fine. */
  @Override
  default void close() {
    parts().each(weight -> weight.get().close(), Layer::close);
  }
}
