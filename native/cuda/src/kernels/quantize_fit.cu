// Packs dense floats into Q4_K or Q5_K if AFFINE, or else into Q6_K. A thread has a group, and does the
// arithmetic of one lane of the CPU's `fit.rs`, which gives the reasons.

constexpr int GROUPS = AFFINE ? 8 : 16, LENGTH = 256 / GROUPS;
constexpr int TRIALS = 18;
constexpr f32 FIRST_STRETCH = AFFINE ? -1 : 0.6f, STRETCH_STEP = AFFINE ? 0.3f : -0.3f;
constexpr f32 LEAST_STEP = AFFINE ? 0 : -128, MOST_STEP = AFFINE ? 63 : 127;

struct Arguments {
  Operand x, out;
  i64 format, blocks;
};

inline f32 nearest(f32 value, f32 low, f32 high) {
  value = value > low ? value : low;
  return (value < high ? value : high) + 0x1.8p23f - 0x1.8p23f;
}

inline f32 over(f32 dividend, f32 divisor) { return divisor == 0 ? 0 : dividend / divisor; }

struct Group {
  f32 x[LENGTH], typical, lowest, highest;

  f32 weight(int i) const { return typical + fabs(x[i]); }
  f32 code(f32 scaled) const { return nearest(scaled, lowest, highest); }

  // The scale and the minimum that would be best if they were not rounded.
  void best_line(f32 (&best)[2]) const {
    f32 low = 0, high = x[0], w = 0, wx = 0, most = 0;
    UNROLLED for (int i = 0; i < LENGTH; i++) {
      low = x[i] < low ? x[i] : low, high = x[i] > high ? x[i] : high;
      w += weight(i), wx += weight(i) * x[i];
    }
    f32 range = AFFINE ? high - low : high > -low ? -high : -low, count = AFFINE ? highest : -lowest;
    best[0] = range / count, best[1] = AFFINE ? -low : 0;
    ROLLED for (int trial = 0; trial < TRIALS; trial++) {
      f32 stretch = FIRST_STRETCH + STRETCH_STEP * (AFFINE ? trial / 2 : trial), factor = over(count + stretch, range);
      f32 shift = AFFINE ? (trial % 2 ? -stretch : 0) - low * factor : 0, wq = 0, wqq = 0, wqx = 0;
      UNROLLED for (int i = 0; i < LENGTH; i++) {
        f32 q = code(x[i] * factor + shift), weighted = weight(i) * q;
        wq += weighted, wqq += weighted * q, wqx += weighted * x[i];
      }
      f32 spread = w * wqq - wq * wq, minimum = (wq * wqx - wqq * wx) / spread;
      if (!(AFFINE && spread > 1e-4f * w * wqq && minimum > 0)) minimum = 0;
      f32 scale = (wqx + minimum * wq) / wqq, gain = scale * wqx - minimum * wx;
      if (gain > most && (!AFFINE || scale > 0)) best[0] = scale, best[1] = minimum, most = gain;
    }
  }

  f32 error(f32 scale, f32 minimum) const {
    f32 factor = over(1, scale), sum = 0;
    UNROLLED for (int i = 0; i < LENGTH; i++) {
      f32 raised = x[i] + minimum, gap = code(raised * factor) * scale - raised;
      sum += weight(i) * gap * gap;
    }
    return sum;
  }
};

