// Applies the weights of `taps.cu` DOWN the columns or else along the rows, or with BACKWARD their
// transpose, as a gather so that no sum needs an atomic. See `planes.cu`.

struct Arguments {
  Frame frame;
  Operand spans, weights;
  // The resized size.
  i64 to;
};

KERNEL {
  Pixel pixel(p.frame);
  if (!pixel.wanted) return;
  Planes<> planes(p.frame.x, p.frame, pixel);
  I own = DOWN ? pixel.y : pixel.x, to = p.to;
  auto span_of = [&](I row) { return load<i64, 2>(p.spans.address, 2 * (i64)row); };
  Pack<i64, 2> span = span_of(BACKWARD ? to + own : own);
  Values<T> sum;
  UNROLLED for (int c = 0; c < PLANES; c++) sum.of[c] = Weights<T>::START;
  ROLLED for (I other = span.lanes[0]; other < (I)span.lanes[1]; other++) {
    Values<T> values = DOWN ? planes(other, pixel.x) : planes(pixel.y, other);
    I resized = BACKWARD ? other : own, source = BACKWARD ? own : other;
    Pack<i64, 2> taps = BACKWARD ? span_of(other) : span;
    bool counts = !BACKWARD || (source >= (I)taps.lanes[0] && source < (I)taps.lanes[1]);
    T weight = element<T>(p.weights.address, (counts ? source - (I)taps.lanes[0] : 0) * to + resized);
    UNROLLED for (int c = 0; c < PLANES; c++) sum.of[c] = Weights<T>::add(sum.of[c], counts ? values.of[c] : 0, weight);
  }
  UNROLLED for (int c = 0; c < PLANES; c++) sum.of[c] = Weights<T>::finish(sum.of[c]);
  pixel.put(p.frame, sum);
}
