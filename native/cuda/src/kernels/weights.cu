// The arithmetic of a resize's weighted sums: in floats, or for bytes in Pillow's fixed point.

template <class W> struct Weights {
  static constexpr W START = 0;
  static W of(f64 weight) { return weight; }
  static W add(W sum, W pixel, W weight) { return fma(pixel, weight, sum); }
  static W finish(W sum) { return sum; }
};

template <> struct Weights<i32> {
  static constexpr i32 FRACTION_BITS = 22, START = 1 << (FRACTION_BITS - 1);
  static i32 of(f64 weight) { return weight * (1 << FRACTION_BITS) + (weight < 0 ? -0.5 : 0.5); }
  static i32 add(i32 sum, i32 pixel, i32 weight) { return (u32)sum + (u32)(pixel * weight); }
  static i32 finish(i32 sum) { return sum < 0 ? 0 : least<i32>(sum >> FRACTION_BITS, 255); }
};
