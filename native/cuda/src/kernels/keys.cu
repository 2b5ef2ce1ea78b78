// Takes RANK and PICKERS. Checks the positions of some indices, and writes one dense key for each
// set of them: `start` plus their distances, or `none` if one is bad.

struct Arguments {
  Walk<PICKERS, RANK> walk;
  Picker pickers[PICKERS];
  Operand keys;
  u64 status;
  i64 start, none, wide_keys;
};

KERNEL {
  for (Team team; team.job < p.walk.length; team.next()) {
    i64 at[PICKERS], key = p.start;
    p.walk.locate(team.job, at);
    bool is_inside = true;
    UNROLLED for (int n = 0; n < PICKERS; n++) {
      i64 position = load<i64>(p.pickers[n].index, at[n]);
      if (p.pickers[n].resolve(position, p.status)) key += position; else is_inside = false;
    }
    if (p.wide_keys) element<i64>(p.keys.address, team.job) = is_inside ? key : p.none;
    else element<i32>(p.keys.address, team.job) = is_inside ? key : p.none;
  }
}
