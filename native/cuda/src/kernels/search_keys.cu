// Turns dense scores of type W into integers of type K in place, the greater the nearer, with NaN and then
// the rows that are not allowed at the bottom. Or, if there are `indices`, turns the best of those back.

struct Arguments {
  Operand scores, allowed, indices;
  i64 length, has_indices, is_distance, query_step, row_step;
  Divisor rows;
};

KERNEL {
  constexpr K BARRED = (K)1 << (8 * sizeof(K) - 1);
  auto flipped = [](K word) { return word < 0 ? word ^ ~BARRED : word; };
  for (Team team; team.job < p.length; team.next()) {
    K& word = element<K>(p.scores.address, team.job);
    if (p.has_indices) {
      if (word == BARRED) element<i64>(p.indices.address, team.job) = -1;
      // The two least keys are those of NaNs.
      W score = bits<W>(flipped(word));
      word = bits<K>(p.is_distance ? fabs(score) : score);
    } else {
      i64 query = p.rows.quotient(team.job), row = team.job - query * p.rows.size;
      // Adding zero turns -0 into 0, with which it ties.
      W score = (p.is_distance ? -bits<W>(word) : bits<W>(word)) + 0;
      bool is_allowed = element<u8>(p.allowed.address, query * p.query_step + row * p.row_step);
      word = !is_allowed ? BARRED : score != score ? BARRED + 1 : flipped(bits<K>(score));
    }
  }
}
