// A thread has 8 rows and up to 8 queries, and neighbours share a group.

#define RESIDENT 2

KERNEL {
  i64 runs = p.pitch / 8, lanes = p.group / 8;
  f32 cosine_error = p.cosine_error, square_error = p.square_error;
  for (Team team; team.job < (p.queries.count + 7) / 8 * runs; team.next()) {
    u32 first = (u32)team.job / (u32)runs * 8, run = (u32)team.job % (u32)runs;
    int left = p.corpus.count - 8 * run;
    Pack<f16, 8> cosines[8];
    UNROLLED for (int q = 0; q < 8; q++) {
      if (first + q < p.queries.count) cosines[q] = load<f16, 8>(p.cosines.address, (first + q) * p.pitch + 8 * run);
    }
    Terms rows[8];
    UNROLLED for (int i = 0; i < 8; i += 4) {
      Four lengths = load<f32, 4>(p.corpus_lengths.address, 8 * run + i);
      UNROLLED for (int j = 0; j < 4; j++) rows[i + j] = row_terms(p, lengths.lanes[j]);
    }
    UNROLLED for (int q = 0; q < 8; q++) {
      if (first + q >= p.queries.count) break;
      Terms query = query_terms(p, first + q);
      Bounds peak{-INFINITE, -INFINITE};
      auto raise = [&](Bounds other) { peak = {fmax(peak.low, other.low), fmax(peak.high, other.high)}; };
      UNROLLED for (int i = 0; i < 8; i++) {
        if (i < left && allows(p, first + q, 8 * run + i)) raise(bounds_of(query, rows[i], cosines[q].lanes[i], cosine_error, square_error));
      }
      ROLLED for (int gap = 1; gap < (int)lanes; gap *= 2) raise(across(peak, gap));
      if (left > 0 && (run & (lanes - 1)) == 0) {
        element<Bounds>(p.peaks.address, (first + q) * p.groups + (run >> __ffs(lanes) - 1)) = peak;
      }
    }
  }
}
