// Takes the type I of ranks. A segment has 2^levels elements. Level 0 marks those whose rank has its top
// bit, and each further level the next bit, after the unmarked have moved before the marked.

enum Phase { Cut, Rank, Mark, Move, Find };

struct Arguments {
  // `marks` has a bit for each element of each level, and `before` counts them up to each word.
  Operand from, to, marks, before;
  // A line's segments, and a segment's results.
  Divisor inner, length, segments, results;
  i64 phase, level, levels, words, count, behind, width, statistic, min_count;
  f64 fraction;
};

// How many elements of a level are marked before this one, in all segments.
inline i64 marked(const Arguments& p, int level, i64 at) {
  i64 word = at / WARP, whole = element<i64>(p.before.address, level * (p.words + 1) + word);
  return at % WARP ? whole + __popc(element<u32>(p.marks.address, level * p.words + word) << (WARP - at % WARP)) : whole;
}

// The rank that has `below` others below it among the elements from `low` to `high` of a segment.
inline i64 selected(const Arguments& p, i64 start, i64 low, i64 high, i64 below) {
  i64 rank = 0, half = 1ll << (p.levels - 1);
  for (int level = 0; level < p.levels; level++) {
    // Half of every earlier segment is marked.
    i64 first = marked(p, level, start + low) - start / 2, last = marked(p, level, start + high) - start / 2;
    i64 unmarked = high - low - (last - first);
    bool is_marked = below >= unmarked;
    low = is_marked ? half + first : low - first, high = is_marked ? half + last : high - last;
    below -= is_marked ? unmarked : 0, rank = 2 * rank + is_marked;
  }
  return rank;
}

inline T found(const Arguments& p, i64 job) {
  i64 row = p.inner.quotient(job), outer = p.length.quotient(row), position = row - outer * p.length.size;
  i64 line = outer * p.inner.size + (job - row * p.inner.size), segment = p.results.quotient(position);
  i64 start = (line * p.segments.size + segment) << p.levels, low = position - segment * p.results.size;
  i64 high = low + p.width, count = p.width - (marked(p, p.levels, start + high) - marked(p, p.levels, start + low));
  if (count < p.min_count) return not_a_number();
  Between around(p.fraction, count);
  f64 t = around.place - around.below;
  auto value = [&](i64 below) { return element<T>(p.from.address, start + selected(p, start, low, high, below)); };
  if (t == 0 || p.statistic != Quantile) return value(t > 0 && p.statistic == Upper ? around.above : around.below);
  f64 a = value(around.below), b = value(around.above);
  return t == 0.5 ? midpoint(a, b) : interpolated(a, b, t, around.place * 0x1p-52);
}

KERNEL {
  i64 span = 1ll << p.levels, jobs = p.phase == Find ? p.count : p.words * WARP;
  for (Team team; team.job < jobs; team.next()) {
    i64 job = team.job, start = job & -span;
    if (p.phase == Cut) {
      i64 line = p.segments.quotient(job >> p.levels), segment = (job >> p.levels) - line * p.segments.size;
      i64 outer = p.inner.quotient(line), position = segment * p.results.size + (job - start) - p.behind;
      i64 at = (outer * p.length.size + position) * p.inner.size + (line - outer * p.inner.size);
      element<T>(p.to.address, job) = (u64)position < (u64)p.length.size ? element<T>(p.from.address, at) : not_a_number();
    } else if (p.phase == Rank) {
      element<I>(p.to.address, start + element<I>(p.from.address, job)) = job - start;
    } else if (p.phase == Mark) {
      u32 word = __ballot_sync(~0u, p.level == p.levels ? isnan(element<T>(p.from.address, job))
                                                        : element<I>(p.from.address, job) >> (p.levels - 1 - p.level) & 1);
      if (job % WARP) continue;
      element<u32>(p.marks.address, p.level * p.words + job / WARP) = word;
      element<i64>(p.to.address, job / WARP) = __popc(word);
    } else if (p.phase == Move) {
      I rank = element<I>(p.from.address, job);
      i64 ahead = marked(p, p.level, job) - start / 2;
      element<I>(p.to.address, rank >> (p.levels - 1 - p.level) & 1 ? start + span / 2 + ahead : job - ahead) = rank;
    } else {
      element<T>(p.to.address, job) = found(p, job);
    }
  }
}
