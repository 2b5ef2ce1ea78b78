// Takes RANK and the sum's type A. A block makes a tile of a dense result, and a thread 4 x 4 of it.

constexpr int TILE = 64, DEPTH = 16, OWN = 4, SIDE = TILE / OWN;

// The left matrix, or the transpose of the right one.
struct Factor { Operand x; i64 lines, line_step, term_step; };

struct Arguments {
  Walk<2, RANK> batch;
  Factor a, b;
  Operand out;
  i64 terms;
};

// The odd length spreads a column over the banks.
typedef A Panel[DEPTH][TILE + 1];

void fill(Panel& panel, const Factor& f, i64 offset, i64 first_line, i64 first_term, i64 terms) {
  // Neighbouring threads read neighbouring elements.
  bool along_terms = f.term_step == 1;
  for (int i = threadIdx.x; i < TILE * DEPTH; i += BLOCK) {
    int line = along_terms ? i / DEPTH : i % TILE, term = along_terms ? i % DEPTH : i / TILE;
    i64 l = first_line + line, t = first_term + term;
    bool inside = l < f.lines && t < terms;
    panel[term][line] = inside ? load<A>(f.x, offset + l * f.line_step + t * f.term_step) : 0;
  }
}

template <class T> T multiply_add(T a, T b, T c) {
  if constexpr (real<T>) return fma(a, b, c);
  else return a * b + c;
}

KERNEL {
  __shared__ Panel a, b;
  i64 rows = p.a.lines, columns = p.b.lines, at[2];
  i64 down = (rows + TILE - 1) / TILE, across = (columns + TILE - 1) / TILE;
  for (Team team(BLOCK); team.job < p.batch.length * down * across; team.next()) {
    i64 matrix = team.job / (down * across);
    i64 top = team.job / across % down * TILE, left = team.job % across * TILE;
    int row = team.lane / SIDE, column = team.lane % SIDE;
    p.batch.locate(matrix, at);
    A totals[OWN * OWN] = {};
    for (i64 first = 0; first < p.terms; first += DEPTH) {
      fill(a, p.a, at[0], top, first, p.terms);
      fill(b, p.b, at[1], left, first, p.terms);
      __syncthreads();
      if (top + row < rows && left + column < columns) {
        // Summing each panel apart keeps the error of a long sum small.
        A sums[OWN * OWN] = {};
        for (int t = 0; t < DEPTH; t++) {
#pragma unroll
          for (int i = 0; i < OWN * OWN; i++) {
            A x = a[t][row + i / OWN * SIDE], y = b[t][column + i % OWN * SIDE];
            sums[i] = multiply_add(x, y, sums[i]);
          }
        }
#pragma unroll
        for (int i = 0; i < OWN * OWN; i++) totals[i] += sums[i];
      }
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < OWN * OWN; i++) {
      i64 r = top + row + i / OWN * SIDE, c = left + column + i % OWN * SIDE;
      if (r < rows && c < columns) store(p.out, (matrix * rows + r) * columns + c, totals[i]);
    }
  }
}
