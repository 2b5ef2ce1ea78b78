// Takes ITEMS. Replaces float64 terms that are not negative by their running sums, with the bits that
// adding them one by one gives. One block does it all. ITEMS divides `length`.
//
// While a sum keeps its exponent, what some terms add to its bits depends only on whether those are
// even or odd, and such growths can be combined in any grouping. A round ends at the thread in whose
// terms the exponent changes.

struct Arguments {
  Operand terms;
  i64 length;
};

constexpr u64 BINADE = 1ull << 52;

struct Growth {
  u64 of_even, of_odd;

  u64 of(u64 sum) const { return sum & 1 ? of_odd : of_even; }
  Growth then(Growth next) const { return {of_even + next.of(of_even), of_odd + next.of(of_odd + 1)}; }
};

KERNEL {
  __shared__ Growth warps[BLOCK / WARP];
  __shared__ u64 carried;
  int t = threadIdx.x, lane = t % WARP;
  u64 carry = 0;
  for (i64 done = 0; done < p.length;) {
    i64 own = done + t * ITEMS;
    Pack<f64, 2> x[ITEMS / 2] = {};
    UNROLLED for (int j = 0; j < ITEMS; j += 2) {
      if (own < p.length) x[j / 2] = load<f64, 2>(p.terms.address, own + j);
    }
    u64 base = carry & -BINADE;
    auto growth_from = [&](u64 start) {
      f64 sum = bits<f64>(start);
      UNROLLED for (int j = 0; j < ITEMS; j++) sum += x[j / 2].lanes[j % 2];
      return least(bits<u64>(sum) - start, BINADE);
    };
    Growth growth{growth_from(base), growth_from(base + 1)};
    UNROLLED for (int gap = 1; gap < WARP; gap *= 2) {
      Growth earlier = shuffle(growth, lane - gap);
      if (lane >= gap) growth = earlier.then(growth);
    }
    if (lane == WARP - 1) warps[t / WARP] = growth;
    growth = shuffle(growth, lane - 1);
    __syncthreads();
    u64 start = carry;
    for (int warp = 0; warp < t / WARP; warp++) start += warps[warp].of(start);
    if (lane) start += growth.of(start);

    bool is_right = start - base < BINADE;
    f64 sum = bits<f64>(start);
    UNROLLED for (int j = 0; j < ITEMS; j++) x[j / 2].lanes[j % 2] = sum += x[j / 2].lanes[j % 2];
    UNROLLED for (int j = 0; j < ITEMS; j += 2) {
      if (is_right && own < p.length) store(p.terms.address, own + j, x[j / 2]);
    }
    int right = __syncthreads_count(is_right);
    if (t == right - 1) carried = bits<u64>(sum);
    __syncthreads();
    carry = carried, done += right * ITEMS;
  }
}
