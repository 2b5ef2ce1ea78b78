// Takes RANK and the float type T. A block makes a tile of the product, and a thread 4 x 4 of it.

constexpr int TILE = 64, DEPTH = 16, OWN = 4, SIDE = TILE / OWN;

KERNEL {
  // The odd length spreads a column over the banks.
  __shared__ T a[DEPTH][TILE + 1], b[DEPTH][TILE + 1];
  __shared__ Site columns[TILE], terms[BLOCK];
  i64 down = (p.rows + TILE - 1) / TILE, across = (p.columns.length + TILE - 1) / TILE;
  for (Team team(BLOCK); team.job < p.parts * p.groups * across * down; team.next()) {
    i64 top = team.job % down * TILE, left = team.job / down % across * TILE;
    i64 group = team.job / (down * across) % p.groups, part = team.job / (down * across) / p.groups;
    i64 start = part * p.chunk, count = least(p.chunk, p.terms.length - start);
    int tall = least(TILE, p.rows - top), wide = least(TILE, p.columns.length - left);
    int row = team.lane / SIDE, column = team.lane % SIDE;
    if (team.lane < wide) columns[team.lane] = site(p.columns, left + team.lane);
    __syncthreads();
    T totals[OWN * OWN] = {};
    for (i64 first = 0; first < count; first += DEPTH) {
      if (first % BLOCK == 0) {
        if (first + team.lane < count) terms[team.lane] = site(p.terms, start + first + team.lane);
        __syncthreads();
      }
      const Site* own = terms + first % BLOCK;
      for (int i = team.lane; i < TILE * DEPTH; i += BLOCK) {
        // Neighbouring threads read neighbouring terms of the matrix, and columns of the patches.
        int line = i / DEPTH, term = i % DEPTH;
        a[term][line] = line < tall && first + term < count ? factor(p, group, top + line, own[term]) : 0;
        line = i % TILE, term = i / TILE;
        b[term][line] = line < wide && first + term < count ? pixel(p, group, columns[line], own[term]) : 0;
      }
      __syncthreads();
      if (row < tall && column < wide) {
        // Summing each panel apart keeps the error of a long sum small.
        T sums[OWN * OWN] = {};
        for (int t = 0; t < DEPTH; t++) {
#pragma unroll
          for (int i = 0; i < OWN * OWN; i++) {
            sums[i] = fma(a[t][row + i / OWN * SIDE], b[t][column + i % OWN * SIDE], sums[i]);
          }
        }
#pragma unroll
        for (int i = 0; i < OWN * OWN; i++) totals[i] += sums[i];
      }
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < OWN * OWN; i++) {
      int r = row + i / OWN * SIDE, c = column + i % OWN * SIDE;
      if (r < tall && c < wide) finish(p, part, group, top + r, columns[c], totals[i]);
    }
    __syncthreads();
  }
}
