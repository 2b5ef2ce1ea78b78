// A block sums a `chunk` of the strips for the taps of one filter and channel. The result is dense
// W [splits, groups, filters, channels, down, across].

struct Arguments {
  Images images;
  // [images, groups, filters, down, across]
  Stack gradients;
  Operand out;
  i64 length, chunk, rows, blocks;
  Divisor columns, strips, taps, channels, filters, groups;
};

KERNEL {
  for (Team team(BLOCK); team.job < p.blocks; team.next()) {
    I tap = p.taps.remainder((I)team.job), pair = p.taps.quotient((I)team.job), plane = p.channels.quotient(pair);
    I stack = p.filters.quotient(plane), group = p.groups.remainder(stack), start = p.groups.quotient(stack) * (I)p.chunk;
    I i = tap / (I)p.images.across.taps, j = tap % (I)p.images.across.taps;
    W sums[TALL][WIDE] = {};
    ROLLED for (I job = start + threadIdx.x; job < least(start + p.chunk, p.length); job += BLOCK) {
      I strip = p.columns.quotient(job), column = p.columns.remainder(job);
      I image = p.strips.quotient(strip), row = p.strips.remainder(strip) * R;
      u64 given = p.gradients.plane(image, group, p.filters.remainder(plane));
      W gradients[R];
      UNROLLED for (int r = 0; r < R; r++) {
        I at = (row + r) * (I)p.gradients.steps[3] + column * (I)p.gradients.steps[4];
        gradients[r] = row + r < (I)p.rows ? cast<W>(element<T>(given, at)) : 0;
      }
      visit(p.images, p.images.plane(image, group, p.channels.remainder(pair)), row, column, i, j,
            [&](int r, int y, int x, W pixel) {
              if (row + r < (I)p.rows) sums[y][x] = fma(gradients[r], pixel, sums[y][x]);
            });
    }
    __shared__ W warps[TALL * WIDE][BLOCK / WARP];
    UNROLLED for (int n = 0; n < TALL * WIDE; n++) {
      W sum = fold<WARP>(sums[n / WIDE][n % WIDE], [](W a, W b) { return a + b; });
      if (threadIdx.x % WARP == 0) warps[n][threadIdx.x / WARP] = sum;
    }
    __syncthreads();
    if (threadIdx.x < TALL * WIDE) {
      W total = 0;
      for (W sum : warps[threadIdx.x]) total += sum;
      element<W>(p.out.address, team.job * TALL * WIDE + threadIdx.x) = total;
    }
    __syncthreads();
  }
}
