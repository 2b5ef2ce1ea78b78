// Takes CHANGES and AXES. Lists the elements of a vector that are not zero, or
// with CHANGES those that start a run of ties. The list has a row for each axis of `sizes`,
// which are several only if it `is_wide`.

struct Arguments {
  Chunks chunks;
  Vector x;
  // When counting, each chunk adds to `total`, if there is one.
  Operand list, total;
  u64 status;
  i64 room, is_wide, rank;
  Divisor sizes[AXES];
};

struct Neighbours { T own, previous; bool is_first; };

inline void write_indices(const Arguments& p, u64 position, i64 column) {
  if (!p.is_wide) {
    element<i32>(p.list.address, column) = position;
    return;
  }
  ROLLED for (int axis = p.rank - 1; axis > 0; axis--) {
    u64 rest = p.sizes[axis].quotient(position);
    element<i64>(p.list.address, axis * p.room + column) = position - rest * p.sizes[axis].size;
    position = rest;
  }
  element<i64>(p.list.address, column) = position;
}

KERNEL {
  i64 counts[1];
  auto read = [&](i64 i) { return Neighbours{p.x[i], CHANGES && i ? p.x[i - 1] : 0, CHANGES && !i}; };
  auto test = [](Neighbours x) {
    return x.is_first || (x.own != x.previous && (x.own == x.own || x.previous == x.previous));
  };
  compact<1, ITEMS>(p.chunks, counts, read, test, [&](i64 i, int, const i64 (&before)[1]) {
    if (before[0] < p.room) write_indices(p, i, before[0]);
  });
  if (threadIdx.x) return;
  if (p.total.address) atomicAdd(&element<u64>(p.total.address, 0), (u64)counts[0]);
  bool is_last = !p.chunks.is_counting && blockIdx.x == gridDim.x - 1;
  if (is_last && counts[0] != p.room) report(p.status, counts[0]);
}
