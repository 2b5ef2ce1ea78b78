// Lists the first k of each dense line in the order of their indices, given what `selection.cu` found
// at position k - 1.

struct Arguments {
  Chunks chunks;
  Operand x, found, values, indices;
  Ranking ranking;
  i64 k;
};

enum { Earlier = 1, Tied };

KERNEL {
  i64 line = p.chunks.line(), counts[2], ties = element<i64>(p.found.address, 2 * line + 1) + 1;
  K bar = element<u64>(p.found.address, 2 * line);
  auto read = [&](i64 i) { return element<S>(p.x.address, line * p.chunks.length + i); };
  auto test = [&](S x) { return p.ranking.of(x) < bar ? Earlier : p.ranking.of(x) == bar ? Tied : 0; };
  compact<2, 8>(p.chunks, counts, read, test, [&](i64 i, int kind, const i64 (&before)[2]) {
    u64 place = before[0] + least(before[1], ties);
    if ((kind == Tied && before[1] >= ties) || place >= p.k) return;
    element<S>(p.values.address, line * p.k + place) = read(i);
    element<i64>(p.indices.address, line * p.k + place) = i;
  });
}
