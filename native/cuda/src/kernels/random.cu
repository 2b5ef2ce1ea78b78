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

constexpr int BITS = 8 * sizeof(T), EACH = 128 / BITS;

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
          Pack<T, 2> both = normals<T, Signed>(word, drawn.lanes[i | 1]);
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
