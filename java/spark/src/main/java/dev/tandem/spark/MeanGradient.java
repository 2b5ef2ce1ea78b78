package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.internal.Elements;
import dev.tandem.internal.ops.Precision;
import dev.tandem.nn.Layer;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function0;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.api.java.function.Function3;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * The mean loss of all rows and its gradients. A summary is the loss and then each gradient, as
 * that block's share of the whole, in float32 or wider.
 */
final class MeanGradient implements Aggregation {
  private static final long serialVersionUID = 1;

  /** A task's parameters, each once, and the loss of a block and its ids. */
  record Replica(List<Tensor> parameters, Function2<Tensor, Tensor, Tensor> loss) {}

  /** Makes a replica of what was broadcast, to last until the task ends. */
  interface Replicator extends Serializable {
    Replica of(List<Tensor> state) throws Exception;
  }

  private final BroadcastTensors state;
  private final Replicator replicator;
  private final long rows;

  /** Each task has an aggregation of its own. */
  private transient @Nullable Replica replica;

  MeanGradient(BroadcastTensors state, Replicator replicator, long rows) {
    this.state = state;
    this.replicator = replicator;
    this.rows = rows;
  }

  static Replicator ofTensors(
      List<Tensor> parameters, Function3<List<Tensor>, Tensor, Tensor, Tensor> loss) {
    List<Elements> keys = parameters.stream().map(Elements::of).toList();
    // A tied parameter must be one tensor in the task too.
    int[] firsts = keys.stream().mapToInt(keys::indexOf).toArray();
    return state -> {
      List<Tensor> own = Arrays.stream(firsts).mapToObj(state::get).map(Tensor::keep).toList();
      return new Replica(distinct(own), (block, ids) -> loss.call(own, block, ids));
    };
  }

  static Replicator ofLayer(
      List<String> names, Function0<Layer> blank, Function3<Layer, Tensor, Tensor, Tensor> loss) {
    return state -> {
      Layer model = Objects.requireNonNull(blank.call(), "gradients: the blank model is null");
      TaskContext.get().addTaskCompletionListener((TaskCompletionListener) ended -> model.close());
      Map<String, Tensor> values = new LinkedHashMap<>();
      names.forEach(name -> values.put(name, state.get(values.size())));
      model.to(TandemTask.current().device()).load(values);
      if (!List.copyOf(model.state().keySet()).equals(names)) {
        throw new IllegalArgumentException(
            "gradients: the blank model's state is in another order");
      }
      return new Replica(
          distinct(model.parameters()), (block, ids) -> loss.call(model, block, ids));
    };
  }

  /** Each once, in order. */
  static List<Tensor> distinct(List<Tensor> parameters) {
    Map<Elements, Tensor> distinct = new LinkedHashMap<>();
    for (Tensor parameter : parameters) {
      if (!parameter.dtype().isFloatingPoint()) {
        throw new DTypeException("gradients: a parameter is " + parameter.dtype().numpyName());
      }
      distinct.putIfAbsent(Elements.of(parameter), parameter);
    }
    return List.copyOf(distinct.values());
  }

  static double bytes(List<Tensor> parameters) {
    return parameters.stream().mapToDouble(p -> (double) p.length() * wide(p).byteSize()).sum();
  }

  @Override
  public List<Tensor> summarize(Block block) throws Exception {
    Replica own = replica == null ? replicator.of(state.values()) : replica;
    replica = own;
    Tensor values = block.load();
    long[] numbers = new long[Math.toIntExact(block.rows)];
    Arrays.setAll(numbers, block::id);
    Tensor ids = Tensors.of(numbers).to(values.device());
    Gradients gradients =
        Grad.of(
            own.parameters,
            () -> {
              try {
                return own.loss.call(values, ids);
              } catch (Exception failure) {
                throw TandemTask.unchecked(failure);
              }
            });
    List<Tensor> summary = new ArrayList<>(List.of(gradients.value().dup().reshape()));
    own.parameters.forEach(parameter -> summary.add(gradients.get(parameter)));
    double share = (double) block.rows / (double) rows;
    summary.replaceAll(part -> Precision.as(part, wide(part)).muli(share));
    return summary;
  }

  @Override
  public List<Tensor> merge(List<Tensor> earlier, List<Tensor> later) {
    for (int i = 0; i < earlier.size(); i++) {
      earlier.get(i).addi(later.get(i));
    }
    return earlier;
  }

  /** The summary of all rows as gradients of the driver's parameters, in the current scope. */
  static Gradients result(List<Tensor> parameters, List<Tensor> summary) {
    if (summary.size() != 1 + parameters.size()) {
      throw new IllegalArgumentException(
          "gradients: the model has %d parameters, but the blank one has %d"
              .formatted(parameters.size(), summary.size() - 1));
    }
    List<Tensor> gradients = new ArrayList<>();
    for (Tensor parameter : parameters) {
      Tensor sum = summary.get(1 + gradients.size());
      Tensor gradient = sum.dtype() == parameter.dtype() ? sum : sum.castTo(parameter.dtype());
      gradients.add(gradient.to(parameter.device()));
    }
    return Gradients.of(parameters, gradients, summary.get(0));
  }

  private static DType wide(Tensor tensor) {
    return Precision.widened(tensor.dtype());
  }
}
