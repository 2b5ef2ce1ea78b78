// States are in float64 for any T, since float32 would round a small alpha out of 1 - alpha.

constexpr int CHUNK = 16;

enum Phase { SumWeights, SumRuns, Weigh, SumLinear, Solve, GatherChanges, SpreadChanges, GatherRuns, SpreadRuns };

struct Arguments {
  Chunks chunks;
  // `states` and `runs` have an entry for each chunk, but for the states that are gathered.
  Operand x, terms, states, runs, out;
  i64 length, phase, statistic, min_count, adjusts, ignores_missing, is_biased;
  f64 alpha;
};

// What some steps do to a number, and how many of them had an element.
struct Change {
  f64 factor = 1, term = 0;
  i64 count = 0;

  Change then(Change next) const { return {factor * next.factor, fma(next.factor, term, next.term), count + next.count}; }
};

// As the CPU's `Run`.
struct Run {
  f64 before = 1, own = 0, last = 0, gap = 0, variance = 0, pairs = 0;

  Run then(Run next) const {
    if (next.own == 0) return *this;
    f64 kept = own * next.before, both = kept + next.own, inverse = 1 / both;
    f64 old = kept * inverse, fresh = next.own * inverse, distance = (next.last - last) + (gap - next.gap);
    // As the CPU's `anchored`.
    f64 mean = fma(old, last - gap, fresh * (next.last - next.gap)), apart = fma(old, distance, next.gap);
    bool is_near = fabs(mean) > fabs(apart);
    return {before * next.before, both, is_near ? next.last : mean, is_near ? apart : 0.0,
            old * variance + fresh * (next.variance + old * distance * distance),
            old * old * pairs + fresh * (fresh * next.pairs + 2 * old)};
  }
};

template <class State> State start(Operand states, i64 job) {
  return states.address ? element<State>(states.address, job) : State{};
}

template <class State> void gather(const Arguments& p, Chunk own, i64 job) {
  State total;
  for (i64 at = own.index * CHUNK, end = least(at + CHUNK, p.length); at < end; at++) {
    total = total.then(element<State>(p.states.address, own.offset(p.length, at)));
  }
  element<State>(p.out.address, job) = total;
}

// Replaces each total by all that came before it.
template <class State> void spread(const Arguments& p, Chunk own, i64 job) {
  State total = start<State>(p.states, job);
  for (i64 at = own.index * CHUNK, end = least(at + CHUNK, p.length); at < end; at++) {
    State next = element<State>(p.out.address, own.offset(p.length, at));
    element<State>(p.out.address, own.offset(p.length, at)) = total;
    total = total.then(next);
  }
}

inline void solve(const Arguments& p, Chunk own, i64 job) {
  T factors[CHUNK], values[CHUNK];
  own.read(p.x.address, p.length, own.index * CHUNK, factors);
  own.read(p.terms.address, p.length, own.index * CHUNK, values);
  Change total = start<Change>(p.states, job);
  UNROLLED for (int i = 0; i < CHUNK; i++) total = total.then({factors[i], values[i], 0}), values[i] = total.term;
  if (p.phase == SumLinear) element<Change>(p.out.address, job) = total;
  else own.write(p.out.address, p.length, own.index * CHUNK, CHUNK, values);
}

inline void weigh(const Arguments& p, Chunk own, i64 job) {
  T values[CHUNK];
  own.read(p.x.address, p.length, own.index * CHUNK, values);
  Change weight = start<Change>(p.states, job);
  Run run = start<Run>(p.runs, job);
  f64 kept = 1 - p.alpha, fresh = p.adjusts ? 1 : p.alpha;
  Change present{p.adjusts ? kept : 0, 1, 1}, missing{p.ignores_missing ? 1 : kept, 0, 0};
  UNROLLED for (int i = 0; i < CHUNK; i++) {
    if (isfinite(values[i]) && p.phase != SumWeights) {
      f64 aged = weight.term * kept, inverse = 1 / (aged + fresh);
      run = run.then({aged * inverse, fresh * inverse, values[i], 0, 0, 0});
    }
    weight = weight.then(isfinite(values[i]) ? present : missing);
    if (p.phase != Weigh) continue;
    f64 value = p.statistic == Mean ? run.last - run.gap : p.is_biased ? run.variance : run.variance / run.pairs;
    values[i] = weight.count < p.min_count ? not_a_number() : (T)(p.statistic == Std ? sqrt(value) : value);
  }
  if (p.phase == SumWeights) element<Change>(p.out.address, job) = weight;
  else if (p.phase == SumRuns) element<Run>(p.out.address, job) = run;
  else own.write(p.out.address, p.length, own.index * CHUNK, CHUNK, values);
}

KERNEL {
  for (Team team; team.job < p.chunks.count; team.next()) {
    Chunk own(p.chunks, team.job);
    switch (p.phase) {
      case GatherChanges: gather<Change>(p, own, team.job); break;
      case SpreadChanges: spread<Change>(p, own, team.job); break;
      case GatherRuns: gather<Run>(p, own, team.job); break;
      case SpreadRuns: spread<Run>(p, own, team.job); break;
      case SumLinear: case Solve: solve(p, own, team.job); break;
      default: weigh(p, own, team.job);
    }
  }
}
