// Takes the type I of positions. Looks each value up in a dense ascending vector of T.

enum Question { Left, Right, Found };

struct Arguments {
  Vector values;
  Operand sorted, out;
  // If `wraps`, values were cast between int64 and uint64, and the answer for one that changed is `wrapped`.
  i64 length, question, wraps, wrapped;
};

KERNEL {
  constexpr int SEARCHES = ITEMS > 1 ? 4 : 1;
  auto sorted = [&](I i) { return element<T>(p.sorted.address, i); };
  i64 start = (i64)blockIdx.x * BLOCK * SEARCHES + threadIdx.x;
  T x[SEARCHES] = {};
  I first[SEARCHES] = {}, length = p.length;
  UNROLLED for (int j = 0; j < SEARCHES; j++) {
    if (start + j * BLOCK < p.values.length) x[j] = p.values[start + j * BLOCK];
  }
  // NaN is last.
  bool is_right = p.question == Right;
  auto is_before = [&](T e, T x) { return is_right ? e <= x || x != x : e == e && !(e >= x); };
  // The searches advance together, so that their loads overlap.
  for (; length > 1; length -= length / 2) {
    T tried[SEARCHES];
    UNROLLED for (int j = 0; j < SEARCHES; j++) tried[j] = sorted(first[j] + length / 2 - 1);
    UNROLLED for (int j = 0; j < SEARCHES; j++) first[j] += is_before(tried[j], x[j]) ? length / 2 : 0;
  }
  UNROLLED for (int j = 0; j < SEARCHES; j++) {
    i64 at = start + j * BLOCK;
    if (at >= p.values.length) break;
    T last = length ? sorted(first[j]) : 0;
    i64 answer = p.question == Found ? length && last == x[j] : first[j] + (length && is_before(last, x[j]));
    if (!real<T> && p.wraps && (i64)x[j] < 0) answer = p.wrapped;
    if (p.question == Found) element<u8>(p.out.address, at) = answer;
    else element<i64>(p.out.address, at) = answer;
  }
}
