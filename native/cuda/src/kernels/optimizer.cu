// Takes RANK, COUNT parameters, CHUNK, RULE, MOMENTS, the rules' tags, the table's columns, and
// KINDS: the code, type and state's type of each dtype among the parameters.
// A block works on one chunk of one parameter. The formulas are those of the CPU's `formulas.rs`.

struct Parameter {
  Operand state, weights, gradient;
  // The chunks of the parameters up to and including this one.
  i64 end;
  // Whether all three are dense, and are whole aligned packs.
  i64 is_packed;
};

struct Arguments {
  Walk<2, RANK> walks[COUNT];
  Parameter parameters[COUNT];
  Operand table;
  i64 row_step, column_step, is_flagged, is_decoupled;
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
  T rate, decay, shrink, kept, added, kept_square, added_square, correction, epsilon, momentum;
  // A moment below this is stored as 0.
  T negligible;
  // Nesterov's momentum, AMSGrad, or a centered variance.
  bool is_flagged;

  void set(const Arguments& p, int row) {
    auto setting = [&](int column) {
      return element<f64>(p.table.address, row * p.row_step + column * p.column_step);
    };
    f64 wide_rate = setting(RATE), wide_decay = setting(WEIGHT_DECAY), step = setting(STEP);
    rate = wide_rate, decay = wide_decay, epsilon = p.epsilon, is_flagged = p.is_flagged;
    shrink = correction = 1, negligible = same<T, f32> ? p.least_f32 : p.least_f64;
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

// Each thread takes UNROLL packs of N at a time, and loads them all before it stores any.
template <class S, class T, int N, int UNROLL> void update(const Arguments& p, int index, i64 start, Formula<T> formula) {
  constexpr bool has_master = !same<S, T>;
  constexpr int ROWS = MOMENTS + has_master;
  const Parameter& x = p.parameters[index];
  i64 length = p.walks[index].length;
  int count = least<i64>(length - start, CHUNK);
  ROLLED for (int first = threadIdx.x * N; first < count; first += UNROLL * BLOCK * N) {
    Pack<S, N> weights[UNROLL], gradients[UNROLL];
    Pack<T, N> state[UNROLL][ROWS + 1];
    i64 places[UNROLL];
    UNROLLED for (int u = 0; u < UNROLL; u++) {
      i64 i = start + least(first + u * BLOCK * N, count - N), at[2] = {i, i};
      if constexpr (N == 1) p.walks[index].locate(i, at);
      weights[u] = load<S, N>(x.weights.address, places[u] = at[0]);
      gradients[u] = load<S, N>(x.gradient.address, at[1]);
      UNROLLED for (int k = 0; k < ROWS; k++) state[u][k] = load<T, N>(x.state.address, k * length + i);
    }
    UNROLLED for (int u = 0; u < UNROLL; u++) {
      if (first + u * BLOCK * N >= count) break;
      Pack<T, N> updated;
      UNROLLED for (int n = 0; n < N; n++) {
        T weight = cast<T>(weights[u].lanes[n]), moments[3] = {};
        UNROLLED for (int k = 0; k < MOMENTS; k++) moments[k] = state[u][k].lanes[n];
        if constexpr (has_master) {
          T master = state[u][MOMENTS].lanes[n];
          if (bits<u32>(cast<T>(cast<S>(master))) == bits<u32>(weight)) weight = master;
        }
        weight = formula.apply(weight, cast<T>(gradients[u].lanes[n]), moments);
        UNROLLED for (int k = 0; k < MOMENTS; k++) {
          state[u][k].lanes[n] = fabs(moments[k]) < formula.negligible ? 0 : moments[k];
        }
        updated.lanes[n] = state[u][MOMENTS].lanes[n] = weight;
      }
      UNROLLED for (int k = 0; k < ROWS; k++) store(x.state.address, k * length + start + first + u * BLOCK * N, state[u][k]);
      store(x.weights.address, places[u], convert<S>(updated));
    }
  }
}

template <class S, class T> void update_chunk(const Arguments& p, int index, i64 start) {
  // It takes float64 arithmetic, which is too slow for every thread to do.
  __shared__ Formula<T> formula;
  if (threadIdx.x == 0) formula.set(p, index);
  __syncthreads();
  if (p.parameters[index].is_packed) update<S, T, 16 / sizeof(T), MOMENTS < 2 ? 2 : 1>(p, index, start, formula);
  else update<S, T, 1, 2>(p, index, start, formula);
}

KERNEL {
  int index = 0;
  while (blockIdx.x >= p.parameters[index].end) index++;
  i64 start = (blockIdx.x - (index ? p.parameters[index - 1].end : 0)) * CHUNK;
  switch (p.parameters[index].weights.code) {
#define X(code, S, T) case code: return update_chunk<S, T>(p, index, start);
    KINDS(X)
#undef X
  }
}