KERNEL {
  // A block's codes, and then the steps of its scales and of its minimums.
  __shared__ u8 all[BLOCK / GROUPS][256 + 2 * GROUPS];
  int own = threadIdx.x % GROUPS, bytes = !AFFINE ? 210 : p.format == Q5_K ? 176 : 144;
  u8 *codes = all[threadIdx.x / GROUPS], *kept = codes + 256;
  for (i64 first = (i64)blockIdx.x * (BLOCK / GROUPS); first < p.blocks; first += (i64)gridDim.x * (BLOCK / GROUPS)) {
    i64 block = first + threadIdx.x / GROUPS, start = 256 * least(block, p.blocks - 1) + own * LENGTH;
    Group group{{}, 0, AFFINE ? 0 : -32, bytes == 144 ? 15.0f : 31.0f};
    int is_spoilt = 0;
    ROLLED for (int i = 0; i < LENGTH; i++) {
      f32 x = load<f32>(p.x, start + i);
      UNROLLED for (int j = 1; j < LENGTH; j++) group.x[j - 1] = group.x[j];
      group.x[LENGTH - 1] = x, group.typical += x * x, is_spoilt |= !isfinite(x);
    }
    group.typical = sqrt(group.typical / LENGTH);
    f32 ideal[2], units[2], centres[2];
    f16 stored[2];
    group.best_line(ideal);
    UNROLLED for (int kind = 0; kind < 2; kind++) {
      f32 peak = 0;
      ROLLED for (int other = 0; other < GROUPS; other++) {
        f32 value = shuffle(ideal[kind], threadIdx.x - own + other);
        if (fabs(value) > fabs(peak)) peak = value;
      }
      f32 unit = peak / (AFFINE ? MOST_STEP : LEAST_STEP);
      stored[kind] = cast<f16>(unit);
      stored[kind].bits += fabs(cast<f32>(stored[kind])) < 0.99f * fabs(unit);
      units[kind] = cast<f32>(stored[kind]);
      centres[kind] = nearest(over(ideal[kind], units[kind]), LEAST_STEP, MOST_STEP);
    }
    f32 scale = centres[0], minimum = centres[1], smallest = INFINITE;
    ROLLED for (int trial = 0; trial < (AFFINE ? 9 : 3); trial++) {
      auto moved = [](f32 centre, int way) { return nearest(centre + (way == 2 ? 1 : -way), LEAST_STEP, MOST_STEP); };
      f32 a = moved(centres[0], trial % 3), b = moved(centres[1], trial / 3), error = group.error(units[0] * a, units[1] * b);
      if (error < smallest) scale = a, minimum = b, smallest = error;
    }
    f32 factor = over(1, units[0] * scale);
    UNROLLED for (int i = 0; i < LENGTH; i++) {
      codes[own * LENGTH + i] = (int)(group.code((group.x[i] + units[1] * minimum) * factor) - group.lowest);
    }
    kept[own] = (int)scale, kept[GROUPS + own] = (int)minimum;
    if (fold<GROUPS>(is_spoilt, [](int a, int b) { return a | b; })) stored[0].bits = 0x7e00;
    __syncwarp();
    ROLLED for (int at = own; at < bytes && block < p.blocks; at += GROUPS) {
      u32 byte = 0, units_word = stored[0].bits | (u32)stored[1].bits << 16;
      int nibble = at - (bytes - 128);
      if (!AFFINE) {
        int low = at / 64 * 128 + at % 64, high = (at - 128) / 32 * 128 + at % 32;
        if (at < 128) byte = (codes[low] & 15) | codes[low + 64] << 4;
        else if (at < 192) for (int i = 0; i < 4; i++) byte |= codes[high + 32 * i] >> 4 << 2 * i;
        else byte = at < 208 ? kept[at - 192] : units_word >> 8 * (at - 208);
      } else if (at < 4) {
        byte = units_word >> 8 * at;
      } else if (at < 12) {
        byte = kept[at / 8 * 8 + at % 4] | kept[at / 8 * 8 + 4 + at % 4] >> 4 << 6;
      } else if (at < 16) {
        byte = (kept[at - 8] & 15) | kept[at] << 4;
      } else if (nibble < 0) {
        for (int i = 0; i < 8; i++) byte |= codes[32 * i + at - 16] >> 4 << i;
      } else {
        byte = (codes[nibble / 32 * 64 + nibble % 32] & 15) | codes[nibble / 32 * 64 + 32 + nibble % 32] << 4;
      }
      memory<u8>(p.out.address + block * bytes + at) = byte;
    }
    __syncwarp();
  }
}
