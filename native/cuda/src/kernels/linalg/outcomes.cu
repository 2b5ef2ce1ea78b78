// Reports each matrix that cuSOLVER gave up on. It does not notice every NaN or infinity in a
// Cholesky factor, so `side` elements of each diagonal are checked too.

struct Arguments {
  Stack factors;
  Operand outcomes;
  Status status;
  i64 side, fault;
};

KERNEL {
  i64 each = p.side + 1, length = p.status.count * each;
  for (i64 at = (i64)blockIdx.x * BLOCK + threadIdx.x; at < length; at += (i64)gridDim.x * BLOCK) {
    i64 index = at / each, i = at - index * each;
    R pivot = i < p.side ? re(p.factors[index].get(i, i)) : element<i32>(p.outcomes.address, index) == 0;
    if (!(pivot > 0 && isfinite(pivot))) p.status.report(index, (Fault)p.fault);
  }
}
