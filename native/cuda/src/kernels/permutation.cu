// Takes the unsigned type P of steps. The start of a Fisher-Yates shuffle, in which step i swaps
// places i and target(i). Before a step, a place holds its own number unless an earlier step had it
// as its target, and then it holds what the latest such step found in its own place. So one launch
// lists the steps by target, and the next follows each short chain of them back.

struct Arguments {
  // A list starts in `heads`, which are zeros at first, and goes on in `links`. Steps count from 1.
  Operand heads, links, out;
  u64 seed, draw;
  // A target's list is `target & mask`.
  i64 population, count, mask, is_listing;
};

KERNEL {
  auto target = [&](u64 step) {
    return step + below<u64>(p.seed, p.draw, step, random_word<u64>(p.seed, p.draw, step), p.population - step);
  };
  auto head = [&](u64 place) -> P& { return element<P>(p.heads.address, place & p.mask); };
  for (Team team; team.job < p.count; team.next()) {
    u64 place = target(team.job);
    if (p.is_listing) {
      element<P>(p.links.address, team.job) = atomicExch(&head(place), (P)team.job + 1);
      continue;
    }
    for (P now = team.job, latest;; place = now = latest - 1) {
      latest = 0;
      for (P step = head(place); step; step = element<P>(p.links.address, step - 1)) {
        if (step <= now && step > latest && (p.mask == -1 || target(step - 1) == place)) latest = step;
      }
      if (!latest) break;
    }
    element<i64>(p.out.address, team.job) = place;
  }
}
