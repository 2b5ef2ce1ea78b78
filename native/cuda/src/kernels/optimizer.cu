// Takes RANK, COUNT parameters, CHUNK, RULE, MOMENTS, the rules' tags and the table's columns.
// A block works on one chunk of one parameter. The formulas are those of the CPU's `formulas.rs`.

struct Parameter {
  Operand state, weights, gradient;
  // The chunks of the parameters up to and including this one.
  i64 end;
};

struct Arguments {
  Walk<2, RANK> walks[COUNT];
  Parameter parameters[COUNT];
  u64 table;
  i64 row_step, column_step, is_flagged, is_decoupled, f64_code;
  f64 first, second, epsilon, least_f32, least_f64;
};

inline f64 power(f64 base, u64 exponent) {
  f64 result = 1;
  for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

template <class T> struct Formula {
  T rate, decay, shrink = 1, kept, added, kept_square, added_square, correction = 1, epsilon, momentum;
  // Nesterov's momentum, AMSGrad, or a centered variance.
  bool is_flagged;

  Formula(const Arguments& p, int row) {
    auto setting = [&](int column) {
      return element<f64>(p.table, row * p.row_step + column * p.column_step);
    };
    f64 wide_rate = setting(RATE), wide_decay = setting(WEIGHT_DECAY), step = setting(STEP);
    rate = wide_rate, decay = wide_decay, epsilon = p.epsilon, is_flagged = p.is_flagged;
    momentum = kept = p.first, added = 1 - p.first;
    kept_square = p.second, added_square = 1 - p.second;
    if constexpr (RULE == SGD) {
      kept = step > 1 ? p.first : 0, added = step > 1 ? 1 - p.second : 1;
    } else if constexpr (RULE == ADAM) {
      u64 count = step > 0 ? truncated<u64>(step) : 0;
      rate = wide_rate / (1 - power(p.first, count));
      correction = 1 / sqrt(1 - power(p.second, count));
      if (p.is_decoupled) decay = 0, shrink = 1 - wide_rate * wide_decay;
    }
  }

  T apply(T weight, T step, T (&m)[3]) const {
    if (decay != 0) step += decay * weight;
    if constexpr (RULE == SGD && MOMENTS > 0) {
      m[0] = kept * m[0] + added * step;
      step = is_flagged ? step + momentum * m[0] : m[0];
    } else if constexpr (RULE == ADAM) {
      m[0] = kept * m[0] + added * step;
      m[1] = kept_square * m[1] + added_square * (step * step);
      if constexpr (MOMENTS == 3) m[2] = m[2] > m[1] ? m[2] : m[1];
      step = m[0] / (sqrt(m[MOMENTS - 1]) * correction + epsilon);
    } else if constexpr (RULE == RMS_PROP) {
      T variance = m[0] = kept_square * m[0] + added_square * (step * step);
      if (is_flagged) {
        m[1] = kept_square * m[1] + added_square * step;
        variance -= m[1] * m[1];
        if (variance < 0) variance = 0;
      }
      step /= sqrt(variance) + epsilon;
      if (MOMENTS > 1 + is_flagged) step = m[MOMENTS - 1] = momentum * m[MOMENTS - 1] + step;
    }
    return weight * shrink - rate * step;
  }
};

// Whether a master weight rounds to this weight in the dtype of that code.
inline bool rounds_to(f32 master, f32 weight, i64 code) {
  switch (code) {
#define X(code, S) case code: return bits<u32>(cast<f32>(cast<S>(master))) == bits<u32>(weight);
    DTYPES(X)
#undef X
  }
  return false;
}

template <class T> void update(const Arguments& p, int index, i64 start, int lane, T negligible) {
  const Parameter& x = p.parameters[index];
  const Formula<T> formula(p, index);
  i64 length = p.walks[index].length, end = least(length, start + CHUNK);
  bool has_master = x.weights.code != x.state.code;
  for (i64 i = start + lane; i < end; i += BLOCK) {
    i64 at[2];
    p.walks[index].locate(i, at);
    auto state = [&](int row) -> T& { return element<T>(x.state.address, row * length + i); };
    T weight = load<T>(x.weights, at[0]), gradient = load<T>(x.gradient, at[1]), moments[3] = {};
    for (int k = 0; k < MOMENTS; k++) moments[k] = state(k);
    if (has_master && rounds_to(state(MOMENTS), weight, x.weights.code)) weight = state(MOMENTS);
    weight = formula.apply(weight, gradient, moments);
    for (int k = 0; k < MOMENTS; k++) state(k) = fabs(moments[k]) < negligible ? 0 : moments[k];
    if (has_master) state(MOMENTS) = weight;
    store(x.weights, at[0], weight);
  }
}

KERNEL {
  int index = 0;
  for (Team team(BLOCK); team.job < p.parameters[COUNT - 1].end; team.next()) {
    while (team.job >= p.parameters[index].end) index++;
    i64 start = (team.job - (index ? p.parameters[index - 1].end : 0)) * CHUNK;
    if (p.parameters[index].state.code == p.f64_code) {
      update<f64>(p, index, start, team.lane, p.least_f64);
    } else {
      update<f32>(p, index, start, team.lane, p.least_f32);
    }
  }
}
