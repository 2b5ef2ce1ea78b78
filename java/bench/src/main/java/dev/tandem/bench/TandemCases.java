package dev.tandem.bench;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.nn.Nn;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;

/** Tandem's side of python/cases.py, written as a user would. */
final class TandemCases {
  private TandemCases() {}

  public static Work add(Tensor a, Tensor b) {
    return () -> a.add(b);
  }

  public static Work addOwn(Tensor a, Tensor b) {
    return add(a.dup(), b.dup());
  }

  public static Work allocate() {
    return () -> Tensors.zeros(DType.FLOAT32, 1024);
  }

  public static Work view(Tensor a) {
    return () -> a.get(Index.interval(1, 3));
  }

  public static Work element(Tensor a) {
    return () -> a.getDouble(2, 3);
  }

  public static Work exp(Tensor a) {
    return a::exp;
  }

  public static Work log(Tensor a) {
    return a::log;
  }

  public static Work tanh(Tensor a) {
    return a::tanh;
  }

  public static Work transposedCopy(Tensor a) {
    Tensor transposed = a.transpose();
    return () -> transposed.dup(Order.C);
  }

  public static Work fused(Tensor a, Tensor b, Tensor c, Tensor d, Tensor e) {
    return () -> a.lazy().mul(b).add(c.lazy().mul(d)).sub(e.lazy().exp()).eval();
  }

  public static Work sum(Tensor a, int... axes) {
    return () -> a.sum(axes);
  }

  public static Work max(Tensor a, int... axes) {
    return () -> a.max(axes);
  }

  public static Work softmax(Tensor a) {
    return () -> a.softmax(-1);
  }

  public static Work layerNorm(Tensor a, Tensor weight, Tensor bias) {
    return () -> Nn.layerNorm(a, weight, bias, 1e-5);
  }

  public static Work sort(Tensor a) {
    return () -> a.sort(0);
  }

  public static Work mmul(Tensor a, Tensor b) {
    return () -> a.mmul(b);
  }

  public static Work mmulInto(Tensor a, Tensor b, Tensor out) {
    return Work.reusing(() -> a.mmul(b, out), () -> out);
  }

  public static Work conv2d(Tensor input, Tensor weight) {
    return () -> Nn.conv2d(input, weight, null, 1, 1);
  }

  public static Work adam(Tensor weights, Tensor gradient) {
    return Work.reusing(() -> AdamStep.on(weights, gradient), () -> weights);
  }

  public static Work search(Tensor corpus, Tensor queries) {
    return () -> Neighbors.search(corpus, queries, 10, Metric.DOT);
  }
}
