// Attention of a few queries, which bandwidth bounds. It takes D, a bound on the features of a key and
// of a value, and R, the queries of a block. A team of lanes spans a key, and takes U at a time.

constexpr int V = 16 / sizeof(Cached), LANES = D / V < WARP ? D / V : WARP, TEAMS = BLOCK / LANES;
constexpr int PIECES = D / V / LANES, OWN = PIECES * V, U = PIECES > 2 ? 1 : 4 / PIECES;

KERNEL {
  Share share(p, R);
  int team = threadIdx.x / LANES, column = threadIdx.x % LANES * V;
  typedef Pack<Cached, V> Piece;
  auto read = [&](Piece (&to)[PIECES], u64 head, const Matrix& from, int row, int columns) {
    UNROLLED for (int i = 0; i < PIECES; i++) {
      int at = column + i * LANES * V;
      to[i] = bits<Piece>(at < columns ? memory<Four>(head + (row * from.row_step + at) * sizeof(Cached)) : Four{});
    }
  };
  W query[R][OWN], sums[R][OWN] = {}, total[R] = {}, peak[R];
  UNROLLED for (int r = 0; r < R; r++) {
    constexpr int RUN = 16 / sizeof(T);
    i64 start = least<int>(share.first + r, p.queries - 1) * p.query.row_step;
    UNROLLED for (int i = 0; i < OWN; i += RUN) {
      int at = column + i / V * LANES * V + i % V;
      auto run = bits<Pack<T, RUN>>(at < p.depth ? memory<Four>(share.query + (start + at) * sizeof(T)) : Four{});
      UNROLLED for (int j = 0; j < RUN; j++) query[r][i + j] = cast<W>(run.lanes[j]);
    }
    peak[r] = -INFINITE;
  }
  for (int first = share.start + team; first - team < share.end; first += TEAMS * U) {
    Piece keys[U][PIECES], values[U][PIECES];
    UNROLLED for (int u = 0; u < U; u++) {
      int key = least(first + u * TEAMS, share.end - 1);
      read(keys[u], share.key, p.key, key, p.depth), read(values[u], share.value, p.value, key, p.width);
    }
    UNROLLED for (int r = 0; r < R; r++) {
      int row = least<int>(share.first + r, p.queries - 1), end = least<int>(share.end, row + p.diagonal + 1);
      W scores[U], terms[U], top = peak[r];
      UNROLLED for (int u = 0; u < U; u++) {
        terms[u] = first + u * TEAMS < end ? term_at(p, share, row, first + u * TEAMS) : -INFINITE;
        W dot = 0;
        UNROLLED for (int i = 0; i < OWN; i++) dot = fma(query[r][i], cast<W>(keys[u][i / V].lanes[i % V]), dot);
        dot = fold<LANES>(dot, [](W a, W b) { return a + b; });
        scores[u] = terms[u] == -INFINITE ? terms[u] : fma(dot, (W)p.scale, terms[u]);
        top = fmax(top, scores[u]);
      }
      W fade = weight_of(peak[r], top);
      peak[r] = top, total[r] *= fade;
      UNROLLED for (W& sum : sums[r]) sum *= fade;
      UNROLLED for (int u = 0; u < U; u++) {
        // A hidden value may be NaN.
        if (terms[u] == -INFINITE) continue;
        W weight = weight_of(scores[u], top);
        total[r] += weight;
        UNROLLED for (int i = 0; i < OWN; i++) sums[r][i] = fma(weight, cast<W>(values[u][i / V].lanes[i % V]), sums[r][i]);
      }
    }
  }
  __shared__ W teams[TEAMS][D + 2];
  UNROLLED for (int r = 0; r < R; r++) {
    if (share.first + r >= p.queries) break;
    UNROLLED for (int i = 0; i < OWN; i++) teams[team][column + i / V * LANES * V + i % V] = sums[r][i];
    if (column == 0) teams[team][D] = peak[r], teams[team][D + 1] = total[r];
    __syncthreads();
    for (int i = threadIdx.x; i < (int)p.width; i += BLOCK) {
      W top = -INFINITE, sum = 0, all = 0;
      for (auto& each : teams) top = fmax(top, each[D]);
#pragma unroll 4
      for (auto& each : teams) {
        W weight = weight_of(each[D], top);
        sum = fma(weight, each[i], sum), all = fma(weight, each[D + 1], all);
      }
      finish(p, share, share.first + r, share.split, i, sum, top, all);
    }
    __syncthreads();
  }
}
