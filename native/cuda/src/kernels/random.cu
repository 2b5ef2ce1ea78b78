// Draws what the CPU does, bit for bit. Takes MODE, the output's type S, the float type T, the
// integers Word and Signed of T's width, and N: a thread's adjacent values, from whole blocks of bits.

enum Mode { Uniform, Normal, Integers, Bernoulli };

struct Arguments {
  Operand out;
  u64 seed, draw;
  i64 length;
  // The bits of two floats; the least integer and how many there are; or a threshold.
  u64 first, second;
  i64 digits;
};

constexpr bool single = same<T, f32>;
constexpr int BITS = 8 * sizeof(T), EACH = 128 / BITS;
constexpr T UNIT = single ? 0x1p-31 : 0x1p-63;

// The series in x squared of cos x from 0, and of sin(x) / x from 1.
template <int FIRST> T wave(T square) {
  T sum = 0;
  UNROLLED for (int k = single ? 4 : 8; k >= 0; k--) {
    f64 factorial = 1;
    UNROLLED for (int j = 1; j <= k; j++) factorial *= -(2 * j + FIRST - 1) * (2 * j + FIRST);
    sum = sum * square + (T)(1 / factorial);
  }
  return sum;
}

// The Box-Muller transform.
inline Pack<T, 2> normals(Word radial, Word angular) {
  T radius = sqrt(-2 * log_of_unit<T, Signed>(radial));
  Word quarters = (Word)(angular + ((Word)1 << (BITS - 3))) >> (BITS - 2);
  T x = (T)(Signed)(angular - (quarters << (BITS - 2))) * ((T)3.141592653589793 * UNIT);
  T cosine = wave<0>(x * x), sine = x * wave<1>(x * x);
  Pack<T, 2> both;
  UNROLLED for (int which = 0; which < 2; which++, quarters--) {
    T turn = quarters & 1 ? -sine : cosine;
    both.lanes[which] = radius * (quarters & 2 ? -turn : turn);
  }
  return both;
}

template <class Stored> T just_below(Stored x) {
  if constexpr (MODE == Uniform) return cast<T>(nextafter(x, cast<Stored>(-infinity())));
  else return 0;
}

KERNEL {
  constexpr int LANES = N * sizeof(S) < 16 ? N : 16 / sizeof(S);
  T first = bits<T>(p.first), second = bits<T>(p.second);
  T top = fmax(just_below(cast<S>(second)), first), scale = ldexp((T)1, (int)-p.digits);
  bool is_aligned = p.out.address % (LANES * sizeof(S)) == 0;
  for (Team team; team.job * N < p.length; team.next()) {
    Pack<S, LANES> packs[N / LANES];
    auto value = [&](int n) -> S& { return packs[n / LANES].lanes[n % LANES]; };
    UNROLLED for (int n = 0; n < N; n += EACH) {
      u64 block = team.job * (N / EACH) + n / EACH;
      auto drawn = bits<Pack<Word, EACH>>(philox(p.seed, p.draw, block));
      UNROLLED for (int i = 0; i < EACH; i++) {
        Word word = drawn.lanes[i];
        if constexpr (MODE == Uniform) {
          T x = first + (T)(word >> (BITS - (int)p.digits)) * scale * (second - first);
          value(n + i) = cast<S>(x < top ? x : top);
        } else if constexpr (MODE == Normal) {
          if (i % 2) continue;
          Pack<T, 2> both = normals(word, drawn.lanes[i | 1]);
          UNROLLED for (int k = 0; k < 2; k++) value(n + i + k) = cast<S>(first + second * both.lanes[k]);
        } else if constexpr (MODE == Integers) {
          value(n + i) = cast<S>(p.first + below<Word>(p.seed, p.draw, block * EACH + i, word, p.second));
        } else {
          value(n + i) = cast<S>(word >> 11 < p.first);
        }
      }
    }
    i64 start = team.job * N;
    if (is_aligned && start + N <= p.length) {
      UNROLLED for (int n = 0; n < N; n += LANES) store(p.out.address, start + n, packs[n / LANES]);
    } else {
      UNROLLED for (int n = 0; n < N; n++) {
        if (start + n < p.length) element<S>(p.out.address, start + n) = value(n);
      }
    }
  }
}
