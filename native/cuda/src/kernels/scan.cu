// Takes RANK and the total's type A. A first launch may only total each chunk, for the second.

struct Arguments {
  Walk<2, RANK> lines;
  Operand x, out;
  u64 partials;
  i64 length, x_step, out_step, lanes, splits, chunk, multiplies, skips, initial, writes;
};

KERNEL {
  auto join = [&](A a, A b) { return p.multiplies ? a * b : a + b; };
  // -0 is the start that keeps the sign of a first zero.
  A nothing = p.multiplies, neutral = p.multiplies ? nothing : -nothing;
  i64 lines = p.lines.length, at[2];
  for (Team team(p.lanes); team.job < lines * p.splits; team.next()) {
    i64 line = team.job % lines, split = team.job / lines;
    p.lines.locate(line, at);
    A total = neutral;
    if (p.writes) {
      for (i64 i = 0; i < split; i++) total = join(total, element<A>(p.partials, i * lines + line));
      if (p.initial && split == 0 && team.lane == 0) store(p.out, at[1], nothing);
    }
    i64 end = least((split + 1) * p.chunk, p.length);
    for (i64 i = split * p.chunk + team.lane; i - team.lane < end; i += team.lanes) {
      A x = i < end ? load<A>(p.x, at[0] + i * p.x_step) : neutral;
      if (p.skips && x != x) x = nothing;
      for (int gap = 1; gap < team.lanes; gap *= 2) {
        A before = shuffle(x, team.lane - gap);
        if (team.lane >= gap) x = join(before, x);
      }
      x = join(total, x);
      if (p.writes && i < end) store(p.out, at[1] + (i + p.initial) * p.out_step, x);
      total = team.lanes == 1 ? x : shuffle(x, WARP - 1);
    }
    if (!p.writes && team.lane == 0) element<A>(p.partials, team.job) = total;
  }
}
