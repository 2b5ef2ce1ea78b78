// Turns pairs of features. It takes their type S, the type W that it computes in, the ROOM for angles,
// and the N pairs of a thread. If those are several, rows are made of aligned packs.

struct Arguments {
  // The third layout is that of the positions or, if they are consecutive, what is added to the first.
  Walk<3, RANK> rows;
  Operand out, x, positions;
  i64 step, pairs, interleaved, consecutive;
  Divisor pieces;
  f64 amplitude;
  // Each pair's angle for one position, in units of 2^-64 turns.
  u64 turns[ROOM];
};

KERNEL {
  // Lanes that read different parameters would take turns.
  __shared__ u64 turns[ROOM];
  for (int i = threadIdx.x; i < p.pairs; i += BLOCK) turns[i] = p.turns[i];
  __syncthreads();
  W amplitude = p.amplitude;
  for (Team team; team.job < p.rows.length * p.pieces.size; team.next()) {
    i64 row = p.pieces.quotient(team.job), at[3];
    int first = (team.job - row * p.pieces.size) * N;
    p.rows.locate(row, at);
    u64 position = load<u64>(p.positions, p.consecutive ? 0 : at[2]) + (p.consecutive ? at[2] : 0);
    int places[2] = {p.interleaved ? 2 * first : first, p.interleaved ? 2 * first + N : first + (int)p.pairs};
    W x[2 * N], y[2 * N];
    UNROLLED for (int half = 0; half < 2; half++) {
      Pack<S, N> pack = load<S, N>(p.x.address, at[1] + places[half] * p.step);
      UNROLLED for (int i = 0; i < N; i++) x[half * N + i] = cast<W>(pack.lanes[i]);
    }
    W a[N], b[N];
    UNROLLED for (int i = 0; i < N; i++) {
      i64 phase = position * turns[first + i];
      W angle = same<W, f32> ? (W)(i32)(phase >> 32) * (W)0x1.921fb54442d18p-30 : (W)phase * (W)0x1.921fb54442d18p-62;
      W cosine = cos(angle) * amplitude, sine = sin(angle) * amplitude;
      W u = p.interleaved ? x[2 * i] : x[i], v = p.interleaved ? x[2 * i + 1] : x[N + i];
      a[i] = u * cosine - v * sine, b[i] = v * cosine + u * sine;
    }
    UNROLLED for (int i = 0; i < 2 * N; i++) y[i] = p.interleaved ? (i % 2 ? b : a)[i / 2] : (i < N ? a : b)[i % N];
    UNROLLED for (int half = 0; half < 2; half++) {
      Pack<W, N> pack;
      UNROLLED for (int i = 0; i < N; i++) pack.lanes[i] = y[half * N + i];
      store<S, N>(p.out.address, at[0] + places[half], convert<S>(pack));
    }
  }
}
