// Takes RANK, FOLD, the input's type S and the total's type A.

enum Fold { Sum, Magnitudes, Squares, Exponentials, Nonzero, Product, Greatest, Least, Largest };
enum Finish { Total, Mean, Variance, Deviation, Root, Logarithm, Shift, Position, All };

constexpr Fold folding = FOLD;
constexpr bool single = same<S, f32> || same<S, f16> || same<S, bf16>;
constexpr bool picks = folding >= Greatest, scales = folding == Product && real<A>;

struct Arguments {
  Walk<2, RANK> kept;
  Walk<1, RANK> depth;
  Operand x, out;
  u64 pivots, partials, status;
  i64 lanes, splits, chunk, merges, skips, finish;
  f64 correction;
};

// `count` is the number of terms. For an extreme it is the position, or -1. For a product of floats
// it is a power of two, so that no order of the factors overflows early.
struct State { A value; i64 count; };

State empty() { return {folding == Product, picks ? -1 : 0}; }

State scaled(A value, i64 power) {
  int more = 0;
  if (isfinite((f64)value)) value = frexp((f64)value, &more);
  return {value, power + more};
}

State term(S stored, i64 position, f64 pivot, bool skips) {
  A x = folding == Nonzero ? (A)cast<bool>(stored) : cast<A>(stored);
  if (skips && x != x) return empty();
  if (folding == Magnitudes || folding == Largest) x = x > 0 ? x : 0 - x;
  if (folding == Squares) x = (x - pivot) * (x - pivot);
  if (folding == Exponentials) x = single ? exp((f32)(x - pivot)) : exp(x - pivot);
  return scales ? scaled(x, 0) : State{x, picks ? position : 1};
}

State merge(State a, State b) {
  if (scales) return scaled(a.value * b.value, a.count + b.count);
  if (!picks) return {folding == Product ? a.value * b.value : a.value + b.value, a.count + b.count};
  if (a.count < 0 || b.count < 0) return a.count < 0 ? b : a;
  bool a_nan = a.value != a.value, b_nan = b.value != b.value;
  if (a_nan != b_nan) return a_nan ? a : b;
  if (a_nan || a.value == b.value) return a.count < b.count ? a : b;
  return (a.value < b.value) == (folding == Least) ? a : b;
}

State gather(const Arguments& p, const Team& team, i64 start, i64 offset, f64 pivot) {
  constexpr int N = 16 / sizeof(S);
  State state = empty();
  i64 end = least(start + p.chunk, p.depth.length), at[1];
  u64 first = p.x.address + (offset + start) * sizeof(S);
  if (p.depth.rank == 1 && p.depth.strides[0][0] == 1 && first % 16 == 0) {
    i64 packs = (end - start) / N;
    for (i64 i = team.lane; i < packs; i += team.lanes) {
      Pack<S, N> pack = element<Pack<S, N>>(first, i);
      for (int n = 0; n < N; n++) {
        state = merge(state, term(pack.lanes[n], start + i * N + n, pivot, p.skips));
      }
    }
    start += packs * N;
  }
  for (i64 i = start + team.lane; i < end; i += team.lanes) {
    p.depth.locate(i, at);
    state = merge(state, term(element<S>(p.x.address, offset + at[0]), i, pivot, p.skips));
  }
  return state;
}

void finish(const Arguments& p, State state, i64 at, f64 pivot) {
  f64 x = state.value, nan = infinity() - infinity(), freedom = fmax(state.count - p.correction, 0.0);
  bool only_nans = picks && p.skips && state.count < 0;
  switch (p.finish) {
    case Total:
      if (scales) x = ldexp(x, (int)-least(-least(state.count, 4096), 4096));
      else if (only_nans) x = nan;
      else return store(p.out, at, state.value);
      break;
    case Mean: x /= state.count; break;
    case Variance:
    case Deviation:
      x = p.correction != p.correction || (p.skips && freedom == 0) ? nan : x / freedom;
      if (p.finish == Deviation) x = sqrt(x);
      break;
    case Root: x = sqrt(x); break;
    case Logarithm: x = log(x) + pivot; break;
    // An infinite shift would turn an infinite result into NaN.
    case Shift: x = isfinite(x) ? x : 0; break;
    case Position:
      if (only_nans) report(p.status, 0);
      element<i64>(p.out.address, at) = state.count;
      return;
    case All: x = x == state.count;
  }
  store(p.out, at, x);
}

KERNEL {
  i64 results = p.kept.length, at[2];
  for (Team team(p.lanes); team.job < results * p.splits; team.next()) {
    i64 result = team.job % results;
    p.kept.locate(result, at);
    f64 pivot = p.pivots ? element<f64>(p.pivots, at[1]) : 0;
    State state = p.merges ? empty() : gather(p, team, team.job / results * p.chunk, at[0], pivot);
    for (i64 i = team.lane; i < p.merges; i += team.lanes) {
      state = merge(state, element<State>(p.partials, i * results + result));
    }
    state = team.fold(state, [](State a, State b) { return merge(a, b); });
    if (team.lane != 0) continue;
    if (p.splits > 1) element<State>(p.partials, team.job) = state;
    else finish(p, state, at[1], pivot);
  }
}
