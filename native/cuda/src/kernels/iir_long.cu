// A section of a high order, with a warp for each line.
//
// Element k of the state at time t lies in slot (t + k) % order of `first`, so nothing moves, and
// each slot belongs to one lane.

struct Arguments { Lines lines; };

KERNEL {
  const Lines& lines = p.lines;
  i64 order = lines.order;
  lines.check();
  for (Team team(WARP); team.job < lines.starts.length; team.next()) {
    auto slot = [&](i64 index) -> f64& { return element<f64>(lines.first.address, team.job * order + index); };
    i64 at[2], head = 0;
    lines.starts.locate(team.job, at);
    f64 gain = lines.numerator(0);
    for (i64 time = 0; time < lines.length; time++) {
      f64 x = lines.read(at, time);
      f64 y = fma(gain, x, shuffle(team.lane == head % WARP ? slot(head) : 0.0, head % WARP));
      if (team.lane == 0) lines.write(at, time, y);
      for (i64 index = team.lane; index < order; index += WARP) {
        i64 k = index > head ? index - head : index - head + order;
        slot(index) = fma(-lines.denominator(k), y, fma(lines.numerator(k), x, k < order ? slot(index) : 0.0));
      }
      head = head + 1 < order ? head + 1 : 0;
    }
    for (i64 index = team.lane; index < order; index += WARP) {
      element<f64>(lines.last.address, team.job * order + (index - head + order) % order) = slot(index);
    }
  }
}
