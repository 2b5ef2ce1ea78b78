// Extends each axis beyond its ends, or keeps a triangle of each matrix.
// Takes RANK, I, the type S, MODE, N and UNROLL as `map.cu` does, and RUNS: whether a row of the
// input is adjacent elements, and as long as a pack.

// The first three leave some of the output to the border's value.
enum Mode { Lower, Upper, Constant, Edge, Reflect, Symmetric, Wrap };

struct Axis {
  // The output's size, or on axis 0 its packs; and after how many positions the input repeats.
  Divisor count, period;
  i64 size, stride, shift;

  // The input's position for one of the output's. Only a constant border leaves it out of range.
  I source(I index) const {
    I at = index + (I)shift;
    if constexpr (MODE <= Constant) return at;
    if constexpr (MODE == Edge) return clamp<I>(at, 0, size - 1);
    at = period.remainder(at);
    return MODE == Wrap || at < (I)size ? at : (I)period.size - at - (MODE == Symmetric);
  }
};

template <class T> bool holds(T at, T first, T end) { return MODE > Constant || (at >= first && at < end); }

// The innermost axis is first, and the output is dense.
struct Arguments {
  Axis axes[RANK];
  Operand x, out, border;
  i64 width, packs, diagonal;
};

KERNEL {
  I first = (I)blockIdx.x * (UNROLL * BLOCK) + (I)threadIdx.x, width = p.width;
  if (first >= (I)p.packs) return;
  const Axis& inner = p.axes[0];
  S border = p.border.code == INTEGER ? (S)p.border.address : element<S>(p.border.address, 0);
  // Of the input's row, the positions from `first` and before `end` are kept.
  struct { I from, to, column, first, end; bool is_whole; Pack<S, N> x; } packs[UNROLL];
  UNROLLED for (int u = 0; u < UNROLL; u++) {
    auto& pack = packs[u];
    I position = least<I>(first + u * BLOCK, p.packs - 1), row = inner.count.quotient(position);
    pack.from = 0, pack.to = row * width, pack.first = 0, pack.end = inner.size, pack.is_whole = false;
    pack.column = (position - row * (I)inner.count.size) * N - phase<S, N>(p.out.address, pack.to);
    UNROLLED for (int a = 1; a < RANK; a++) {
      const Axis& axis = p.axes[a];
      I rest = axis.count.quotient(row), at = axis.source(row - rest * (I)axis.count.size);
      if (holds<I>(at, 0, axis.size)) pack.from += at * (I)axis.stride;
      else pack.end = 0;
      if (a == 1 && MODE == Lower) pack.end = least<I>(at + p.diagonal + 1, pack.end);
      if (a == 1 && MODE == Upper) pack.first = at + p.diagonal;
      row = rest;
    }
    // Something is always loaded, so that the loads of all packs overlap.
    if constexpr (RUNS) {
      I at = inner.source(clamp<I>(pack.column, 0, width - 1)), last = inner.source(least(pack.column + N, width) - 1);
      pack.is_whole = last - at == N - 1 && holds(at, pack.first, pack.end) && holds(last, pack.first, pack.end);
      u64 address = p.x.address + (pack.is_whole ? (i64)(pack.from + at) * sizeof(S) : 0);
      pack.x = shifted<S, N>(address, address, address + (N - 1) * sizeof(S));
    }
  }
  UNROLLED for (auto& pack : packs) {
    if (pack.is_whole) continue;
    UNROLLED for (int n = 0; n < N; n++) {
      I at = inner.source(clamp<I>(pack.column + n, 0, width - 1));
      pack.x.lanes[n] = border;
      if (holds(at, pack.first, pack.end)) pack.x.lanes[n] = element<S>(p.x.address, pack.from + at * (I)inner.stride);
    }
  }
  UNROLLED for (int u = 0; u < UNROLL; u++) {
    if (first + u * BLOCK < (I)p.packs) store_within(p.out.address, packs[u].to, packs[u].column, width, packs[u].x);
  }
}
