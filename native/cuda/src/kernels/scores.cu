// The cosine or the distance of each query and each row, into a dense matrix.

struct Arguments {
  Operand queries, corpus, out;
  i64 count, rows, length, query_step, query_term, row_step, row_term, lanes, cosine;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.count * p.rows; team.next()) {
    // Neighbouring teams share a row, so that the corpus comes from memory once.
    i64 query = team.job % p.count, row = team.job / p.count;
    auto x = [&](i64 i) { return load<f64>(p.queries, query * p.query_step + i * p.query_term); };
    auto y = [&](i64 i) { return load<f64>(p.corpus, row * p.row_step + i * p.row_term); };
    f64 x_scale = 1, y_scale = 1, xy = 0, xx = 0, yy = 0;
    // Only float64 can overflow or vanish when it is squared.
    if (p.cosine && p.out.code == 6) {
      auto larger = [](f64 a, f64 b) { return fmax(a, b); };
      x_scale = y_scale = 0x1p-1000;
      for (i64 i = team.lane; i < p.length; i += team.lanes) {
        x_scale = fmax(x_scale, fabs(x(i)));
        y_scale = fmax(y_scale, fabs(y(i)));
      }
      x_scale = 1 / team.fold(x_scale, larger);
      y_scale = 1 / team.fold(y_scale, larger);
    }
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      f64 a = x(i), b = y(i);
      if (p.cosine) {
        a *= x_scale;
        b *= y_scale;
        xy = fma(a, b, xy);
        yy = fma(b, b, yy);
      } else {
        a -= b;
      }
      xx = fma(a, a, xx);
    }
    f64 score = sqrt(team.sum(xx));
    if (p.cosine) {
      f64 lengths = score * sqrt(team.sum(yy));
      score = team.sum(xy) / (lengths == 0 ? 1 : lengths);
      if (fabs(score) > 1) score = copysign(1.0, score);
    }
    if (team.lane == 0) store(p.out, query * p.rows + row, score);
  }
}
