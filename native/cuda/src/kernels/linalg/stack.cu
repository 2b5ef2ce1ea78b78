// Stacks of matrices of any dtype and layout, read and written as T.

// As `Form` in `stack.rs`.
constexpr i64 BELOW = 1, ABOVE = 2, CONJUGATE = 4, UNIT_DIAGONAL = 8, REAL_DIAGONAL = 16;

struct Matrix {
  Operand x;
  i64 start, row_step, column_step, form;
  R unit, share;
  // Set if it holds NaN or infinity. It then reads as the identity, on which every iteration ends.
  bool is_refused;

  bool has(i64 i, i64 j) const { return i == j || form & (i > j ? BELOW : ABOVE); }

  T get(i64 i, i64 j) const {
    if (is_refused || (i == j && form & UNIT_DIAGONAL)) return T(i == j);
    T value = has(i, j) ? scaled(load<T>(x, start + i * row_step + j * column_step), share) : T(0);
    return i == j && form & REAL_DIAGONAL ? T(re(value)) : form & CONJUGATE ? conjugate(value) : value;
  }

  // The value is a T, or an R if the matrix may be real.
  template <class V> void set(i64 i, i64 j, V value) const {
    store(x, start + i * row_step + j * column_step, scaled(form & CONJUGATE ? conjugate(value) : value, unit));
  }
};

struct Stack {
  // `largest` is a number, or has a magnitude for each matrix, whose power of two is its unit.
  Operand x, largest;
  i64 step, row_step, column_step, form;

  Matrix operator[](i64 index) const {
    R most = largest.code < 0 ? 1 : (R)element<f64>(largest.address, index), unit = power_of_two(most);
    return {x, index * step, row_step, column_step, form, unit, 1 / unit, !isfinite(most)};
  }
};

// In the order of `Fault` in `faults.rs`.
enum Fault { NOT_CONVERGED, NOT_FINITE, SINGULAR, INDEFINITE, FAULTS };

struct Status {
  u64 address;
  i64 count;

  // Of all that are reported, the host hears of the first matrix.
  void report(i64 index, Fault fault) const { raise((count - index) * FAULTS + fault); }
  // Asks for another attempt with a wider range.
  void doubt() const { raise((count + 1) * FAULTS); }

  void raise(u64 value) const {
    element<i64>(address, 0) = 1;
    atomicMax(&element<u64>(address, 1), value);
  }
};
