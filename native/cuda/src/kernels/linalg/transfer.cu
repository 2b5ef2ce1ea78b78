// Copies a stack, with its unit taken out or put back, and with zeros for a half that it lacks.

struct Arguments {
  Stack from, to;
  u64 length, rows, columns;
};

KERNEL {
  for (u64 at = (u64)blockIdx.x * BLOCK + threadIdx.x; at < p.length; at += (u64)gridDim.x * BLOCK) {
    u64 line = at / p.columns, index = line / p.rows;
    i64 i = line - index * p.rows, j = at - line * p.columns;
    p.to[index].set(i, j, p.from[index].get(i, j));
  }
}
