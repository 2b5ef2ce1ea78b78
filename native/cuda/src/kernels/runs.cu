// Describes the runs of a vector, given where they start. With the `order` that sorted it, a run also
// has its first index, and each index its run.

struct Arguments {
  Operand x, order, starts, values, counts, indices, inverse;
  u64 status;
  i64 length, step, runs;
};

KERNEL {
  // There were more or fewer runs than `starts` has room for.
  if (element<i64>(p.status, 0)) return;
  auto start_of = [&](i64 run) { return run < p.runs ? element<i64>(p.starts.address, run) : p.length; };
  for (Team team; team.job < (p.order.address ? p.length : p.runs); team.next()) {
    i64 i = team.job;
    if (i < p.runs) {
      i64 start = start_of(i);
      store(p.values, i, load<u64>(p.x, start * p.step));
      element<i64>(p.counts.address, i) = start_of(i + 1) - start;
      if (p.order.address) element<i64>(p.indices.address, i) = element<i64>(p.order.address, start);
    }
    if (!p.order.address) continue;
    u64 index = element<i64>(p.order.address, i);
    i64 run = count_while(p.runs, [&](i64 run) { return element<i64>(p.starts.address, run) <= i; }) - 1;
    if (index < p.length) element<i64>(p.inverse.address, index) = run;
    else report(p.status, index, 2);
  }
}
