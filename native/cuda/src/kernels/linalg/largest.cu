// The largest magnitude in each matrix. A crew takes a chunk of one, and `largest` starts as zeros
// if there are several.

struct Arguments {
  Groups groups;
  Stack a;
  Operand largest;
  Status status;
  u64 length, columns, chunk, chunks;
};

KERNEL {
  for (Group g(p.groups); g.has_job(); g.next()) {
    u64 index = g.job() / p.chunks, start = (g.job() - index * p.chunks) * p.chunk;
    u64 end = start + p.chunk < p.length ? start + p.chunk : p.length;
    Matrix a = p.a[index];
    R own = 0;
    for (u64 at = start + g.x; at < end; at += g.width) {
      u64 i = at / p.columns;
      R size = larger_part(a.get(i, at - i * p.columns));
      own = size > own || size != size ? size : own;
    }
    // Magnitudes, infinity and NaN have the order of their bits.
    u64 most = g.most(bits<u64>(fabs((f64)own)));
    if (g.x != 0) continue;
    if (!isfinite(bits<f64>(most))) p.status.report(index, NOT_FINITE);
    u64& found = element<u64>(p.largest.address, index);
    if (p.chunks == 1) found = most;
    else atomicMax(&found, most);
  }
}
