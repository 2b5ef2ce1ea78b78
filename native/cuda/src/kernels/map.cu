// Takes RANK, OPERANDS and BODY, which computes one element or one pack. The output is operand 0.

struct Arguments {
  Walk<OPERANDS, RANK> walk;
  Operand x[OPERANDS];
  u64 status;
};

KERNEL {
  for (Team team; team.job < p.walk.length; team.next()) {
    i64 at[OPERANDS];
    p.walk.locate(team.job, at);
    BODY
  }
}
