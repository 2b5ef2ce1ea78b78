// One section of a recursive filter, and its lines. It works in float64, as the CPU does: a narrow
// filter magnifies each rounding of its state by thousands.

struct Lines {
  // Where each line starts in the signal and in the result.
  Walk<2, RANK> starts;
  // The states are dense, with those of a line adjacent.
  Operand signal, result, b, a, first, last;
  i64 length, signal_step, result_step, b_count, b_step, a_count, a_step, order, section;
  u64 status;
  i64 reads_single, writes_single;

  f64 lead() const { return load<f64>(a, 0); }
  f64 numerator(i64 k) const { return k < b_count ? load<f64>(b, k * b_step) / lead() : 0; }
  f64 denominator(i64 k) const { return k < a_count ? load<f64>(a, k * a_step) / lead() : 0; }

  void check() const {
    if (blockIdx.x == 0 && threadIdx.x == 0 && lead() == 0) report(status, section);
  }

  f64 read(const i64 (&at)[2], i64 time) const {
    i64 place = at[0] + time * signal_step;
    return reads_single ? element<f32>(signal.address, place) : element<f64>(signal.address, place);
  }

  void write(const i64 (&at)[2], i64 time, f64 y) const {
    i64 place = at[1] + time * result_step;
    if (writes_single) element<f32>(result.address, place) = y;
    else element<f64>(result.address, place) = y;
  }
};
