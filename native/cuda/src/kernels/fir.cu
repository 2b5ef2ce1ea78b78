// Upsamples, filters and downsamples. Takes the type T of the sums, and RUN, which is odd.
//
// A thread or a warp sums one result. Where both rates are 1, a block takes a tile of them.

struct Arguments {
  // Where each signal and its taps start.
  Walk<2, RANK> lines;
  Operand signal, taps, out;
  i64 length, step, tap_count, tap_step, count, down, start, lanes;
  Divisor up, pieces;
};

constexpr int TILE = RUN * BLOCK, TAPS = 36 * RUN;

template <class N> N mul_add(N a, N b, N c) {
  if constexpr (real<N>) return fma(a, b, c);
  else return a * b + c;
}

// Every `lanes`th term of a result. It multiplies by no padding, which would spread an infinity.
inline T terms(const Arguments& p, const i64 (&at)[2], i64 result, int lane, int lanes) {
  i64 position = p.start + result * p.down, beyond = position - p.tap_count;
  if (position < 0) return 0;
  i64 first = (beyond < 0 ? 0 : p.up.quotient(beyond) + 1) + lane;
  i64 last = least(p.up.quotient(position), p.length - 1);
  T sum = 0;
  for (i64 j = first; j <= last; j += lanes) {
    T tap = element<T>(p.taps.address, at[1] + (position - j * p.up.size) * p.tap_step);
    sum = mul_add(tap, element<T>(p.signal.address, at[0] + j * p.step), sum);
  }
  return sum;
}

// A tile whose results need every tap. Each thread slides a run of samples through its registers.
inline void slide(const Arguments& p, const i64 (&at)[2], i64 first, i64 out) {
  __shared__ T samples[TILE + TAPS], taps[TAPS];
  T sums[RUN] = {};
  // The taps go from the last to the first, and the samples forward.
  for (i64 left = p.tap_count; left > 0; left -= TAPS) {
    int count = least(left, (i64)TAPS);
    i64 from = at[0] + (p.start + first - left + 1) * p.step;
    for (int i = threadIdx.x; i < TILE + count - 1; i += BLOCK) samples[i] = element<T>(p.signal.address, from + i * p.step);
    for (int k = threadIdx.x; k < count; k += BLOCK) taps[k] = element<T>(p.taps.address, at[1] + (left - 1 - k) * p.tap_step);
    __syncthreads();
    const T* own = samples + threadIdx.x * RUN;
    T window[RUN];
    UNROLLED for (int i = 0; i < RUN - 1; i++) window[i] = own[i];
    for (int k = 0; k < count; k += RUN) {
      UNROLLED for (int turn = 0; turn < RUN; turn++) {
        if (k + turn >= count) break;
        window[(turn + RUN - 1) % RUN] = own[k + turn + RUN - 1];
        T tap = taps[k + turn];
        UNROLLED for (int i = 0; i < RUN; i++) sums[i] = mul_add(tap, window[(turn + i) % RUN], sums[i]);
      }
    }
    __syncthreads();
  }
  UNROLLED for (int i = 0; i < RUN; i++) samples[threadIdx.x * RUN + i] = sums[i];
  __syncthreads();
  ROLLED for (int i = threadIdx.x; i < TILE; i += BLOCK) store(p.out, out + i, samples[i]);
  __syncthreads();
}

KERNEL {
  for (Team team(p.lanes); team.job < p.lines.length * p.pieces.size; team.next()) {
    i64 line = p.pieces.quotient(team.job), piece = team.job - line * p.pieces.size, at[2];
    p.lines.locate(line, at);
    if (team.lanes != BLOCK) {
      T sum = team.fold(terms(p, at, piece, team.lane, team.lanes), [](T a, T b) { return a + b; });
      if (team.lane == 0) store(p.out, team.job, sum);
      continue;
    }
    i64 first = piece * TILE, end = least(first + TILE, p.count), out = line * p.count;
    if (end == first + TILE && p.start + first + 1 >= p.tap_count && p.start + end <= p.length) {
      slide(p, at, first, out + first);
    } else {
      for (i64 i = first + team.lane; i < end; i += BLOCK) store(p.out, out + i, terms(p, at, i, 0, 1));
    }
  }
}
