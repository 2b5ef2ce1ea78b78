// One step. The left factor is the hidden state before it.

struct Arguments {
  Product product;
  Operand projected, bias, hidden, earlier_cell, cell, saved;
  i64 gates, batch, jobs;
  Divisor units;
};

inline T sigmoid(T x) { return 1 / (1 + exp(-x)); }

KERNEL {
  i64 units = p.units.size, plane = p.batch * units;
  for (Team team(p.product.terms ? WARP : 1); team.job < p.jobs; team.next()) {
    i64 row = p.units.quotient(team.job), unit = team.job - row * units;
    auto column = [&](int gate) { return least(gate, p.gates - 1) * units + unit; };
    T of_hidden[4], of_input[4];
    if (p.product.terms) {
      T sum = p.product.own(8 * row, p.batch, column);
      UNROLLED for (int gate = 0; gate < 4; gate++) of_hidden[gate] = shuffle(sum, 8 * gate + team.lane % 8);
      row = 8 * row + team.lane;
      if (team.lane >= 8 || row >= p.batch) continue;
    }
    UNROLLED for (int gate = 0; gate < 4; gate++) {
      i64 at = row * p.gates * units + column(gate);
      if (!p.product.terms) of_hidden[gate] = element<T>(p.product.given.address, at);
      of_hidden[gate] += element<T>(p.bias.address, column(gate));
      of_input[gate] = element<T>(p.projected.address, at);
    }
    i64 at = row * units + unit;
    T saved[4] = {sigmoid(of_input[0] + of_hidden[0]), sigmoid(of_input[1] + of_hidden[1])}, hidden;
    if (p.gates == 4) {
      auto& [input, forget, candidate, output] = saved;
      candidate = tanh(of_input[2] + of_hidden[2]), output = sigmoid(of_input[3] + of_hidden[3]);
      T cell = forget * element<T>(p.earlier_cell.address, at) + input * candidate;
      element<T>(p.cell.address, at) = cell, hidden = tanh(cell) * output;
    } else {
      auto& [reset, kept, candidate, product] = saved;
      product = of_hidden[2], candidate = tanh(reset * product + of_input[2]);
      hidden = (element<T>(p.product.left.address, at) - candidate) * kept + candidate;
    }
    element<T>(p.hidden.address, at) = hidden;
    UNROLLED for (int i = 0; i < 4; i++) element<T>(p.saved.address, i * plane + at) = saved[i];
  }
}
