// What normalisation and its gradients share. It takes the float type T.

// Subtracts a mean and divides by a deviation.
struct Standard {
  // The mean in two parts, since float32 may not tell it from the values around it.
  T high, low, scale;

  // `inverse` is 1 over the deviation.
  template <class Total> static Standard from(Total total, f64 inverse) {
    T high = total.origin + total.offset;
    return {high, (T)((((f64)high - total.origin) - total.offset) * inverse), (T)inverse};
  }

  T of(T x) const { return CENTERED ? fma(x - high, scale, low) : x * scale; }
};
