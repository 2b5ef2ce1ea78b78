// What the two Jacobi methods share.

// Random matrices take under 15, and each 16 digits by which a column has to shrink take one more.
constexpr int MOST_SWEEPS = 60;
// Beside a balanced matrix, an element or a column up to this is left as it is.
constexpr R NEGLIGIBLE = EPSILON * EPSILON;

// Two of an even number of places. Each two meet once in `places - 1` rounds of `places / 2` pairs.
struct Pairing {
  int a, b;

  Pairing(int places, int round, int pair) {
    int turning = places - 1;
    a = round + pair - (round + pair >= turning ? turning : 0);
    b = pair == 0 ? turning : round - pair + (round < pair ? turning : 0);
  }
};

// It is held as small corrections, so that many of them do not change a vector's length. Both have
// the phase of the element that it zeroes.
struct Rotation {
  T sine, half_tangent;

  // The tangent of the lesser angle that makes `[[first, joint], [joint, second]]` diagonal.
  static R tangent(R first, R second, R joint) {
    R ratio = (second - first) / (2 * joint), size = fabs(ratio);
    return copysign(1 / (size + (size < 1 / EPSILON ? sqrt(1 + size * size) : size)), ratio);
  }

  static Rotation of(R tangent, T phase) {
    R secant = sqrt(1 + tangent * tangent);
    return {scaled(phase, tangent / secant), scaled(phase, tangent / (1 + secant))};
  }

  // The one that turns rows as this turns columns.
  Rotation for_rows() const { return {conjugate(sine), conjugate(half_tangent)}; }

  void turn(T& a, T& b) const {
    T x = a, y = b;
    a = x - conjugate(sine) * (y + half_tangent * x);
    b = y + sine * (x - conjugate(half_tangent) * y);
  }
};

// Where `keys[index]` stands if the keys rise.
inline int place_of(const T* keys, int count, int index) {
  int place = 0;
  for (int i = 0; i < count; i++) place += re(keys[i]) < re(keys[index]) || (keys[i] == keys[index] && i < index);
  return place;
}
