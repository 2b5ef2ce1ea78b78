// Takes RANK. Copies the rows of a small table that a mask picks. A thread has one element.

struct Arguments {
  Walk<1, RANK> elements, truths;
  Operand table, mask, out;
  // The elements under one truth value, and in the output.
  i64 row, total;
  u64 status;
};

KERNEL {
  for (Team team; team.job < p.elements.length; team.next()) {
    i64 own = team.job / p.row, picked = 0, at[1];
    bool is_set = false;
    for (i64 i = 0; i <= own; i++) {
      p.truths.locate(i, at);
      is_set = load<bool>(p.mask, at[0]);
      picked += is_set;
    }
    i64 place = (picked - 1) * p.row + team.job % p.row;
    p.elements.locate(team.job, at);
    if (is_set && place < p.total) store(p.out, place, load<u64>(p.table, at[0]));
    bool is_last = team.job == p.elements.length - 1;
    if (is_last && picked * p.row != p.total) report(p.status, picked * p.row);
  }
}
