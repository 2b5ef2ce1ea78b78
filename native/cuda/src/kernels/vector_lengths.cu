// The length of each row, and perhaps the row over its length in float16. It takes the sums' type W,
// and V: if that is over 1, rows are aligned runs of V elements of type S. Eight lanes have a row.

#define RESIDENT 4

constexpr int LANES = 8, AHEAD = V == 1 ? 1 : 4;

struct Arguments {
  Vectors rows;
  Operand lengths, units;
  // Whether `lengths` gets their squares.
  i64 length, pitch, has_units, squared;
};

KERNEL {
  int lane = threadIdx.x % LANES;
  for (Team team(WARP); team.job * (WARP / LANES) < p.rows.count; team.next()) {
    i64 wanted = team.job * (WARP / LANES) + team.lane / LANES, row = least(wanted, p.rows.count - 1);
    auto read = [&](i64 index) {
      if constexpr (V == 1) return Pack<W, V>{{p.rows.at<W>(row, index)}};
      else return convert<W>(load<S, V>(p.rows.x.address, row * p.rows.row_step + index));
    };
    W sums[V] = {}, squares = 0, largest = 0;
#pragma unroll AHEAD
    for (i64 index = lane * V; index < p.length; index += LANES * V) {
      Pack<W, V> run = read(index);
      UNROLLED for (int i = 0; i < V; i++) sums[i] = fma(run.lanes[i], run.lanes[i], sums[i]), largest = fmax(largest, fabs(run.lanes[i]));
    }
    UNROLLED for (W sum : sums) squares += sum;
    squares = fold<LANES>(squares, [](W a, W b) { return a + b; });
    W length = length_of(squares, fold<LANES>(largest, [](W a, W b) { return fmax(a, b); }) == 0);
    if (wanted != row) continue;
    if (lane == 0) store(p.lengths, row, p.squared && length == length ? squares : length);
    W factor = length == 0 ? 0 : 1 / length;
#pragma unroll AHEAD
    for (i64 index = lane * V; index < p.length && p.has_units; index += LANES * V) {
      Pack<W, V> run = read(index);
      Pack<f32, V> unit;
      UNROLLED for (int i = 0; i < V; i++) unit.lanes[i] = run.lanes[i] * factor;
      store<f16, V>(p.units.address, row * p.pitch + index, convert<f16>(unit));
    }
  }
}
