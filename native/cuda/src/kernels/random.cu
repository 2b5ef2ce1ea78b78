// Takes the output's type S and the float type T. It draws what the CPU does, bit for bit.

enum Mode { Uniform, Normal, Integers, Bernoulli };

struct Arguments {
  u64 out, seed, draw;
  i64 length, mode;
  // The bits of two floats; the least integer and how many there are; or a threshold.
  u64 first, second;
  i64 digits;
};

struct Pair { u64 words[2]; };

// Philox 4x32-10.
Pair pair(u64 seed, u64 draw, u64 number) {
  u32 w0 = number, w1 = number >> 32, w2 = draw, w3 = draw >> 32, k0 = seed, k1 = seed >> 32;
  for (int round = 0; round < 10; round++, k0 += 0x9e3779b9, k1 += 0xbb67ae85) {
    u64 a = w0 * 0xd2511f53ull, b = w2 * 0xcd9e8d57ull;
    w0 = b >> 32 ^ w1 ^ k0, w2 = a >> 32 ^ w3 ^ k1, w1 = b, w3 = a;
  }
  return {{w0 | (u64)w1 << 32, w2 | (u64)w3 << 32}};
}

constexpr bool single = same<T, f32>;
constexpr int BITS = 8 * sizeof(T), FRACTION_BITS = single ? 23 : 52;
constexpr T UNIT = single ? 0x1p-31 : 0x1p-63;
constexpr int EACH = 128 / BITS;

// The pair as words as wide as T.
u64 word(Pair pair, int i) {
  u64 wide = i < EACH / 2 ? pair.words[0] : pair.words[1];
  return single ? (u32)(wide >> i % 2 * 32) : wide;
}

// Lemire's method. A retry reads the same place of a far draw.
u64 below(const Arguments& p, i64 position, u64 value) {
  u64 bound = p.second, draw = p.draw, mask = ~0ull >> (64 - BITS);
  while ((value * bound & mask) < bound && (value * bound & mask) < (-bound & mask) % bound) {
    value = word(pair(p.seed, draw += 1ull << 56, position / EACH), position % EACH);
  }
  return single ? value * bound >> 32 : __umul64hi(value, bound);
}

i64 signed_word(u64 word) { return single ? (i64)(i32)word : (i64)word; }
i64 word_of(T x) { return single ? bits<i32>((f32)x) : bits<i64>((f64)x); }

T logarithm(T x) {
  i64 power = (word_of(x) - word_of(0.7071067811865476)) >> FRACTION_BITS;
  T m = ldexp(x, (int)-power), s = (m - 1) / (m + 1), sum = 0;
#pragma unroll
  for (int k = single ? 4 : 9; k >= 0; k--) sum = sum * (s * s) + (T)(1.0 / (2 * k + 1));
  return (T)power * (T)0.6931471805599453 + 2 * (s * sum);
}

// The series in x squared of cos x from 0, and of sin(x) / x from 1.
T wave(T square, int first) {
  T sum = 0;
#pragma unroll
  for (int k = single ? 4 : 8; k >= 0; k--) {
    f64 factorial = 1;
#pragma unroll
    for (int j = 1; j <= k; j++) factorial *= -(2 * j + first - 1) * (2 * j + first);
    sum = sum * square + (T)(1 / factorial);
  }
  return sum;
}

// One of the two results of the Box-Muller transform.
T normal(u64 radial, u64 angular, int which) {
  T radius = sqrt(-2 * logarithm(((T)(i64)(radial >> 1) + (T)0.5) * UNIT));
  u64 quarters = (angular + (1ull << (BITS - 3))) >> (BITS - 2) & 3;
  T x = (T)signed_word(angular - (quarters << (BITS - 2))) * ((T)3.141592653589793 * UNIT);
  quarters -= which;
  T turn = quarters & 1 ? -(x * wave(x * x, 1)) : wave(x * x, 0);
  return radius * (quarters & 2 ? -turn : turn);
}

template <class Stored> T just_below(Stored x) {
  if constexpr (real<Stored> || same<Stored, f16> || same<Stored, bf16>) {
    return cast<T>(nextafter(x, cast<Stored>(-infinity())));
  } else {
    return 0;
  }
}

KERNEL {
  T first = bits<f64>(p.first), second = bits<f64>(p.second);
  T top = fmax(just_below(cast<S>(second)), first), scale = ldexp((T)1, (int)-p.digits);
  for (Team team; team.job * EACH < p.length; team.next()) {
    Pair drawn = pair(p.seed, p.draw, team.job);
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      i64 position = team.job * EACH + i;
      if (position >= p.length) break;
      S& out = element<S>(p.out, position);
      if (p.mode == Uniform) {
        T x = first + (T)(word(drawn, i) >> (BITS - p.digits)) * scale * (second - first);
        out = cast<S>(x < top ? x : top);
      } else if (p.mode == Normal) {
        out = cast<S>(first + second * normal(word(drawn, i & ~1), word(drawn, i | 1), i & 1));
      } else if (p.mode == Integers) {
        out = cast<S>(p.first + below(p, position, word(drawn, i)));
      } else {
        out = cast<S>(word(drawn, i) >> 11 < p.first);
      }
    }
  }
}
