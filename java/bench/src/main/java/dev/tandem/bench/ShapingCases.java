package dev.tandem.bench;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;

import dev.tandem.Index;
import dev.tandem.PadMode;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.nn.Nn;
import dev.tandem.nn.ResizeMode;
import dev.tandem.random.Rng;

/** The ops of python/sweep.py whose calls take more than tensors and ints. */
final class ShapingCases {
  private static final int SIDE = 1024;
  private static final long LENGTH = SIDE * SIDE;
  private static final Rng RNG = Rng.seeded(0);

  private ShapingCases() {}

  public static Work concat(Tensor a, Tensor b) {
    return () -> Tensors.concat(1, a, b);
  }

  public static Work stack(Tensor a, Tensor b) {
    return () -> Tensors.stack(0, a, b);
  }

  public static Work tile(Tensor a) {
    return () -> a.tile(1, 2);
  }

  public static Work repeat(Tensor a) {
    return () -> a.repeat(2, 1);
  }

  public static Work roll(Tensor a) {
    return () -> a.roll(7, 1);
  }

  public static Work pad(Tensor a) {
    return () -> a.pad(new long[][] {{3, 3}}, PadMode.REFLECT);
  }

  public static Work getByMask(Tensor a, Tensor mask) {
    return () -> a.get(Index.of(mask));
  }

  public static Work putByMask(Tensor a, Tensor mask) {
    return Work.reusing(() -> a.put(Index.of(mask), 0.5), () -> a);
  }

  public static Work putRows(Tensor a, Tensor rows, Tensor values) {
    return Work.reusing(() -> a.put(Index.of(rows), values), () -> a);
  }

  public static Work addAt(Tensor a, Tensor rows, Tensor values) {
    return Work.reusing(() -> a.addAt(Index.of(rows), values), () -> a);
  }

  public static Work scatter(Tensor a, Tensor columns) {
    Tensor value = Tensors.scalar(0.5f);
    return Work.reusing(() -> a.scatteri(columns, value, 1), () -> a);
  }

  public static Work resize(Tensor a) {
    return () -> Nn.resize(a, SIDE / 2, SIDE / 2, ResizeMode.BILINEAR);
  }

  public static Work full() {
    return () -> Tensors.full(FLOAT32, 0.5, LENGTH);
  }

  public static Work arange() {
    return () -> Tensors.arange(FLOAT32, LENGTH);
  }

  public static Work linspace() {
    return () -> Tensors.linspace(FLOAT64, 0, 1, LENGTH);
  }

  public static Work eye() {
    return () -> Tensors.eye(FLOAT32, SIDE);
  }

  public static Work uniform() {
    return () -> RNG.uniform(FLOAT32, LENGTH);
  }

  public static Work normal() {
    return () -> RNG.normal(FLOAT32, LENGTH);
  }

  public static Work integers() {
    return () -> RNG.integers(0, 1000, INT64, LENGTH);
  }

  public static Work bernoulli() {
    return () -> RNG.bernoulli(0.3, LENGTH);
  }

  public static Work permutation() {
    return () -> RNG.permutation(LENGTH);
  }
}
