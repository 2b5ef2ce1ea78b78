// What random values are made of, from words of 32 or 64 bits, as on the CPU.

template <class Word> Word random_word(u64 seed, u64 draw, u64 position) {
  constexpr int EACH = 16 / sizeof(Word);
  auto words = bits<Pack<Word, EACH>>(philox(seed, draw, position / EACH));
  Word word = words.lanes[0];
  UNROLLED for (int i = 1; i < EACH; i++) word = position % EACH == i ? words.lanes[i] : word;
  return word;
}

// A retry reads the same place of a far draw.
template <class Word> __noinline__ Word retried(u64 seed, u64 draw, u64 position, Word value, Word bound) {
  while (value * bound < -bound % bound) value = random_word<Word>(seed, draw += 1ull << 56, position);
  return value;
}

// Lemire's method, for the `value` at `position`.
template <class Word> Word below(u64 seed, u64 draw, u64 position, Word value, Word bound) {
  if (value * bound < bound) value = retried(seed, draw, position, value, bound);
  return sizeof(Word) == 4 ? (u64)value * bound >> 32 : __umul64hi(value, bound);
}

// The logarithm of a positive normal number. Here and below, Signed and T have the word's width.
template <class T, class Signed> T log_of(T x) {
  constexpr int FRACTION_BITS = same<T, f32> ? 23 : 52;
  Signed power = (bits<Signed>(x) - bits<Signed>((T)0.7071067811865476)) >> FRACTION_BITS;
  T m = bits<T>((Signed)(bits<Signed>(x) - power * ((Signed)1 << FRACTION_BITS))), s = (m - 1) / (m + 1), sum = 0;
  UNROLLED for (int k = same<T, f32> ? 4 : 9; k >= 0; k--) sum = sum * (s * s) + (T)(1.0 / (2 * k + 1));
  return (T)power * (T)0.6931471805599453 + 2 * (s * sum);
}

template <class T> constexpr T WORD_UNIT = same<T, f32> ? 0x1p-31 : 0x1p-63;

// Of the number above 0 and at most 1 that a word stands for.
template <class T, class Signed, class Word> T log_of_unit(Word word) {
  return log_of<T, Signed>(((T)(Signed)(word >> 1) + (T)0.5) * WORD_UNIT<T>);
}

// The series in x squared of cos x from 0, and of sin(x) / x from 1.
template <int FIRST, class T> T wave(T square) {
  T sum = 0;
  UNROLLED for (int k = same<T, f32> ? 4 : 8; k >= 0; k--) {
    f64 factorial = 1;
    UNROLLED for (int j = 1; j <= k; j++) factorial *= -(2 * j + FIRST - 1) * (2 * j + FIRST);
    sum = sum * square + (T)(1 / factorial);
  }
  return sum;
}

// The cosine and sine of the share of a turn that a word stands for.
template <class T, class Signed, class Word> Pack<T, 2> turn(Word word) {
  constexpr int BITS = 8 * sizeof(Word);
  Word quarters = (Word)(word + ((Word)1 << (BITS - 3))) >> (BITS - 2);
  T x = (T)(Signed)(word - (quarters << (BITS - 2))) * ((T)3.141592653589793 * WORD_UNIT<T>);
  T cosine = wave<0>(x * x), sine = x * wave<1>(x * x);
  Pack<T, 2> both;
  UNROLLED for (int which = 0; which < 2; which++, quarters--) {
    T side = quarters & 1 ? -sine : cosine;
    both.lanes[which] = quarters & 2 ? -side : side;
  }
  return both;
}

// The Box-Muller transform.
template <class T, class Signed, class Word> Pack<T, 2> normals(Word radial, Word angular) {
  T radius = sqrt(-2 * log_of_unit<T, Signed>(radial));
  Pack<T, 2> point = turn<T, Signed>(angular);
  return {{radius * point.lanes[0], radius * point.lanes[1]}};
}
