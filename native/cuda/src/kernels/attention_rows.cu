// The running softmax of the tiled kernels.

// A thread's share of R queries that lie DOWN apart: FEATURES of each result, and of every 8 keys RUN
// adjacent ones. The lanes that share a query differ in the bits from LOW to HIGH.
template <int R, int FEATURES, int KEYS> struct Rows {
  static constexpr bool HALF = sizeof(T) == 2, ADDS = !same<M, Unmasked> && !same<M, flag>;
  static constexpr int DOWN = HALF ? 8 : 4, RUN = HALF ? 2 : 1, LOW = HALF ? 1 : 2, HIGH = HALF ? 2 : 8;
  static constexpr int OWN = KEYS / 8 * RUN;
  // Scores are scaled in the multiply-add before the power, and peaks are powers of 2. That needs a
  // positive scale, and is too coarse for float32 or for the vast terms of a mask.
  static constexpr bool FUSES = HALF && !ADDS;
  int row;
  f32 sums[R][FEATURES] = {}, total[R] = {}, peak[R], fade[R];
  Pack<M, RUN> terms[R][KEYS / 8];

  explicit Rows(int first) : row(first) {
    UNROLLED for (f32& each : peak) each = -INFINITE;
  }

  // Reads the mask for the thread's keys from `column` on.
  void read_mask(const Arguments& p, const Share& share, int column) {
    if constexpr (!same<M, Unmasked>) {
      UNROLLED for (int r = 0; r < R; r++) {
        u64 line = share.mask + (least(row + r * DOWN, p.queries - 1) * p.mask.row_step + column) * sizeof(M);
        UNROLLED for (int j = 0; j < KEYS / 8; j++) {
          terms[r][j] = 8 * j < (int)p.keys - column ? load<M, RUN>(line, 8 * j) : Pack<M, RUN>{};
        }
      }
    }
  }

  // Turns the dot products with those keys into weights. The tile starts at key `first`.
  void weigh(f32 (&s)[R][OWN], const Arguments& p, const Share& share, int first, int column) {
    f32 scale = FUSES ? (f32)p.scale * LOG2_E : (f32)p.scale;
    UNROLLED for (int r = 0; r < R; r++) {
      UNROLLED for (int j = 0; j < OWN; j++) {
        if constexpr (ADDS) s[r][j] = fma(s[r][j], scale, term_of(terms[r][j / RUN].lanes[j % RUN]));
        else if constexpr (!FUSES) s[r][j] *= scale;
        if constexpr (same<M, flag>) s[r][j] = term_of(terms[r][j / RUN].lanes[j % RUN]) == 0 ? s[r][j] : -INFINITE;
      }
    }
    if (first + KEYS > least<int>(share.end, share.first + p.diagonal + 1)) {
      UNROLLED for (int r = 0; r < R; r++) {
        int last = least<int>(share.end - 1, row + r * DOWN + p.diagonal) - column;
        UNROLLED for (int j = 0; j < OWN; j++) s[r][j] = j / RUN * 8 + j % RUN > last ? -INFINITE : s[r][j];
      }
    }
    UNROLLED for (int r = 0; r < R; r++) {
      // Two chains halve the wait of each step.
      f32 top = s[r][0], other = s[r][1], parts[2] = {};
      UNROLLED for (int j = 2; j < OWN; j += 2) top = fmax(top, s[r][j]), other = fmax(other, s[r][j + 1]);
      top = fmax(top, other);
      UNROLLED for (int gap = LOW; gap <= HIGH; gap *= 2) top = fmax(top, across(top, gap));
      top = fmax(peak[r], FUSES ? top * scale : top);
      f32 shift = top == -INFINITE ? 0 : top;
      fade[r] = fast_exp2((peak[r] - shift) * (FUSES ? 1 : LOG2_E));
      UNROLLED for (int j = 0; j < OWN; j++) {
        s[r][j] = fast_exp2(FUSES ? fma(s[r][j], scale, -shift) : (s[r][j] - shift) * LOG2_E);
        parts[j % 2] += s[r][j];
      }
      total[r] = fma(total[r], fade[r], parts[0] + parts[1]), peak[r] = top;
    }
  }

  // Brings the earlier sums to the peaks of the last `weigh`.
  void fade_sums() {
    UNROLLED for (int r = 0; r < R; r++) {
      UNROLLED for (f32& sum : sums[r]) sum *= fade[r];
    }
  }

  // Joins the lanes' weights, and divides by them unless this is a part. It gives a bit for each of
  // the thread's queries that has to be repaired.
  u32 close(const Arguments& p) {
    u32 spoilt = 0;
    UNROLLED for (int r = 0; r < R; r++) {
      UNROLLED for (int gap = LOW; gap <= HIGH; gap *= 2) total[r] += across(total[r], gap);
      f32 factor = p.splits > 1 ? 1 : total[r] == 0 ? 0 : 1 / total[r], all = 0;
      UNROLLED for (f32& sum : sums[r]) all += sum *= factor;
      bool is_coarse = FUSES && fabs(peak[r]) > 0x1p20f && peak[r] != -INFINITE;
      if ((all != all || is_coarse) && row + r * DOWN < p.queries) spoilt |= 1 << r;
      if (FUSES) peak[r] *= 1 / LOG2_E;
    }
    return spoilt;
  }

  // `feature_of` gives the feature that a position in a row of `sums` holds.
  template <class Place> void write_parts(const Arguments& p, const Share& share, Place feature_of) const {
    UNROLLED for (int r = 0; r < R; r++) {
      if (row + r * DOWN >= p.queries) break;
      u64 part = part_of(p, share.index, row + r * DOWN, share.split);
      UNROLLED for (int j = 0; j < FEATURES; j += 2) {
        if (feature_of(j) < (int)p.width) store<f32, 2>(part, feature_of(j), {{sums[r][j], sums[r][j + 1]}});
      }
      if (feature_of(0) == 0) store<f32, 2>(part, p.width, {{peak[r], total[r]}});
    }
  }

  // The warp's first query is `top`.
  void repair_all(const Arguments& p, const Share& share, int top, u32 spoilt) const {
    if (!__any_sync(~0u, spoilt)) return;
    __syncwarp();
    ROLLED for (int i = 0; i < R * DOWN; i++) {
      bool is_spoilt = row == top + i % DOWN && spoilt >> i / DOWN & 1;
      if (__any_sync(~0u, is_spoilt)) repair(p, share, top + i, share.split);
    }
  }
};
