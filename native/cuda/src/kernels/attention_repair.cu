// A warp looks for NaN in a query's result.

KERNEL {
  for (Team team(WARP); team.job < p.heads.length * p.queries; team.next()) {
    Head head = head_at<T, M>(p, team.job / p.queries);
    i64 query = team.job % p.queries;
    bool is_spoilt = false;
    for (i64 i = team.lane; i < p.width; i += WARP) {
      W result = cast<W>(element<T>(head.out, query * p.out.row_step + i));
      is_spoilt |= result != result;
    }
    if (__any_sync(~0u, is_spoilt)) repair(p, head, query, 0);
  }
}
