// A thread makes a strip of a dense result. It takes whether a group has ONE_CHANNEL, which saves
// the registers of a loop.

struct Arguments {
  Images images;
  // [filters, groups, channels, down, across]
  Stack weights;
  Operand out, bias;
  i64 has_bias, bias_step, length, channels, rows;
  Divisor columns, strips, filters, groups;
};

KERNEL {
  for (Team team; team.job < p.length; team.next()) {
    I strip = p.columns.quotient((I)team.job), plane = p.strips.quotient(strip), stack = p.filters.quotient(plane);
    I column = p.columns.remainder((I)team.job), row = p.strips.remainder(strip) * R;
    I filter = p.filters.remainder(plane), group = p.groups.remainder(stack), image = p.groups.quotient(stack);
    W totals[R] = {};
    ROLLED for (I channel = 0; channel < (ONE_CHANNEL ? 1 : (I)p.channels); channel++) {
      u64 pixels = p.images.plane(image, group, channel), taps = p.weights.plane(filter, group, channel);
      ROLLED for (I i = 0; i < (SPREAD_DOWN ? 1 : (I)p.images.down.taps); i++) {
        // Summing each part apart keeps the error of a long sum small.
        W sums[R] = {};
        ROLLED for (I j = 0; j < (SPREAD_DOWN ? 1 : (I)p.images.across.taps); j++) {
          W weights[TALL][WIDE];
          UNROLLED for (int n = 0; n < TALL * WIDE; n++) {
            I at = (i + n / WIDE) * (I)p.weights.steps[3] + (j + n % WIDE) * (I)p.weights.steps[4];
            weights[n / WIDE][n % WIDE] = cast<W>(element<T>(taps, at));
          }
          visit(p.images, pixels, row, column, i, j, [&](int r, int y, int x, W pixel) { sums[r] = fma(weights[y][x], pixel, sums[r]); });
        }
        UNROLLED for (int r = 0; r < R; r++) totals[r] += sums[r];
      }
    }
    W bias = p.has_bias ? cast<W>(element<T>(p.bias.address, (group * p.filters.size + filter) * p.bias_step)) : 0;
    I first = (plane * (I)p.rows + row) * (I)p.columns.size + column;
    UNROLLED for (int r = 0; r < R; r++) {
      if (row + r < (I)p.rows) element<T>(p.out.address, first + r * (I)p.columns.size) = cast<T>(totals[r] + bias);
    }
  }
}
