// The lengths of the corpus's rows and their rough cosines with a few queries, in one pass on tensor
// cores. Rows are aligned runs of V elements of type S, and there are up to 8 N queries. A warp has
// 16 rows. A sum's terms may come in any order, so a lane's own elements serve as its fragments.

#define RESIDENT (N > 2 ? 4 : 6)

struct Arguments {
  Vectors rows;
  // The queries over their lengths, and the cosines, are float16.
  Operand queries, lengths, cosines;
  i64 length, count, query_pitch, pitch;
};

KERNEL {
  int lane = threadIdx.x % WARP, g = lane / 4, t = lane % 4, length = p.length;
  i64 top = ((i64)blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP) * 16 + g;
  if (top - g >= p.rows.count) return;
  u64 rows[2];
  UNROLLED for (int r = 0; r < 2; r++) rows[r] = p.rows.x.address + least(top + 8 * r, p.rows.count - 1) * p.rows.row_step * sizeof(S);
  f32 sums[2][2 * N], scales[2] = {1, 1}, lengths[2];
  // Rows that float16 cannot hold well are read again, and divided by their lengths.
  ROLLED for (int attempt = 0; attempt < 2; attempt++) {
    constexpr int AHEAD = 4;
    f32 squares[2] = {}, largest[2] = {};
    UNROLLED for (int j = 0; j < 2 * N; j++) sums[0][j] = sums[1][j] = 0;
    for (int first = t * V; first - t * V < length; first += AHEAD * 4 * V) {
      Pack<S, V> runs[AHEAD][2];
      UNROLLED for (int i = 0; i < 2 * AHEAD; i++) {
        int index = first + i / 2 * 4 * V;
        runs[i / 2][i % 2] = index < length ? load<S, V>(rows[i % 2], index) : Pack<S, V>{};
      }
      UNROLLED for (int i = 0; i < AHEAD; i++) {
        u32 a[V / 4][4];
        UNROLLED for (int j = 0; j < 2 * V; j += 2) {
          int r = j / V, k = j % V;
          f32 x = cast<f32>(runs[i][r].lanes[k]), y = cast<f32>(runs[i][r].lanes[k + 1]);
          squares[r] = fma(y, y, fma(x, x, squares[r])), largest[r] = fmax(largest[r], fmax(fabs(x), fabs(y)));
          a[k / 4][k % 4 + r] = pair<f16>(x * scales[r], y * scales[r]);
        }
        UNROLLED for (int n = 0; n < N; n++) {
          int index = first + i * 4 * V, query = least<int>(8 * n + g, p.count - 1);
          typedef Pack<u32, V / 2> Words;
          Words b = index < length ? memory<Words>(p.queries.address + (query * (u32)p.query_pitch + index) * 2ull) : Words{};
          UNROLLED for (int k = 0; k < V / 4; k++) mma<f16>(sums[0] + 2 * n, sums[1] + 2 * n, a[k], b.lanes + 2 * k);
        }
      }
    }
    bool is_unfit = false;
    UNROLLED for (int r = 0; r < 2; r++) {
      bool is_zero = fold<4>(largest[r], [](f32 a, f32 b) { return fmax(a, b); }) == 0;
      lengths[r] = length_of(fold<4>(squares[r], [](f32 a, f32 b) { return a + b; }), is_zero);
      is_unfit |= !is_zero && (lengths[r] < 0x1p-6f || lengths[r] > 0x1p15f);
    }
    if (attempt > 0 || !__any_sync(~0u, is_unfit)) break;
    UNROLLED for (int r = 0; r < 2; r++) scales[r] = lengths[r] == 0 ? 1 : 1 / lengths[r];
  }
  UNROLLED for (int r = 0; r < 2; r++) {
    i64 row = top + 8 * r;
    if (row >= p.rows.count) break;
    if (t == 0) element<f32>(p.lengths.address, row) = lengths[r];
    f32 factor = lengths[r] == 0 ? 0 : 1 / (lengths[r] * scales[r]);
    UNROLLED for (int j = 0; j < 2 * N; j++) {
      int query = j / 2 * 8 + 2 * t + j % 2;
      if (query < p.count) element<f16>(p.cosines.address, query * p.pitch + row) = cast<f16>(sums[r][j] * factor);
    }
  }
}
