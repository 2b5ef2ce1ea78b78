// Takes RANK and the float type T. Each pixel gathers from its windows, so no sum needs an atomic.

KERNEL {
  i64 each = p.down.pixels * p.across.pixels;
  for (Team team; team.job < p.planes.length * each; team.next()) {
    i64 plane = team.job / each, place = team.job % each, at[1];
    i64 y = place / p.across.pixels, x = place % p.across.pixels;
    i64 bottom = p.down.last(y), left = p.across.first(x), right = p.across.last(x);
    p.planes.locate(plane, at);
    T total = 0;
    for (i64 row = p.down.first(y); row <= bottom; row++) {
      T sum = 0;
      for (i64 column = left; column <= right; column++) {
        i64 window = (plane * p.down.windows + row) * p.across.windows + column;
        if (p.pooling == AVERAGE || element<i64>(p.places, window) == place) {
          sum += load<T>(p.x, at[0] + row * p.down.step + column * p.across.step);
        }
      }
      total += sum;
    }
    store(p.out, team.job, p.pooling == AVERAGE ? total / (T)((f64)p.down.size * p.across.size) : total);
  }
}
