package dev.tandem.train;

import dev.tandem.DType;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.io.Offer;
import dev.tandem.internal.trace.Trace;
import dev.tandem.random.Rng;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.OptionalLong;

/**
 * The rows of some tensors, along their first axis, in batches. A tensor may be a mapped file, of
 * which only a batch's rows are read. The tensors stay the caller's, and must stay open.
 *
 * <pre>{@code
 * for (Batch batch : Batches.of(64, images, labels).shuffled(rng).epochs(10)) {
 *   try (Scope scope = Scope.open()) {
 *     train(batch.get(0), batch.get(1));
 *   }
 * }
 * }</pre>
 *
 * <p>Each loop over it is one new epoch, unless {@link #epochs} is set. It remembers how far its
 * latest loop has come, which a {@link Checkpoint} saves. The first loop after a checkpoint is
 * loaded goes on from there.
 */
public final class Batches implements Iterable<Batch> {
  private static final String POSITION = "position";
  private static final String SEED = "seed";

  private final List<Tensor> tensors;
  private final long rows;
  private final long size;
  private final boolean dropsLast;
  private final OptionalLong epochs;
  private OptionalLong seed;

  /** The next batch, counted over all epochs. */
  private long position;

  private boolean resumes;

  private Batches(
      List<Tensor> tensors, long size, boolean dropsLast, OptionalLong epochs, OptionalLong seed) {
    this.tensors = tensors;
    this.rows = tensors.get(0).size(0);
    this.size = size;
    this.dropsLast = dropsLast;
    this.epochs = epochs;
    this.seed = seed;
  }

  /**
   * {@return the rows in their own order} The last batch has those that are left.
   *
   * @param size the rows in a batch
   * @param tensors one or more, with as many rows each
   */
  public static Batches of(long size, Tensor... tensors) {
    Ranges.atLeastOne("the size of a batch", size);
    Ranges.atLeastOne("the number of tensors", tensors.length);
    for (int i = 0; i < tensors.length; i++) {
      if (tensors[i].rank() == 0) {
        throw new ShapeException("Batches.of: tensor " + i + " has rank 0, and so no rows");
      } else if (tensors[i].size(0) != tensors[0].size(0)) {
        throw new ShapeException(
            "Batches.of: tensor %d has %d rows, but the first has %d"
                .formatted(i, tensors[i].size(0), tensors[0].size(0)));
      }
    }
    Bulk.arrayLength(Math.min(size, tensors[0].size(0)));
    return new Batches(List.of(tensors), size, false, OptionalLong.empty(), OptionalLong.empty());
  }

  /**
   * {@return new batches like these, in another random order each epoch}
   *
   * @param rng is drawn from once, now
   */
  public Batches shuffled(Rng rng) {
    try (Tensor drawn = rng.integers(Long.MIN_VALUE, Long.MAX_VALUE, DType.INT64)) {
      return new Batches(tensors, size, dropsLast, epochs, OptionalLong.of(drawn.getLong()));
    }
  }

  /** {@return new batches like these, without an epoch's last one if that is not full} */
  public synchronized Batches dropLast() {
    return new Batches(tensors, size, true, epochs, seed);
  }

  /** {@return new batches like these, over which each loop runs the first {@code count} epochs} */
  public synchronized Batches epochs(long count) {
    Ranges.atLeastOne("the number of epochs", count);
    return new Batches(tensors, size, dropsLast, OptionalLong.of(count), seed);
  }

  /** {@return the number of batches in one epoch} */
  public long perEpoch() {
    return rows / size + (dropsLast || rows % size == 0 ? 0 : 1);
  }

  /** {@return the epoch of the batch after the last one given, from 0} */
  public synchronized long epoch() {
    return position / Math.max(1, perEpoch());
  }

  @Override
  public synchronized Iterator<Batch> iterator() {
    long perEpoch = perEpoch();
    if (!resumes) {
      long begun = epoch() + (position > epoch() * perEpoch ? 1 : 0);
      position = epochs.isPresent() ? 0 : begun * perEpoch;
    }
    resumes = false;
    long lastEpoch = epochs.isPresent() ? epochs.getAsLong() - 1 : epoch();
    return new Iterator<>() {
      private long next = position;

      @Override
      public boolean hasNext() {
        return perEpoch > 0 && next / perEpoch <= lastEpoch;
      }

      @Override
      public Batch next() {
        if (!hasNext()) {
          throw new NoSuchElementException("there are no more batches");
        }
        return give(next++);
      }
    };
  }

  private synchronized Batch give(long at) {
    Trace.refuse("next", "takes a batch, which later calls would not do; pass its tensors in");
    long epoch = at / perEpoch();
    long index = at % perEpoch();
    long first = index * size;
    long[] numbers = new long[(int) Math.min(size, rows - first)];
    if (seed.isPresent()) {
      Shuffle shuffle = new Shuffle(rows, seed.getAsLong(), epoch);
      Arrays.setAll(numbers, i -> shuffle.at(first + i));
    } else {
      Arrays.setAll(numbers, i -> first + i);
    }
    position = at + 1;
    return new Batch(tensors, numbers, epoch, index);
  }

  /** What a position means nothing without. */
  private Map<String, Long> sizes() {
    Map<String, Long> sizes = new LinkedHashMap<>();
    sizes.put("rows", rows);
    sizes.put("size", size);
    sizes.put("per_epoch", perEpoch());
    return sizes;
  }

  /** New tensors, in the current scope. */
  synchronized Map<String, Tensor> state() {
    Map<String, Tensor> state = new LinkedHashMap<>();
    sizes().forEach((name, value) -> state.put(name, Tensors.scalar((long) value)));
    state.put(POSITION, Tensors.scalar(position));
    seed.ifPresent(value -> state.put(SEED, Tensors.scalar(value)));
    return state;
  }

  /** Checks the values of a {@link #state}, and gives what takes them over. */
  Runnable restorer(Map<String, Tensor> values) {
    sizes()
        .forEach(
            (name, own) -> {
              long saved = Entries.get(values, name).getLong();
              if (saved != own) {
                throw Offer.refusal(
                    "the batches' '%s' was %d, and is now %d".formatted(name, saved, own));
              }
            });
    long saved = Entries.get(values, POSITION).getLong();
    if (saved < 0) {
      throw Offer.refusal("the batches' '" + POSITION + "' is negative");
    }
    Tensor drawn = values.get(SEED);
    OptionalLong savedSeed =
        drawn == null ? OptionalLong.empty() : OptionalLong.of(drawn.getLong());
    return () -> {
      synchronized (this) {
        position = saved;
        seed = savedSeed;
        resumes = true;
      }
    };
  }

  @Override
  public String toString() {
    return "Batches(%d rows in %d batches of %d)".formatted(rows, perEpoch(), size);
  }
}
