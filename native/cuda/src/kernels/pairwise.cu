// Turns a dense matrix of dot products into cosines or distances. It takes their type W, and V, which
// divides the columns. A pair whose formula would cancel, or that lacks a length, is scored afresh.

#define RESIDENT 4

// A distance may lose three bits to the formula.
constexpr W CLOSE = 0.125;

struct Arguments {
  Vectors a, b;
  // The lengths are squared for distances.
  Operand a_lengths, b_lengths, out;
  i64 length, metric;
  Divisor runs;
};

KERNEL {
  i64 all = p.a.count * p.runs.size;
  for (Team team(WARP); team.job * WARP < all; team.next()) {
    i64 job = least(team.job * WARP + team.lane, all - 1), row = p.runs.quotient(job), column = (job - row * p.runs.size) * V;
    u32 doubtful = 0;
    if (team.job * WARP + team.lane < all) {
      Pack<W, V> scores = load<W, V>(p.out.address, job * V), lengths = load<W, V>(p.b_lengths.address, column);
      W x = element<W>(p.a_lengths.address, row);
      UNROLLED for (int i = 0; i < V; i++) {
        W &score = scores.lanes[i], y = lengths.lanes[i];
        if (p.metric == COSINE) {
          score /= x * y == 0 ? 1 : x * y;
          if (fabs(score) > 1) score = copysign((W)1, score);
          doubtful |= (score != score) << i;
        } else {
          W squares = x + y;
          score = fma((W)-2, score, squares);
          doubtful |= !(score >= squares * CLOSE) << i;
          score = sqrt(score);
        }
      }
      store<W, V>(p.out.address, job * V, scores);
    }
    // Adding up a warp's sums costs more than a short vector's terms.
    for (; p.length < 2 * WARP && doubtful; doubtful &= doubtful - 1) {
      int i = __ffs(doubtful) - 1;
      element<W>(p.out.address, job * V + i) = exact_score<W, 1>(p.metric, p.a, row, p.b, column + i, p.length);
    }
    for (u32 lanes; (lanes = __ballot_sync(~0u, doubtful != 0));) {
      int owner = __ffs(lanes) - 1, i = __ffs(doubtful) - 1;
      W score = exact_score<W, WARP>(p.metric, p.a, shuffle(row, owner), p.b, shuffle(column + i, owner), p.length);
      if (team.lane == owner) element<W>(p.out.address, job * V + i) = score, doubtful &= doubtful - 1;
    }
  }
}
