// Lays matrices side by side. Takes I, COUNT, UNROLL, and N elements of type S as the unit that moves.
// Threads follow the output, so that narrow parts fill whole sectors too.

struct Part {
  Operand first;
  // Its first column in the output, in units, and its steps, in bytes.
  i64 start, down, across;
};

struct Arguments {
  Part parts[COUNT];
  Operand out;
  Divisor width;
  i64 down, units, count;
};

KERNEL {
  Pack<S, N> x[UNROLL];
  u64 to[UNROLL];
  I first = (I)blockIdx.x * (UNROLL * BLOCK) + (I)threadIdx.x;
  if (first >= (I)p.units) return;
  UNROLLED for (int u = 0; u < UNROLL; u++) {
    I unit = least<I>(first + u * BLOCK, p.units - 1);
    I row = p.width.quotient(unit), column = unit - row * (I)p.width.size;
    int index = 0;
    UNROLLED for (int step = COUNT > 8 ? 64 : 4; step; step /= 2) {
      int next = least<int>(index + step, p.count - 1);
      if ((I)p.parts[next].start <= column) index = next;
    }
    const Part& part = p.parts[index];
    x[u] = load<S, N>(part.first.address + row * part.down + (column - (I)part.start) * part.across, 0);
    to[u] = p.out.address + row * p.down + column * sizeof(x[u]);
  }
  UNROLLED for (int u = 0; u < UNROLL; u++) {
    if (first + u * BLOCK < (I)p.units) store(to[u], 0, x[u]);
  }
}
