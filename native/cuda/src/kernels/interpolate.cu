// Takes the type I of positions. The places and values of the points are dense vectors of double.

struct Arguments {
  Vector xs;
  Operand places, values, out;
  i64 length, has_ends;
  double left, right;
};

KERNEL {
  i64 at = (i64)blockIdx.x * BLOCK + threadIdx.x;
  if (at >= p.xs.length) return;
  auto place = [&](I i) { return element<double>(p.places.address, i); };
  auto value = [&](I i) { return element<double>(p.values.address, i); };
  double x = p.xs[at], result;
  I count = count_while<I>(p.length, [&](I i) { return place(i) <= x; }), start = count - 1;
  if (x != x) {
    result = x;
  } else if (count == 0) {
    result = p.has_ends ? p.left : value(0);
  } else if (x == place(start)) {
    result = value(start);
  } else if (count == p.length) {
    result = p.has_ends ? p.right : value(start);
  } else {
    double from = value(start), to = value(count), slope = (to - from) / (place(count) - place(start));
    result = slope * (x - place(start)) + from;
    // The line may still have a value as seen from its other end.
    if (result != result) result = slope * (x - place(count)) + to;
    if (result != result && from == to) result = from;
  }
  element<double>(p.out.address, at) = result;
}
