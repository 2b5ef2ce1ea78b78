// Draws a class from each row of logits, with the CPU's integer weights. It takes the type W that
// logits are subtracted in. A team has a row, and finds each cut three bits at a time.

struct Arguments {
  Walk<1, RANK> rows;
  Operand logits, out;
  u64 status, seed, draw;
  // The rate is the bits of a float32, and 0 for the first of the best classes. A `top_p` of -1 keeps all.
  u64 rate, top_k, top_p;
  i64 classes, step, lanes;
};

constexpr int DIGIT = 3, WAYS = 1 << DIGIT;
struct Sums { u64 of[WAYS]; };

inline u64 weight_of(u32 gap, f32 rate, int spare) {
  constexpr f32 ROUNDER = 1 << 23;
  constexpr f32 TERMS[] = {1, 0.6931471805599453, 0.2402265069591007, 0.05550410866482157, 0.009618129107628475, 0.0013333558146428441, 0.00015403530393381606};
  f32 halvings = least<f32>(bits<f32>(gap) * rate, 63 - spare), shifted = halvings + ROUNDER;
  f32 rest = (shifted - ROUNDER) - halvings, power = TERMS[6];
  UNROLLED for (int k = 5; k >= 0; k--) power = power * rest + TERMS[k];
  return ((u64)(u32)(power * (1 << 24)) << 38 >> spare) >> (bits<u32>(shifted) & 63);
}

KERNEL {
  int spare = 64 - __clzll(p.classes);
  f32 rate = bits<f32>((u32)p.rate);
  for (Team team(p.lanes); team.job < p.rows.length; team.next()) {
    i64 start[1];
    p.rows.locate(team.job, start);
    auto logit = [&](i64 i) { return load<W>(p.logits, start[0] + i * p.step); };
    W peak = -INFINITE;
    for (i64 i = team.lane; i < p.classes; i += team.lanes) {
      W x = logit(i);
      peak = fmax(peak, x == x ? x : (W)INFINITE);
    }
    peak = team.fold(peak, [](W a, W b) { return fmax(a, b); });
    if (fabs(peak) == INFINITE) {
      if (!team.lane) report(p.status, team.job), element<i64>(p.out.address, team.job) = 0;
      continue;
    }
    // The stages cut by rank and by weight, and then find the class. Each finds the least key such
    // that the entries up to it amount to what is needed.
    u64 limit = p.rate ? ~0u : 0, found = 0;
    ROLLED for (int stage = 0; stage < 3; stage++) {
      if (stage < 2 && (!p.rate || (stage == 0 ? p.top_k >= p.classes : p.top_p == ~0ull))) continue;
      int top = ((stage == 2 ? spare : 31) - 1) / DIGIT * DIGIT;
      u64 needed = 0;
      found = 0;
      ROLLED for (int shift = top; shift >= 0; shift -= DIGIT) {
        // The classes of one prefix are a run.
        i64 first = stage == 2 ? found << DIGIT << shift : 0;
        i64 end = stage == 2 ? least<i64>(p.classes, (found + 1) << DIGIT << shift) : p.classes;
        Sums sums{};
        for (i64 i = first + team.lane; i < end; i += team.lanes) {
          u32 gap = bits<u32>(fabs((f32)(peak - logit(i))));
          u64 key = (stage == 2 ? i : gap) >> shift;
          if (gap > limit || key >> DIGIT != found) continue;
          u64 amount = stage && p.rate ? weight_of(gap, rate, spare) : 1;
          UNROLLED for (int way = 0; way < WAYS; way++) sums.of[way] += key % WAYS == way ? amount : 0;
        }
        sums = team.fold(sums, [](Sums a, Sums b) {
          UNROLLED for (int way = 0; way < WAYS; way++) a.of[way] += b.of[way];
          return a;
        });
        if (shift == top) {
          u64 total = 0;
          UNROLLED for (u64 sum : sums.of) total += sum;
          u64 share = __umul64hi(total, stage == 1 ? p.top_p : random_word<u64>(p.seed, p.draw, team.job));
          needed = stage == 0 ? p.top_k : stage == 1 ? share + !share : p.rate ? share + 1 : 1;
        }
        int digit = 0;
        UNROLLED for (int way = 0; way < WAYS - 1; way++) {
          if (digit == way && sums.of[way] < needed) needed -= sums.of[way], digit++;
        }
        found = found * WAYS + digit;
      }
      if (stage < 2) limit = found;
    }
    if (!team.lane) element<i64>(p.out.address, team.job) = found;
  }
}
