package dev.tandem.backend;

import dev.tandem.ClosedException;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * Runs any op of the table by name.
 *
 * <pre>{@code
 * try (OpContext context = OpContext.create()) {
 *   Tensor sum = context.setInputs(a, b).exec("add").get(0);
 * }
 * }</pre>
 *
 * <p>The context is an owner of each tensor that it is given and of its intermediate results, until
 * {@link #purge} or {@link #close}. Every tensor that it returns is a new owner. It joins no scope.
 */
public final class OpContext implements AutoCloseable {
  private final List<Tensor> inputs = new ArrayList<>();
  private final List<Tensor> outputs = new ArrayList<>();
  private final List<Tensor> intermediates = new ArrayList<>();
  private long[] ints = {};
  private double[] floats = {};
  private boolean helpers = true;
  private boolean shapeOverride;
  private ExecutionMode mode = ExecutionMode.UNDEFINED;
  private boolean closed;

  private OpContext() {}

  /** {@return an empty context} */
  public static OpContext create() {
    return new OpContext();
  }

  /** {@return the name of every op that {@link #exec} can run} */
  public static List<String> opNames() {
    return List.of(NativeOps.opNames().split(" ", -1));
  }

  /**
   * Replaces all the inputs.
   *
   * @param tensors in the op's order
   * @return this context
   */
  public synchronized OpContext setInputs(Tensor... tensors) {
    return replace(inputs, tensors);
  }

  /**
   * Sets one input.
   *
   * @param index at most the number of inputs so far
   * @param tensor the input
   * @return this context
   */
  public synchronized OpContext setInput(int index, Tensor tensor) {
    return set(inputs, index, tensor);
  }

  /**
   * Replaces all the outputs. Results without an output become new tensors.
   *
   * @param tensors where the first results go
   * @return this context
   */
  public synchronized OpContext setOutputs(Tensor... tensors) {
    return replace(outputs, tensors);
  }

  /**
   * Sets one output.
   *
   * @param index at most the number of outputs so far
   * @param tensor where that result goes
   * @return this context
   */
  public synchronized OpContext setOutput(int index, Tensor tensor) {
    return set(outputs, index, tensor);
  }

  /**
   * Sets the integer arguments, such as axes.
   *
   * @param values in the op's order
   * @return this context
   */
  public synchronized OpContext setIArguments(long... values) {
    checkOpen();
    ints = values.clone();
    return this;
  }

  /**
   * Sets the floating-point arguments.
   *
   * @param values in the op's order
   * @return this context
   */
  public synchronized OpContext setTArguments(double... values) {
    checkOpen();
    floats = values.clone();
    return this;
  }

  /**
   * Chooses between the tuned kernels, which are the default, and the plain ones.
   *
   * @param allow false takes plain loops instead of the packed GEMM and vendor code
   * @return this context
   */
  public synchronized OpContext allowHelpers(boolean allow) {
    checkOpen();
    helpers = allow;
    return this;
  }

  /**
   * Sets what ops are run for.
   *
   * @param executionMode in {@link ExecutionMode#TRAIN}, ops push intermediate results
   * @return this context
   */
  public synchronized OpContext setExecutionMode(ExecutionMode executionMode) {
    checkOpen();
    mode = Objects.requireNonNull(executionMode, "executionMode");
    return this;
  }

  /** {@return what ops are run for} */
  public synchronized ExecutionMode executionMode() {
    return mode;
  }

  /**
   * Lets the outputs' shapes stand in for those that the op would give. Each result fills its
   * output in C order, and must still have as many elements.
   *
   * @param override whether to take the outputs' shapes
   * @return this context
   */
  public synchronized OpContext shapeFunctionOverride(boolean override) {
    checkOpen();
    shapeOverride = override;
    return this;
  }

  /**
   * Runs an op on the inputs and arguments.
   *
   * @param op one of {@link #opNames}
   * @return a new owner of each result, those in the outputs included
   */
  public synchronized List<Tensor> exec(String op) {
    checkOpen();
    Call call = Call.of(Op.named(op)).ints(ints).floats(floats);
    inputs.forEach(call::input);
    call.flags(
        (helpers ? 0 : Abi.Frame.PLAIN_KERNELS)
            | (mode == ExecutionMode.TRAIN ? Abi.Frame.TRAINING : 0)
            | (shapeOverride ? Abi.Frame.ANY_OUTPUT_SHAPE : 0));
    List<Tensor> made = Arrays.asList(call.runWith(outputs.toArray(Tensor[]::new)));
    int results = made.size() - call.intermediates();
    made.subList(results, made.size()).forEach(kept -> intermediates.add(kept.detach()));
    List<Tensor> all = new ArrayList<>();
    outputs.forEach(output -> all.add(share(output)));
    all.addAll(made.subList(0, results));
    return List.copyOf(all);
  }

  /**
   * Appends an intermediate result.
   *
   * @param tensor the result
   * @return this context
   */
  public synchronized OpContext pushIntermediateResult(Tensor tensor) {
    return set(intermediates, intermediates.size(), tensor);
  }

  /**
   * Sets an intermediate result.
   *
   * @param index at most {@link #numIntermediateResults}
   * @param tensor the result
   * @return this context
   */
  public synchronized OpContext setIntermediateResult(int index, Tensor tensor) {
    return set(intermediates, index, tensor);
  }

  /** {@return how many intermediate results it holds} */
  public synchronized int numIntermediateResults() {
    checkOpen();
    return intermediates.size();
  }

  /**
   * {@return a new owner of an intermediate result}
   *
   * @param index from 0, oldest first
   */
  public synchronized Tensor intermediateResult(int index) {
    checkOpen();
    return share(intermediates.get(index));
  }

  /**
   * {@return the shape info of an intermediate result}
   *
   * @param index from 0, oldest first
   */
  public synchronized ShapeInfo intermediateResultShapeInfo(int index) {
    checkOpen();
    return ShapeInfo.of(intermediates.get(index));
  }

  /** Lets go of the inputs, outputs, arguments and intermediate results. The settings stay. */
  public void purge() {
    List<Tensor> held = new ArrayList<>();
    synchronized (this) {
      for (List<Tensor> tensors : List.of(inputs, outputs, intermediates)) {
        held.addAll(tensors);
        tensors.clear();
      }
      ints = new long[0];
      floats = new double[0];
    }
    held.forEach(Tensor::close);
  }

  /** Purges it, and refuses further use. Closing twice is fine. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    purge();
  }

  private OpContext replace(List<Tensor> list, Tensor[] tensors) {
    checkOpen();
    for (Tensor tensor : tensors) {
      Internals.owner(tensor).checkOpen("OpContext");
    }
    list.forEach(Tensor::close);
    list.clear();
    for (Tensor tensor : tensors) {
      set(list, list.size(), tensor);
    }
    return this;
  }

  private OpContext set(List<Tensor> list, int index, Tensor tensor) {
    checkOpen();
    Objects.checkIndex(index, list.size() + 1);
    Tensor own = share(tensor).detach();
    if (index == list.size()) {
      list.add(own);
    } else {
      list.set(index, own).close();
    }
    return this;
  }

  private static Tensor share(Tensor tensor) {
    return tensor.to(tensor.device());
  }

  private void checkOpen() {
    if (closed) {
      throw new ClosedException("the op context is closed");
    }
  }
}
