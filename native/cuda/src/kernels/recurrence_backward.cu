// The gradients of the states at one time, and from them those of the products of the step before it.
// The left factor is the gradient of the next step's product with the hidden state, and the weight is
// transposed. From launch to launch, `of_hidden` and `of_cell` hold what bypasses that product.

struct Arguments {
  Product product;
  // The states are an LSTM's cell states, or a GRU's hidden ones.
  Operand given_hidden, given_cell, before, after, saved, of_input, of_product, of_hidden, of_cell;
  i64 gates, batch, units, jobs, is_first, is_last;
  Divisor runs;
};

inline T sigmoid_slope(T gate) { return (1 - gate) * gate; }
inline T tanh_slope(T value) { return 1 - value * value; }

KERNEL {
  for (Team team(p.product.terms ? WARP : 1); team.job < p.jobs; team.next()) {
    i64 row = p.runs.quotient(team.job), unit = team.job - row * p.runs.size;
    T hidden = 0;
    if (p.product.terms) {
      hidden = p.product.own(8 * row, p.batch, [&](int j) { return least(4 * unit + j, p.units - 1); });
      row = 8 * row + team.lane % 8, unit = 4 * unit + team.lane / 8;
      if (row >= p.batch || unit >= p.units) continue;
    }
    auto own = [&](Operand x, int plane = 0) -> T& { return element<T>(x.address, (plane * p.batch + row) * p.units + unit); };
    auto gate = [&](Operand x, int index) -> T& { return element<T>(x.address, (row * p.gates + index) * p.units + unit); };
    if (!p.product.terms && !p.is_last) hidden = own(p.product.given);
    hidden += own(p.given_hidden);
    T cell = p.gates == 4 ? own(p.given_cell) : 0;
    if (!p.is_last && p.gates == 4) cell += own(p.of_cell);
    if (!p.is_last && p.gates == 3) hidden += own(p.of_hidden);
    if (p.is_first) {
      own(p.of_hidden) = hidden;
      if (p.gates == 4) own(p.of_cell) = cell;
      continue;
    }
    T saved[4] = {own(p.saved, 0), own(p.saved, 1), own(p.saved, 2), own(p.saved, 3)}, before = own(p.before);
    if (p.gates == 4) {
      auto [input, forget, candidate, output] = saved;
      T squashed = tanh(own(p.after));
      cell += hidden * output * tanh_slope(squashed);
      gate(p.of_input, 0) = cell * candidate * sigmoid_slope(input);
      gate(p.of_input, 1) = cell * before * sigmoid_slope(forget);
      gate(p.of_input, 2) = cell * input * tanh_slope(candidate);
      gate(p.of_input, 3) = hidden * squashed * sigmoid_slope(output);
      own(p.of_cell) = cell * forget;
    } else {
      auto [reset, kept, candidate, product] = saved;
      T inner = hidden * (1 - kept) * tanh_slope(candidate);
      gate(p.of_input, 0) = gate(p.of_product, 0) = inner * product * sigmoid_slope(reset);
      gate(p.of_input, 1) = gate(p.of_product, 1) = hidden * (before - candidate) * sigmoid_slope(kept);
      gate(p.of_input, 2) = inner, gate(p.of_product, 2) = inner * reset;
      own(p.of_hidden) = hidden * kept;
    }
  }
}
