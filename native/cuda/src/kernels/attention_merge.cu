// Joins the parts of split keys. A warp has 32 features of a query, and a lane reads each 32nd peak.

KERNEL {
  i64 runs = (p.width + WARP - 1) / WARP;
  for (Team team(WARP); team.job < p.heads.length * p.queries * runs; team.next()) {
    u32 line = (u32)team.job / (u32)runs, query = line % (u32)p.queries;
    int feature = (u32)team.job % (u32)runs * WARP + team.lane, splits = p.splits, pitch = p.width + 2;
    Head head = head_at<T, M>(p, line / (u32)p.queries);
    u64 parts = part_of(p, head.index, query, 0);
    W top = -INFINITE, sum = 0, total = 0;
    for (int i = team.lane; i < splits; i += WARP) top = fmax(top, element<W>(parts, i * pitch + p.width));
    top = fold<WARP>(top, [](W a, W b) { return fmax(a, b); });
    if (feature >= p.width) continue;
#pragma unroll 8
    for (int i = 0; i < splits; i++) {
      W weight = weight_of(element<W>(parts, i * pitch + p.width), top);
      sum = fma(weight, element<W>(parts, i * pitch + feature), sum);
      total = fma(weight, element<W>(parts, i * pitch + p.width + 1), total);
    }
    element<T>(head.out, query * p.out.row_step + feature) = cast<T>(total == 0 ? 0 : sum / total);
  }
}
