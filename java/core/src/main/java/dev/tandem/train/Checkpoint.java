package dev.tandem.train;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Cancellation;
import dev.tandem.io.FormatException;
import dev.tandem.io.Safetensors;
import dev.tandem.nn.Layer;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Names what a training run is made of, to save all of it in one safetensors file and to load it
 * back in place. A run that is resumed so has the same bits as one that never stopped. Immutable.
 *
 * <pre>{@code
 * Checkpoint checkpoint = Checkpoint.of(model).with(adam).with(rng).with(batches);
 * if (Files.exists(path)) {
 *   checkpoint.load(path);
 * }
 * for (Batch batch : batches) {
 *   // One step, and then:
 *   checkpoint.save(path);
 * }
 * }</pre>
 *
 * <p>Entries are named for their part: {@code model.}, {@code optimizer.}, {@code rng.} and {@code
 * batches.}, and {@code optimizer2.} for a second optimizer.
 */
public final class Checkpoint {
  private static final String VERSION_KEY = "tandem.checkpoint";
  private static final String VERSION = "1";

  /** Its {@code restorer} checks the values that were read, and gives what takes them over. */
  private record Part(
      String kind,
      String prefix,
      Supplier<Map<String, Tensor>> state,
      Function<Map<String, Tensor>, Runnable> restorer) {}

  private static final Checkpoint EMPTY = new Checkpoint(List.of());

  private final List<Part> parts;

  private Checkpoint(List<Part> parts) {
    this.parts = parts;
  }

  /** {@return a checkpoint of a model's {@linkplain Layer#state state}} */
  public static Checkpoint of(Layer model) {
    return EMPTY.with(model);
  }

  /** {@return a checkpoint of a model that is a map of tensors} They stay the caller's. */
  public static Checkpoint of(Map<String, Tensor> model) {
    return EMPTY.with(model);
  }

  /** {@return this checkpoint with another model} */
  public Checkpoint with(Layer model) {
    return with("model", model::state, values -> () -> model.load(values));
  }

  /** {@return this checkpoint with further tensors, as another model} */
  public Checkpoint with(Map<String, Tensor> model) {
    Map<String, Tensor> state = new LinkedHashMap<>(model);
    if (state.containsKey(null) || state.containsValue(null)) {
      throw new NullPointerException("a name or a tensor of the checkpoint is null");
    }
    return with("model", () -> state, values -> () -> Entries.assign(state, values));
  }

  /** {@return this checkpoint with an optimizer's {@linkplain Optimizer#state state}} */
  public Checkpoint with(Optimizer optimizer) {
    return with("optimizer", optimizer::state, optimizer::restorer);
  }

  /** {@return this checkpoint with a generator, such as the one that dropout draws from} */
  public Checkpoint with(Rng rng) {
    Objects.requireNonNull(rng, "rng");
    return with(
        "rng",
        () -> {
          Map<String, Tensor> state = new LinkedHashMap<>();
          state.put("seed", Tensors.scalar(rng.seed()));
          state.put("draws", Tensors.scalar(rng.draws()));
          return state;
        },
        values -> {
          long seed = Entries.get(values, "seed").getLong();
          long draws = Entries.get(values, "draws").getLong();
          return () -> rng.restore(seed, draws);
        });
  }

  /**
   * {@return this checkpoint with the order of some batches, and the place after the last given}
   */
  public Checkpoint with(Batches batches) {
    return with("batches", batches::state, batches::restorer);
  }

  private Checkpoint with(
      String kind,
      Supplier<Map<String, Tensor>> state,
      Function<Map<String, Tensor>, Runnable> restorer) {
    long earlier = parts.stream().filter(part -> part.kind.equals(kind)).count();
    List<Part> more = new ArrayList<>(parts);
    more.add(new Part(kind, kind + (earlier == 0 ? "" : earlier + 1) + ".", state, restorer));
    return new Checkpoint(more);
  }

  /** Saves every part as it is now. If that fails or is cut short, an older file stays whole. */
  public void save(Path path) throws IOException {
    try (Cancellation.Shield shield = Cancellation.shield();
        Scope scope = Scope.open()) {
      Safetensors.write(state(), Map.of(VERSION_KEY, VERSION), path);
    }
  }

  /**
   * Overwrites every part with what a file holds. The whole file is read and checked first.
   *
   * @throws IllegalArgumentException naming each entry that is missing, is extra, or has another
   *     shape or dtype, or if the batches are of other sizes; nothing is loaded then
   * @throws FormatException if the file is damaged, is no checkpoint, or has a later format
   */
  public void load(Path path) throws IOException {
    try (Cancellation.Shield shield = Cancellation.shield();
        Scope scope = Scope.open();
        Safetensors file = Safetensors.open(path)) {
      String version = file.metadata().get(VERSION_KEY);
      if (version == null) {
        throw new FormatException(path + " is not a checkpoint: it has no " + VERSION_KEY);
      } else if (!version.equals(VERSION)) {
        throw new FormatException(
            "%s is a checkpoint of format %s, and this Tandem reads format %s"
                .formatted(path, version, VERSION));
      }
      Map<String, Tensor> values = Entries.read(file, "the run", state());
      List<Runnable> restorers = new ArrayList<>();
      for (Part part : parts) {
        Map<String, Tensor> own = new LinkedHashMap<>();
        values.forEach(
            (name, value) -> {
              if (name.startsWith(part.prefix)) {
                own.put(name.substring(part.prefix.length()), value);
              }
            });
        restorers.add(part.restorer.apply(own));
      }
      restorers.forEach(Runnable::run);
    }
  }

  private Map<String, Tensor> state() {
    Map<String, Tensor> all = new LinkedHashMap<>();
    for (Part part : parts) {
      part.state.get().forEach((name, tensor) -> all.put(part.prefix + name, tensor));
    }
    return all;
  }
}
