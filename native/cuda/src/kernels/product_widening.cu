// A few float32 rows times a matrix of 16-bit weights S, which is read once and never copied. A warp
// has a row of the weights. All rows are made of aligned packs.

constexpr int V = 8, ROWS = 4;

struct Arguments {
  Operand x, weight, bias, out;
  i64 x_step, weight_step, bias_step, rows, columns, terms;
};

KERNEL {
  for (Team team(WARP); team.job < p.columns; team.next()) {
    f32 sums[ROWS] = {};
#pragma unroll 2
    for (i64 at = team.lane * V; at < p.terms; at += WARP * V) {
      Pack<S, V> weights = load<S, V>(p.weight.address, team.job * p.weight_step + at);
      UNROLLED for (int row = 0; row < ROWS; row++) {
        if (row >= p.rows) break;
        UNROLLED for (int part = 0; part < V; part += 4) {
          Four x = load<f32, 4>(p.x.address, row * p.x_step + at + part);
          UNROLLED for (int i = 0; i < 4; i++) sums[row] = fma(x.lanes[i], cast<f32>(weights.lanes[part + i]), sums[row]);
        }
      }
    }
    UNROLLED for (int row = 0; row < ROWS; row++) {
      if (row >= p.rows) break;
      f32 sum = fold<WARP>(sums[row], [](f32 a, f32 b) { return a + b; });
      if (!team.lane) element<f32>(p.out.address, row * p.columns + team.job) = sum + load<f32>(p.bias, team.job * p.bias_step);
    }
  }
}
