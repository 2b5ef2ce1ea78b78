// Stacks of matrices of any dtype and layout, read and written as T, which is f32 or f64.

constexpr bool IS_SINGLE = same<T, f32>;
constexpr T EPSILON = IS_SINGLE ? 0x1p-23 : 0x1p-52;
constexpr T LEAST_NORMAL = IS_SINGLE ? 0x1p-126 : 0x1p-1022;

// The power of two at or below a magnitude, within the range where its reciprocal is normal.
inline T power_of_two(T magnitude) {
  T within = magnitude < LEAST_NORMAL ? LEAST_NORMAL : magnitude;
  within = within > 1 / LEAST_NORMAL ? 1 / LEAST_NORMAL : within;
  if constexpr (IS_SINGLE) return bits<f32>(bits<u32>((f32)within) >> 23 << 23);
  else return bits<f64>(bits<u64>((f64)within) >> 52 << 52);
}

// As in `stack.rs`.
constexpr i64 BELOW = 1, ABOVE = 2;

struct Matrix {
  Operand x;
  i64 start, row_step, column_step, halves;
  T unit, share;
  // Set if it holds NaN or infinity. It then reads as the identity, on which every iteration ends.
  bool is_refused;

  bool has(i64 i, i64 j) const { return i == j || halves & (i > j ? BELOW : ABOVE); }

  T get(i64 i, i64 j) const {
    if (is_refused) return i == j;
    return has(i, j) ? load<T>(x, start + i * row_step + j * column_step) * share : 0;
  }

  void set(i64 i, i64 j, T value) const {
    store(x, start + i * row_step + j * column_step, value * unit);
  }
};

struct Stack {
  // `largest` is a number, or has a magnitude for each matrix, whose power of two is its unit.
  Operand x, largest;
  i64 step, row_step, column_step, halves;

  Matrix operator[](i64 index) const {
    T most = largest.code < 0 ? 1 : (T)element<f64>(largest.address, index), unit = power_of_two(most);
    return {x, index * step, row_step, column_step, halves, unit, 1 / unit, !isfinite(most)};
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
