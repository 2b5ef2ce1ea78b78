// Attention of float32 in one pass. It takes D, a bound on the features of a key and of a value, the
// KEYS of a tile, and R. A warp is 4 x 8 lanes, and each lane has R queries, KEYS / 8 keys and D / 8
// features. Values arrive while it scores, and keys while it sums.

constexpr int ROWS = BLOCK / 8 * R;

// The padding puts the rows that a warp reads together in different banks.
struct Tiles { alignas(16) f32 query[ROWS][D + 4], key[KEYS][D + 4], value[KEYS][D], weights[KEYS][ROWS + 8]; };

// Starts to fill a tile from row `first` on, with zeros from row `end` on and past the `columns`.
template <int N, int PITCH> void fetch(f32 (&tile)[N][PITCH], u64 head, i64 step, int first, int end, int columns) {
  constexpr int DOWN = BLOCK / 8;
  static_assert(N % DOWN == 0);
  int row = threadIdx.x / 8, column = threadIdx.x % 8 * 4;
  u64 from = head + ((first + row) * step + column) * 4;
  UNROLLED for (int i = 0; i < N; i += DOWN, from += DOWN * step * 4) {
    UNROLLED for (int j = 0; j < D; j += 32) {
      start_copy(&tile[row + i][column + j], from + 4 * j, first + row + i < end && column + j < columns);
    }
  }
}

KERNEL {
  auto& [query, key, value, weights] = dynamic_shared<Tiles>();
  Share share(p, ROWS);
  // Neighbouring lanes read the same vector, which shared memory then serves twice as fast.
  int lane = threadIdx.x % WARP, down = lane % 2 + lane / 16 * 2, side = lane / 2 % 8;
  int top = threadIdx.x / WARP * 4 * R;
  Rows<R, D / 8, KEYS> rows(share.first + top + down);
  fetch(query, share.query, p.query.row_step, share.first, p.queries, p.depth);
  fetch(key, share.key, p.key.row_step, share.start, share.end, p.depth);
  for (int first = share.start; first < share.end; first += KEYS) {
    await_copies();
    __syncthreads();
    fetch(value, share.value, p.value.row_step, first, share.end, p.width);
    f32 s[R][KEYS / 8] = {};
#pragma unroll 2
    for (int d = 0; d < D; d += 4) {
      Four a[R];
      UNROLLED for (int r = 0; r < R; r++) a[r] = (Four&)query[top + down + 4 * r][d];
      UNROLLED for (int j = 0; j < KEYS / 8; j++) {
        Four b = (Four&)key[side + 8 * j][d];
        UNROLLED for (int i = 0; i < 4 * R; i++) s[i % R][j] = fma(a[i % R].lanes[i / R], b.lanes[i / R], s[i % R][j]);
      }
    }
    rows.read_mask(p, share, first + side);
    rows.weigh(s, p, share, first, first + side);
    rows.fade_sums();
    UNROLLED for (int j = 0; j < KEYS / 8; j++) {
      UNROLLED for (int r = 0; r < R; r += 4) {
        (Four&)weights[side + 8 * j][top + 4 * (r + down)] = {{s[r][j], s[r + 1][j], s[r + 2][j], s[r + 3][j]}};
      }
    }
    await_copies();
    __syncthreads();
    if (first + KEYS < share.end) fetch(key, share.key, p.key.row_step, first + KEYS, share.end, p.depth);
#pragma unroll 4
    for (int k = 0; k < KEYS; k++) {
      Four a[R / 4], b[D / 32];
      UNROLLED for (int r = 0; r < R; r += 4) a[r / 4] = (Four&)weights[k][top + 4 * (r + down)];
      UNROLLED for (int i = 0; i < D / 32; i++) b[i] = (Four&)value[k][32 * i + 4 * side];
      UNROLLED for (int r = 0; r < R; r++) {
        UNROLLED for (int i = 0; i < D / 8; i++) {
          rows.sums[r][i] = fma(a[r / 4].lanes[r % 4], b[i / 4].lanes[i % 4], rows.sums[r][i]);
        }
      }
    }
  }
  await_copies();
  u32 spoilt = rows.close(p);
  auto feature_of = [=](int j) { return j / 4 * 32 + 4 * side + j % 4; };
  if (p.splits > 1) rows.write_parts(p, share, feature_of);
  UNROLLED for (int r = 0; r < R; r++) {
    if (p.splits > 1 || rows.row + 4 * r >= p.queries) break;
    u64 line = share.out + (rows.row + 4 * r) * p.out.row_step * 4;
    UNROLLED for (int j = 0; j < D / 8; j += 4) {
      const f32* sums = rows.sums[r] + j;
      if (feature_of(j) < (int)p.width) store<f32, 4>(line, feature_of(j), {{sums[0], sums[1], sums[2], sums[3]}});
    }
  }
  rows.repair_all(p, share, share.first + top, spoilt);
}
