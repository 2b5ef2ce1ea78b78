// Extends each axis beyond its ends. Takes RANK, I, the type S, MODE, N and UNROLL as `map.cu` does,
// and RUNS: whether a row of the input is adjacent elements, and as long as a pack.

enum Mode { Constant, Edge, Reflect, Symmetric, Wrap };

struct Axis {
  // The output's size, or on axis 0 its packs; and after how many positions the input repeats.
  Divisor count, period;
  i64 size, stride, shift;

  // The input's position for one of the output's. Only a constant border leaves it out of range.
  I source(I index) const {
    I at = index + (I)shift;
    if constexpr (MODE == Constant) return at;
    if constexpr (MODE == Edge) return clamp<I>(at, 0, size - 1);
    at = period.remainder(at);
    return MODE == Wrap || at < (I)size ? at : (I)period.size - at - (MODE == Symmetric);
  }

  bool holds(I at) const { return MODE != Constant || (at >= 0 && at < (I)size); }
};

// The innermost axis is first, and the output is dense.
struct Arguments {
  Axis axes[RANK];
  Operand x, out, border;
  i64 width, packs;
};

KERNEL {
  I first = (I)blockIdx.x * (UNROLL * BLOCK) + (I)threadIdx.x, width = p.width;
  if (first >= (I)p.packs) return;
  const Axis& inner = p.axes[0];
  S border = p.border.code == INTEGER ? (S)p.border.address : element<S>(p.border.address, 0);
  struct { I from, to, column; bool is_inside, is_whole; Pack<S, N> x; } packs[UNROLL];
  UNROLLED for (int u = 0; u < UNROLL; u++) {
    auto& pack = packs[u];
    I position = least<I>(first + u * BLOCK, p.packs - 1), row = inner.count.quotient(position);
    pack.from = 0, pack.to = row * width, pack.is_inside = true, pack.is_whole = false;
    pack.column = (position - row * (I)inner.count.size) * N - phase<S, N>(p.out.address, pack.to);
    UNROLLED for (int a = 1; a < RANK; a++) {
      const Axis& axis = p.axes[a];
      I rest = axis.count.quotient(row), at = axis.source(row - rest * (I)axis.count.size);
      if (axis.holds(at)) pack.from += at * (I)axis.stride;
      else pack.is_inside = false;
      row = rest;
    }
    // It is loaded whether or not it is right, so that the loads of all packs overlap.
    if constexpr (RUNS) {
      I at = inner.source(clamp<I>(pack.column, 0, width - 1)), safe = clamp<I>(at, 0, inner.size - N);
      I end = inner.source(least(pack.column + N, width) - 1);
      u64 address = p.x.address + (i64)(pack.from + safe) * sizeof(S);
      pack.x = shifted<S, N>(address, address, address + (N - 1) * sizeof(S));
      pack.is_whole = pack.is_inside && at == safe && end - at == N - 1;
    }
  }
  UNROLLED for (auto& pack : packs) {
    if (pack.is_whole) continue;
    UNROLLED for (int n = 0; n < N; n++) {
      I at = inner.source(clamp<I>(pack.column + n, 0, width - 1));
      pack.x.lanes[n] = border;
      if (pack.is_inside && inner.holds(at)) pack.x.lanes[n] = element<S>(p.x.address, pack.from + at * (I)inner.stride);
    }
  }
  UNROLLED for (int u = 0; u < UNROLL; u++) {
    if (first + u * BLOCK < (I)p.packs) store_within(p.out.address, packs[u].to, packs[u].column, width, packs[u].x);
  }
}
