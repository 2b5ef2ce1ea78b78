// Takes the type I of positions. Says which position each place of a `repeat` comes from, given
// the running sums of the counts, which it checks.

constexpr int ITEMS = 8, N = 16 / sizeof(I);

enum Cause { Negative = 1, WrongSum };

struct Arguments {
  Operand counts, ends, positions;
  u64 status;
  i64 length, step, total;
};

KERNEL {
  auto end_of = [&](i64 i) { return element<i64>(p.ends.address, i); };
  for (Team team; team.job < p.length; team.next()) {
    i64 end = end_of(team.job);
    if (load<i64>(p.counts, team.job * p.step) < 0) report(p.status, 0, Negative);
    // A sum that wraps is negative for a while.
    else if (end < 0 || (team.job == p.length - 1 && end != p.total)) report(p.status, end_of(p.length - 1), WrongSum);
  }
  // The list has room for each thread's ITEMS.
  for (Team team; team.job * ITEMS < p.total; team.next()) {
    auto source = [&](i64 place, i64 low, i64 high) {
      return low + count_while(high - low, [&](i64 i) { return end_of(low + i) <= place; });
    };
    i64 first = team.job * ITEMS, low = source(first, 0, p.length), high = least(low + ITEMS, p.length);
    // Only counts of 0 can spread them further.
    if (high < p.length && end_of(high - 1) < first + ITEMS) high = source(first + ITEMS, high, p.length);
    Pack<I, N> positions[ITEMS / N];
    UNROLLED for (int j = 0; j < ITEMS; j++) positions[j / N].lanes[j % N] = source(first + j, low, high);
    UNROLLED for (int j = 0; j < ITEMS; j += N) store(p.positions.address, first + j, positions[j / N]);
  }
}
