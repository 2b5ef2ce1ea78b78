// Takes RANK and the float type T.

KERNEL {
  i64 each = p.down.windows * p.across.windows;
  for (Team team; team.job < p.planes.length * each; team.next()) {
    i64 row = team.job % each / p.across.windows, column = team.job % p.across.windows, at[1];
    p.planes.locate(team.job / each, at);
    i64 top = p.down.start(row), left = p.across.start(column), place = top * p.across.pixels + left;
    T largest = -infinity(), total = 0;
    for (i64 y = top; y < p.down.end(row); y++) {
      T sum = 0;
      for (i64 x = left; x < p.across.end(column); x++) {
        T pixel = load<T>(p.x, at[0] + y * p.down.step + x * p.across.step);
        sum += pixel;
        // The first of equal pixels wins, or the last NaN, as in PyTorch.
        if (pixel > largest || pixel != pixel) largest = pixel, place = y * p.across.pixels + x;
      }
      total += sum;
    }
    if (p.pooling == PLACE) element<i64>(p.out.address, team.job) = place;
    else store(p.out, team.job, p.pooling == LARGEST ? largest : total / (T)((f64)p.down.size * p.across.size));
  }
}
