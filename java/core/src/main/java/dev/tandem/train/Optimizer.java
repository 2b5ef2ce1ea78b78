package dev.tandem.train;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.grad.Gradients;
import dev.tandem.internal.Abi.OptimizerTag;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Cancellation;
import dev.tandem.internal.Elements;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.io.Offer;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.internal.trace.Action;
import dev.tandem.internal.trace.Trace;
import dev.tandem.io.Archive;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Updates parameters in place from their gradients. {@link Optimizers} makes one.
 *
 * <p>It owns its state, outside every scope, until {@link #close}. The state of a float64 parameter
 * is float64, and that of any other is float32. A bfloat16 or float16 parameter is the rounding of
 * float32 master weights, so small steps add up. If something else writes it, they follow.
 */
public final class Optimizer implements AutoCloseable {
  private static final String STEP = "step";
  private static final String STEPS = "steps";
  private static final String RATES = "rates";
  private static final String WEIGHT_DECAYS = "weight_decays";
  private static final String ONLY_STEP =
      "uses an optimizer other than by step, which later calls would not do; do that between calls";

  private final UpdateRule rule;
  private final List<Tensor> parameters;
  private final List<ParameterState> states = new ArrayList<>();
  private final Map<Elements, ParameterState> byParameter = new HashMap<>();

  /** The native op's table of settings, and its values on their way there. */
  private final Tensor table;

  private final double[] settings;

  private final Map<String, Tensor> named = new LinkedHashMap<>();
  private final List<Tensor> owned = new ArrayList<>();

  private Schedule schedule = Schedule.constant();
  private long steps;
  private boolean closed;

  Optimizer(UpdateRule rule, List<Tensor> given, double rate) {
    Ranges.notNegative("the rate", rate);
    Trace.giveUp("makes an optimizer");
    this.rule = rule;
    parameters = Parameters.checked(rule.name, given);
    int count = parameters.size();
    settings = new double[count * OptimizerTag.COLUMNS];
    // The scope frees what was made if an allocation fails.
    try (Scope scope = Scope.open()) {
      table = Zeros.onHost(DType.FLOAT64, count, OptimizerTag.COLUMNS);
      named.put(STEP, Zeros.onHost(DType.INT64));
      named.put(STEPS, Zeros.onHost(DType.INT64, count));
      named.put(RATES, Zeros.onHost(DType.FLOAT64, count));
      named.put(WEIGHT_DECAYS, Zeros.onHost(DType.FLOAT64, count));
      for (Tensor parameter : parameters) {
        ParameterState state = new ParameterState(rule, parameter, rate);
        state.named.forEach((name, view) -> named.put(states.size() + "." + name, view));
        states.add(state);
        byParameter.put(Elements.of(parameter), state);
        owned.add(state.rows);
      }
      owned.add(table);
      owned.addAll(named.values());
      owned.forEach(Tensor::detach);
    }
  }

  /**
   * Updates each parameter that has a gradient, in one pass. The others and their state stay as
   * they are, and gradients of other tensors are ignored. If it throws, it has changed nothing.
   *
   * @throws IllegalArgumentException if no gradient is of one of its parameters
   */
  public synchronized void step(Gradients gradients) {
    checkOpen("step");
    List<ParameterState> active = new ArrayList<>(states.size());
    for (ParameterState state : states) {
      if (state.parameter.isClosed()) {
        throw new ClosedException(
            "step: parameter %d is closed; after a layer is moved or cast, make a new optimizer"
                .formatted(states.indexOf(state)));
      } else if (gradients.has(state.parameter)) {
        active.add(state);
      }
    }
    if (active.isEmpty()) {
      throw new IllegalArgumentException(
          "step: none of the gradients is of a parameter of this optimizer; was the model moved,"
              + " cast or made again after the optimizer?");
    }
    Trace trace = Trace.current();
    if (trace == null) {
      table.copyFrom(settingsOf(active));
      try (Tensor rows = table.get(Index.interval(0, active.size()))) {
        update(active, rows, gradients);
      }
      advance(active, 1);
      return;
    }
    Advance advance = new Advance(active);
    Tensor rows = trace.tensor(advance);
    try (rows) {
      update(active, rows, gradients);
    } catch (RuntimeException | Error e) {
      advance.undo(rows);
      throw e;
    }
  }

  /** Counts a step of a compiled function, and gives its table of settings. */
  private final class Advance implements Action {
    private final List<ParameterState> active;

    Advance(List<ParameterState> active) {
      this.active = active;
    }

    @Override
    public Object run() {
      double[] rows = Arrays.copyOf(settingsOf(active), active.size() * OptimizerTag.COLUMNS);
      Tensor made = Bulk.tensorOf(rows, active.size(), OptimizerTag.COLUMNS);
      advance(active, 1);
      return made;
    }

    @Override
    public void undo(@Nullable Object value) {
      advance(active, -1);
    }

    @Override
    public Object lock() {
      return Optimizer.this;
    }
  }

  private double[] settingsOf(List<ParameterState> active) {
    double factor = factor();
    for (int row = 0; row < active.size(); row++) {
      ParameterState state = active.get(row);
      int at = row * OptimizerTag.COLUMNS;
      settings[at + OptimizerTag.RATE] = state.rate * factor;
      settings[at + OptimizerTag.WEIGHT_DECAY] = state.weightDecay;
      settings[at + OptimizerTag.STEP] = (double) (state.steps + 1);
    }
    return settings;
  }

  private void update(List<ParameterState> active, Tensor rows, Gradients gradients) {
    Call call = Call.of(Ops.OPTIMIZER_STEP).ints(rule.ints).floats(rule.floats).input(rows);
    Tensor[] outputs = new Tensor[2 * active.size()];
    for (int i = 0; i < active.size(); i++) {
      ParameterState state = active.get(i);
      call.input(gradients.get(state.parameter));
      outputs[2 * i] = state.parameter;
      outputs[2 * i + 1] = state.rows;
    }
    call.runWith(outputs);
  }

  private void advance(List<ParameterState> active, int by) {
    for (ParameterState state : active) {
      state.steps += by;
    }
    steps += by;
  }

  /** {@return the tensors that it updates, each once} */
  public List<Tensor> parameters() {
    return parameters;
  }

  /** {@return how many steps it has taken} */
  public synchronized long steps() {
    Trace.refuse("steps", ONLY_STEP);
    return steps;
  }

  /** {@return the rate of the first parameter's next step, with the schedule's factor} */
  public double rate() {
    return rate(parameters.get(0));
  }

  /** {@return the rate of a parameter's next step, with the schedule's factor} */
  public synchronized double rate(Tensor parameter) {
    Trace.refuse("rate", ONLY_STEP);
    return stateOf("rate", parameter).rate * factor();
  }

  /** {@return this optimizer, after setting what every rate is multiplied by at each step} */
  public synchronized Optimizer setSchedule(Schedule schedule) {
    Trace.refuse("setSchedule", ONLY_STEP);
    this.schedule = Objects.requireNonNull(schedule, "schedule");
    return this;
  }

  /** {@return this optimizer, after setting the rate of all its parameters} */
  public Optimizer setRate(double rate) {
    return setRate(rate, parameters);
  }

  /** {@return this optimizer, after setting the rate of some of its parameters} */
  public synchronized Optimizer setRate(double rate, List<Tensor> group) {
    Trace.refuse("setRate", ONLY_STEP);
    Ranges.notNegative("the rate", rate);
    statesOf("setRate", group).forEach(state -> state.rate = rate);
    return this;
  }

  /** {@return this optimizer, after setting the weight decay of some of its parameters} */
  public synchronized Optimizer setWeightDecay(double weightDecay, List<Tensor> group) {
    Trace.refuse("setWeightDecay", ONLY_STEP);
    Ranges.notNegative("the weight decay", weightDecay);
    statesOf("setWeightDecay", group).forEach(state -> state.weightDecay = weightDecay);
    return this;
  }

  /**
   * {@return all that its next steps depend on, but for its options and its schedule} The tensors
   * are its own, and are good until its next step. Do not close them.
   *
   * <p>{@code step} counts its steps. {@code steps}, {@code rates} and {@code weight_decays} have
   * an element for each parameter. The rest are a parameter's position and PyTorch's name for a
   * moment, as in {@code 0.exp_avg}, or {@code master}.
   */
  public synchronized Map<String, Tensor> state() {
    Trace.refuse("state", ONLY_STEP);
    checkOpen("state");
    Entries.get(named, STEP).assign(steps);
    Entries.get(named, STEPS).copyFrom(states.stream().mapToLong(s -> s.steps).toArray());
    Entries.get(named, RATES).copyFrom(states.stream().mapToDouble(s -> s.rate).toArray());
    Entries.get(named, WEIGHT_DECAYS)
        .copyFrom(states.stream().mapToDouble(s -> s.weightDecay).toArray());
    return Collections.unmodifiableMap(named);
  }

  /**
   * Takes the {@link #state} that a file holds, rates and weight decays included.
   *
   * @throws IllegalArgumentException naming each entry that is missing, is extra, or has another
   *     shape or dtype; nothing is loaded then
   * @throws IOException if a member cannot be read; nothing is loaded then
   */
  public void load(Archive archive) throws IOException {
    try (Cancellation.Shield shield = Cancellation.shield();
        Scope scope = Scope.open()) {
      restorer(Entries.read(archive, "the optimizer", state())).run();
    }
  }

  /** Checks the values of a {@link #state}, and gives what takes them over. */
  Runnable restorer(Map<String, Tensor> values) {
    long step = Entries.get(values, STEP).getLong();
    long[] counts = Entries.get(values, STEPS).toLongArray();
    double[] rates = Entries.get(values, RATES).toDoubleArray();
    double[] decays = Entries.get(values, WEIGHT_DECAYS).toDoubleArray();
    if (Arrays.stream(counts).anyMatch(count -> count < 0 || count > step)) {
      throw Offer.refusal("the optimizer's '" + STEPS + "' must be from 0 to its '" + STEP + "'");
    }
    for (int i = 0; i < counts.length; i++) {
      Ranges.notNegative("load: each of the optimizer's '" + RATES + "'", rates[i]);
      Ranges.notNegative("load: each of the optimizer's '" + WEIGHT_DECAYS + "'", decays[i]);
    }
    return () -> {
      synchronized (this) {
        Entries.assign(named, values);
        steps = step;
        for (int i = 0; i < counts.length; i++) {
          ParameterState state = states.get(i);
          state.steps = counts[i];
          state.rate = rates[i];
          state.weightDecay = decays[i];
        }
      }
    };
  }

  /** Frees its state. The parameters stay open, and closing twice is fine. */
  @Override
  public synchronized void close() {
    closed = true;
    owned.forEach(Tensor::close);
  }

  @Override
  public String toString() {
    return "%s(%d parameters, %d steps)".formatted(rule.name, parameters.size(), steps());
  }

  private double factor() {
    return Ranges.notNegative("the schedule's factor", schedule.factor(steps));
  }

  private List<ParameterState> statesOf(String use, Collection<Tensor> group) {
    return group.stream().map(parameter -> stateOf(use, parameter)).toList();
  }

  private ParameterState stateOf(String use, Tensor parameter) {
    ParameterState state = byParameter.get(Elements.of(parameter));
    if (state == null) {
      throw new IllegalArgumentException(
          "%s: the tensor of shape %s is not a parameter of this optimizer"
              .formatted(use, Arrays.toString(parameter.shape())));
    }
    return state;
  }

  private void checkOpen(String use) {
    if (closed) {
      throw new ClosedException(use + ": the optimizer is closed");
    }
  }
}
