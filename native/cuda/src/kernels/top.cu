// Takes RANK and the type T that values are compared in. Each chunk of a line gives its k best. If
// there are several chunks, those go to `to`, and a further launch reads them as `from`.

struct Arguments {
  Walk<2, RANK> lines;
  Operand x, x_bits, values, indices;
  u64 from, to;
  i64 length, x_step, out_step, lanes, splits, chunk, k, ascending, nans_last;
};

// The index of no candidate is -1.
struct Candidate { u64 rank; i64 index; };

bool beats(Candidate a, Candidate b) {
  return a.index >= 0 && (b.index < 0 || (a.rank == b.rank ? a.index < b.index : a.rank > b.rank));
}

u64 rank_of(const Arguments& p, T x) {
  if (x != x) return p.nans_last ? 0 : ~0ull;
  // Adding zero turns -0 into 0, with which it ties.
  u64 word = bits<u64>(x + 0), sign = 1ull << 63;
  u64 rank = same<T, u64> ? word : real<T> && word & sign ? ~word : word ^ sign;
  return p.ascending ? ~rank : rank;
}

KERNEL {
  for (Team team(p.lanes); team.job < p.lines.length * p.splits; team.next()) {
    i64 line = team.job / p.splits, start = team.job % p.splits * p.chunk, at[2];
    p.lines.locate(line, at);
    auto best_after = [&](Candidate last) {
      Candidate best{0, -1};
      for (i64 i = start + team.lane; i < least(start + p.chunk, p.length); i += team.lanes) {
        i64 index = p.from ? element<i64>(p.from, line * p.length + i) : i;
        if (index < 0) continue;
        Candidate next{rank_of(p, load<T>(p.x, at[0] + index * p.x_step)), index};
        if ((last.index < 0 || beats(last, next)) && beats(next, best)) best = next;
      }
      return best;
    };
    Candidate own = best_after({0, -1});
    for (i64 place = 0; place < p.k; place++) {
      Candidate best = team.fold(own, [](Candidate a, Candidate b) { return beats(a, b) ? a : b; });
      // Only the lane that won looks again.
      if (best.index >= 0 && best.index == own.index) own = best_after(best);
      if (team.lane != 0) continue;
      if (p.splits > 1) {
        element<i64>(p.to, team.job * p.k + place) = best.index;
      } else if (best.index >= 0) {
        i64 out = at[1] + place * p.out_step;
        store(p.values, out, load<u64>(p.x_bits, at[0] + best.index * p.x_step));
        element<i64>(p.indices.address, out) = best.index;
      }
    }
  }
}
