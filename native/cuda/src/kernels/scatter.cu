// Takes RANK, ADDS, the type I of keys, a pack of N of S, and the type A that S is added in.
//
// Two values can meet only along one axis, whose lines of keys say where they go. Each value has a
// thread, and of those with one key a single one writes.
//
// So that a frequent key is not one thread's work, earlier launches sum each aligned piece of FAN
// values that has one key, then each piece of FAN pieces, and so on. A launch sums the pieces of
// `level`, and its walk has one position for each along the axis. Level 0 writes to the table.

constexpr int FAN_BITS = 7, FAN = 1 << FAN_BITS, LOADS = 8;

// The layouts: the values and the table, both at the start of the axis; the line of keys; the
// position along the axis; and the number of the line of values.
enum { VALUES, TABLE, KEYS, OWN, LINE, LAYOUTS };

struct Arguments {
  Walk<LAYOUTS, RANK> walk;
  // Without an order, the values of sorted keys are sorted with them.
  Operand values, table, keys, order, pieces;
  u64 status;
  // A key from `size` on writes nothing. With `is_fresh` the table is zeros, and sums are rounded once.
  i64 length, step, size, stride, is_fresh;
  // Unsorted keys are searched up to `reach` for a later write. Runs up to `longest` use no pieces.
  i64 is_sorted, reach, longest, lines, level, levels;
};

typedef Pack<S, N> Values;
typedef Pack<A, N> Sums;

struct Line {
  const Arguments& p;
  i64 at[LAYOUTS];

  I key(i64 i) const { return element<I>(p.keys.address, at[KEYS] + i); }
  i64 origin(i64 i) const { return p.order.address ? element<I>(p.order.address, at[KEYS] + i) : i; }
  Values values(i64 origin) const { return load<S, N>(p.values.address, at[VALUES] + origin * p.step); }

  i64 piece(int level, i64 i) const {
    for (int lower = 1; lower < level; lower++) i += p.length >> lower * FAN_BITS;
    return (i * p.lines + at[LINE]) * N;
  }

  // Rounding each sum gives the CPU's bits.
  static void add(Sums& sums, Values x, bool rounds) {
    UNROLLED for (int n = 0; n < N; n++) {
      A sum = sums.lanes[n] + cast<A>(x.lanes[n]);
      sums.lanes[n] = rounds ? cast<A>(cast<S>(sum)) : sum;
    }
  }

  // Adds the values, or the pieces of a level, in order and with several loads in flight.
  void add(Sums& sums, int level, i64 from, i64 to, bool rounds) const {
    if (level) {
      for (i64 start = piece(level, from); from < to; from++, start += p.lines * N) {
        UNROLLED for (int n = 0; n < N; n++) sums.lanes[n] += element<A>(p.pieces.address, start + n);
      }
      return;
    }
    ROLLED for (; from < to; from += LOADS) {
      i64 origins[LOADS];
      Values x[LOADS];
      UNROLLED for (int i = 0; i < LOADS; i++) origins[i] = origin(least(from + i, to - 1));
      UNROLLED for (int i = 0; i < LOADS; i++) x[i] = values(origins[i]);
      UNROLLED for (int i = 0; i < LOADS; i++) {
        if (from + i < to) add(sums, x[i], rounds);
      }
    }
  }

  // The end of the run of `first`, by steps that double and then halve.
  i64 end_of(i64 first) const {
    i64 last = first, step = 1;
    auto goes_on = [&] { return last + step < p.length && key(last + step) == key(first); };
    for (; goes_on(); step *= 2) last += step;
    while (step /= 2) last += goes_on() ? step : 0;
    return last + 1;
  }

  bool has_key(I wanted, i64 from, i64 to) const {
    bool found = false;
    for (; from < to; from++) found |= key(from) == wanted;
    return found;
  }

  void replace() const {
    i64 own = at[OWN], source = origin(own), end = p.is_sorted ? least(own + 2, p.length) : p.reach;
    I to = key(own);
    if (to < p.size && !has_key(to, own + 1, end)) store(p.table.address, at[TABLE] + to * p.stride, values(source));
  }

  void add() const {
    i64 own = at[OWN], from = own * FAN, to = from + FAN;
    int level = p.level - 1;
    bool rounds = false;
    Sums sums;
    UNROLLED for (int n = 0; n < N; n++) sums.lanes[n] = -(A)0;
    i64 entry = 0;
    if (p.level) {
      if (key(from << level * FAN_BITS) != key((to << level * FAN_BITS) - 1)) return;
    } else {
      I wanted = key(own), next = key(least(own + 1, p.length - 1));
      i64 source = origin(own);
      if (has_key(wanted, p.is_sorted && own ? own - 1 : 0, own) || wanted >= p.size) return;
      entry = at[TABLE] + wanted * p.stride;
      Values old = {}, x = values(source);
      if (!p.is_fresh) old = load<S, N>(p.table.address, entry);
      from = own + 1, level = 0;
      to = p.is_sorted && from < p.length && next == wanted ? end_of(own) : from;
      rounds = !p.is_fresh && to - own <= p.longest;
      add(sums, old, false);
      add(sums, x, rounds);
      ROLLED for (i64 i = from; !p.is_sorted && i < p.length; i++) {
        if (key(i) == wanted) add(sums, values(i), rounds);
      }
    }
    // Each turn takes the start or the end of the range, until what is left is whole pieces.
    for (bool splits = to - from >= p.longest && level < p.levels; from < to;) {
      i64 first = from, end = to;
      if (!splits) from = to;
      else if (from % FAN) from = end = (from | (FAN - 1)) + 1;
      else to = first = to & -FAN;
      add(sums, level, first, end, rounds);
      if (!splits || (from | to) % FAN) continue;
      from /= FAN, to /= FAN, level++;
      splits = to - from >= p.longest && level < p.levels;
    }
    if (!p.level) return store(p.table.address, entry, convert<S>(sums));
    UNROLLED for (int n = 0; n < N; n++) element<A>(p.pieces.address, piece(p.level, own) + n) = sums.lanes[n];
  }
};

KERNEL {
  i64 job = (i64)blockIdx.x * BLOCK + threadIdx.x;
  if (job >= p.walk.length || (p.status && element<i64>(p.status, 0))) return;
  Line line{p};
  p.walk.locate(job, line.at);
  if constexpr (ADDS) line.add(); else line.replace();
}
