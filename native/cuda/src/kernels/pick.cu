// Takes RANK, PICKERS and the type A that values move or add in. The layouts are those of the
// values, the table and the indices. One thread takes all of `serial` in order, so that of two
// writes to one element the later wins, and sums are the same on every run.

enum Mode { Gather, Replace, Add };

struct Picker { Operand index; i64 size, stride; };

struct Arguments {
  Walk<2 + PICKERS, RANK> parallel, serial;
  Operand values, table;
  Picker pickers[PICKERS];
  i64 mode;
};

KERNEL {
  for (Team team; team.job < p.parallel.length; team.next()) {
    i64 outer[2 + PICKERS], inner[2 + PICKERS];
    p.parallel.locate(team.job, outer);
    for (i64 i = 0; i < p.serial.length; i++) {
      p.serial.locate(i, inner);
      i64 value = outer[0] + inner[0], entry = outer[1] + inner[1];
      // Another thread of the host may have changed an index since it was checked.
      bool inside = true;
      for (int n = 0; n < PICKERS; n++) {
        i64 position = load<i64>(p.pickers[n].index, outer[2 + n] + inner[2 + n]);
        if (position < 0) position += p.pickers[n].size;
        inside &= (u64)position < (u64)p.pickers[n].size;
        if (inside) entry += position * p.pickers[n].stride;
      }
      if (p.mode == Gather) {
        store(p.values, value, inside ? load<A>(p.table, entry) : 0);
      } else if (inside) {
        A x = load<A>(p.values, value);
        store(p.table, entry, p.mode == Add ? load<A>(p.table, entry) + x : x);
      }
    }
  }
}
