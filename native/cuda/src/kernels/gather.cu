// Takes RANK, ITEMS, the index's type I, and a pack of N of S that is the unit of the table and of
// the dense output. The layouts are the table's and the index's. A bad position gives zeros.

struct Arguments {
  Walk<2, RANK> walk;
  Picker picker;
  Operand table, out;
  u64 status;
};

KERNEL {
  i64 first = (i64)blockIdx.x * BLOCK * ITEMS + threadIdx.x, starts[ITEMS], positions[ITEMS];
  int valid = least<i64>(p.walk.length - first, BLOCK * ITEMS);
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    i64 at[2];
    p.walk.locate(j * BLOCK < valid ? first + j * BLOCK : 0, at);
    starts[j] = at[0], positions[j] = element<I>(p.picker.index.address, at[1]);
  }
  Pack<S, N> x[ITEMS] = {};
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    if (p.picker.resolve(positions[j], p.status)) x[j] = load<S, N>(p.table.address, starts[j] + positions[j]);
  }
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    if (j * BLOCK < valid) store(p.out.address, (first + j * BLOCK) * N, x[j]);
  }
}
