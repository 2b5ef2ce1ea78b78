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

// Of the number above 0 and at most 1 that a word stands for. Signed and T have the word's width.
template <class T, class Signed, class Word> T log_of_unit(Word word) {
  constexpr int FRACTION_BITS = same<T, f32> ? 23 : 52;
  T x = ((T)(Signed)(word >> 1) + (T)0.5) * (T)(same<T, f32> ? 0x1p-31 : 0x1p-63);
  Signed power = (bits<Signed>(x) - bits<Signed>((T)0.7071067811865476)) >> FRACTION_BITS;
  T m = bits<T>(bits<Word>(x) - ((Word)power << FRACTION_BITS)), s = (m - 1) / (m + 1), sum = 0;
  UNROLLED for (int k = same<T, f32> ? 4 : 9; k >= 0; k--) sum = sum * (s * s) + (T)(1.0 / (2 * k + 1));
  return (T)power * (T)0.6931471805599453 + 2 * (s * sum);
}
