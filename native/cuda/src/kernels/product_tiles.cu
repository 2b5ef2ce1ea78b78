// A block makes a tile of the result, and a thread 4 x 4 of it.

constexpr int TILE = 64, DEPTH = 16, OWN = 4, SIDE = TILE / OWN;

// The padding spreads a column over the banks.
typedef Pack<A, 16 / sizeof(A)> Run;
union Panel {
  A each[DEPTH][TILE + OWN];
  Run aligned;
};

void fill(Panel& panel, const Matrix& m, i64 start, i64 lines, i64 terms) {
  // Neighbouring threads read neighbouring elements.
  bool along_terms = m.step == 1;
  for (int i = threadIdx.x; i < TILE * DEPTH; i += BLOCK) {
    int line = along_terms ? i / DEPTH : i % TILE, term = along_terms ? i % DEPTH : i / TILE;
    bool inside = line < lines && term < terms;
    panel.each[term][line] = inside ? load<A>(m.x, start + line * m.line_step + term * m.step) : 0;
  }
}

KERNEL {
  __shared__ Panel a, b;
  i64 down = (p.rows + TILE - 1) / TILE, across = (p.columns + TILE - 1) / TILE, at[3];
  for (Team team(BLOCK); team.job < p.batch.length * down * across; team.next()) {
    i64 top = team.job / across % down * TILE, left = team.job % across * TILE;
    int row = team.lane / SIDE * OWN, column = team.lane % SIDE * OWN;
    p.batch.locate(team.job / (down * across), at);
    A totals[OWN * OWN] = {};
    for (i64 first = 0; first < p.terms; first += DEPTH) {
      fill(a, p.a, at[0] + top * p.a.line_step + first * p.a.step, p.rows - top, p.terms - first);
      fill(b, p.b, at[1] + left * p.b.line_step + first * p.b.step, p.columns - left, p.terms - first);
      __syncthreads();
      if (top + row < p.rows && left + column < p.columns) {
        // Summing each panel apart keeps the error of a long sum small.
        A sums[OWN * OWN] = {};
        for (int t = 0; t < DEPTH; t++) {
#pragma unroll
          for (int i = 0; i < OWN * OWN; i++) {
            sums[i] = multiply_add(a.each[t][row + i / OWN], b.each[t][column + i % OWN], sums[i]);
          }
        }
#pragma unroll
        for (int i = 0; i < OWN * OWN; i++) totals[i] += sums[i];
      }
      __syncthreads();
    }
    // One copy of the stores compiles much sooner than sixteen.
    ROLLED for (int i = 0; i < OWN * OWN; i++) {
      i64 r = top + row + i / OWN, c = left + column + i % OWN;
      if (r < p.rows && c < p.columns) finish(p, at[2], r, c, totals[0]);
      UNROLLED for (int j = 1; j < OWN * OWN; j++) totals[j - 1] = totals[j];
    }
  }
}
