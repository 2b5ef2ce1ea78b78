// Takes RANK and the float type T. The keys are those that merge_ids sorted. A team takes STRIP
// columns a lane of one row of the dense table, and adds that id's lines in their C order.

constexpr int STRIP = 4;

struct Arguments {
  Walk<1, RANK> lines;
  Operand gradient, table;
  u64 keys;
  i64 rows, width, step, lanes, strips;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.rows * p.strips; team.next()) {
    i64 row = team.job / p.strips, first = team.job % p.strips * STRIP * team.lanes + team.lane;
    i64 key = 0, high = p.lines.length;
    while (key < high) {
      i64 middle = (key + high) / 2;
      if (element<i64>(p.keys, 2 * middle) < row) key = middle + 1; else high = middle;
    }
    T sums[STRIP] = {};
    for (; key < p.lines.length && element<i64>(p.keys, 2 * key) == row; key++) {
      // If the host changed an id during the sort, a key may have been left unwritten.
      u64 position = element<i64>(p.keys, 2 * key + 1);
      if (position >= (u64)p.lines.length) continue;
      i64 at[1];
      p.lines.locate(position, at);
#pragma unroll
      for (int i = 0; i < STRIP; i++) {
        i64 column = first + i * team.lanes;
        if (column < p.width) sums[i] += load<T>(p.gradient, at[0] + column * p.step);
      }
    }
#pragma unroll
    for (int i = 0; i < STRIP; i++) {
      i64 column = first + i * team.lanes;
      if (column < p.width) store(p.table, row * p.width + column, sums[i]);
    }
  }
}
