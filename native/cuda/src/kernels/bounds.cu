// Takes RANK. Reports a position that is outside its axis.

struct Arguments {
  Walk<1, RANK> walk;
  Operand index;
  u64 status;
  i64 lowest, size;
};

KERNEL {
  for (Team team; team.job < p.walk.length; team.next()) {
    i64 at[1];
    p.walk.locate(team.job, at);
    i64 position = load<i64>(p.index, at[0]);
    if (position < p.lowest || position >= p.size) report(p.status, position);
  }
}
