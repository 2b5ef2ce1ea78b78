// Takes RANK. One round of a stable sort of positions by id, in which each thread finds where its
// position goes. A key is two words: the id, and the position. The first round, which has no `from`,
// sorts runs of `run` by counting. Each later one merges pairs of runs of that length.

struct Arguments {
  Walk<1, RANK> walk;
  Operand ids;
  u64 from, to;
  i64 run;
};

KERNEL {
  auto id_at = [&](i64 i) {
    if (p.from) return element<i64>(p.from, 2 * i);
    i64 at[1];
    p.walk.locate(i, at);
    return load<i64>(p.ids, at[0]);
  };
  for (Team team; team.job < p.walk.length; team.next()) {
    i64 own = team.job, id = id_at(own), start = own / p.run * p.run, place = start;
    auto precedes = [&](i64 i) { return i < own ? id_at(i) <= id : id_at(i) < id; };
    if (p.from) {
      i64 other = least((own / p.run ^ 1) * p.run, p.walk.length);
      i64 low = other, high = least(other + p.run, p.walk.length);
      while (low < high) {
        i64 middle = (low + high) / 2;
        if (precedes(middle)) low = middle + 1; else high = middle;
      }
      place = least(start, other) + (own - start) + (low - other);
    } else {
      for (i64 i = start; i < least(start + p.run, p.walk.length); i++) place += precedes(i);
    }
    element<i64>(p.to, 2 * place) = id;
    element<i64>(p.to, 2 * place + 1) = p.from ? element<i64>(p.from, 2 * own + 1) : own;
  }
}
