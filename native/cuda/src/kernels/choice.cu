// The stages of a weighted choice that have a thread for each weight or draw.

enum Stage { Check, Scale, Time, Draw };
// The cause for a bad weight is BadWeight plus its position.
enum Cause { NoWeight = 1, TooFew, BadWeight };

struct Arguments {
  // `facts` start as zeros, and get the bits of the largest weight and the count of those above 0.
  // `scaled` has `room` for the weights as fractions of the largest, or for their times.
  Operand weights, facts, scaled, out;
  u64 status, seed, draw;
  i64 length, step, room, count, replaces, stage;
};

KERNEL {
  u64 &largest = element<u64>(p.facts.address, 0), &positive = element<u64>(p.facts.address, 1);
  if (p.stage == Draw) {
    Team team;
    if (!team.job && !largest) report(p.status, 0, NoWeight);
    if (!team.job && !p.replaces && positive < p.count) report(p.status, positive, TooFew);
    for (; p.replaces && largest && team.job < p.count; team.next()) {
      auto sum = [&](i64 i) { return element<f64>(p.scaled.address, i); };
      f64 target = (random_word<u64>(p.seed, p.draw, team.job) >> 11) * 0x1p-53 * sum(p.length - 1);
      element<i64>(p.out.address, team.job) = count_while(p.length - 1, [&](i64 i) { return sum(i) <= target; });
    }
    return;
  }
  u64 own = 0;
  for (Team team; team.job < p.room; team.next()) {
    f64 weight = team.job < p.length ? load<f64>(p.weights, team.job * p.step) : 0;
    bool is_valid = weight >= 0 && weight < infinity();
    if (p.stage == Check) {
      if (!is_valid) report(p.status, bits<i64>(weight), BadWeight + team.job);
      // Numbers that are not negative sort as their bits do.
      else if (weight > bits<f64>(own)) own = bits<u64>(weight);
      continue;
    }
    weight = is_valid && weight > 0 ? weight / bits<f64>(largest) : 0;
    u64 word = bits<u64>(weight);
    if (p.stage == Time) {
      f64 time = log_of_unit<f64, i64>(random_word<u64>(p.seed, p.draw, team.job)) / weight;
      word = weight > 0 ? bits<u64>(fabs(time)) : ~0ull;
      own += weight > 0;
    }
    element<u64>(p.scaled.address, team.job) = word;
  }
  own = fold<BLOCK>(own, [&](u64 a, u64 b) { return p.stage == Check ? (a > b ? a : b) : a + b; });
  if (threadIdx.x || !own) return;
  if (p.stage == Check) atomicMax(&largest, own); else atomicAdd(&positive, own);
}
