// Draws from a law whose parameters may differ from element to element, with the bits of the CPU's
// `laws.rs`, which has the reasons. LAWS lists the names of the laws and their codes.

enum Law { LAWS };

struct Domain {
  f64 low, high;
  i64 is_whole;

  bool contains(f64 x) const { return x >= low && x <= high && (!is_whole || floor(x) == x); }
};

struct Arguments {
  Walk<2, RANK> walk;
  Operand a, b, out;
  u64 seed, draw, law, status;
  Domain domains[2];
};

constexpr f64 LARGE = 10, MOST = 9.2e18;

inline f64 inside(u64 word) { return bits<f64>(bits<u64>(1.0) | word >> 12) - (1 - 0x1p-53); }
__noinline__ f64 ln(f64 x) { return log_of<f64, i64>(x); }
inline f64 waiting(u64 word) { return -ln(inside(word)); }

__noinline__ f64 raised(f64 x) {
  constexpr f64 ROUNDER = 0x1.8p52;
  x = least(x > -750 ? x : -750.0, 710.0);
  f64 n = (x * 1.4426950408889634 + ROUNDER) - ROUNDER, half = (n * 0.5 + ROUNDER) - ROUNDER;
  f64 rest = (x - n * 0.6931471803691238) - n * 1.9082149292705877e-10, sum = 0;
  UNROLLED for (int k = 13; k >= 0; k--) {
    f64 factorial = 1;
    UNROLLED for (int j = 2; j <= k; j++) factorial *= j;
    sum = sum * rest + 1 / factorial;
  }
  auto power = [](f64 n) { return bits<f64>((bits<u64>(n + ROUNDER) + 1023) << 52); };
  return sum * power(half) * power(n - half);
}

inline f64 ln_complement(f64 p) {
  f64 q = 1 - p;
  return q == 1 ? -p : ln(q) * (p / (1 - q));
}

// `factor` times the exponential of `exponent`.
struct Split {
  f64 factor, exponent;

  f64 whole() const { return factor * raised(exponent); }
};

inline Split poisson_mass(f64 k, f64 mean) {
  f64 x = k + 8, share = 1 / mean, factor = 1;
  UNROLLED for (int step = 1; step <= 8; step++) factor *= (k + step) * share;
  f64 r = 1 / x, s = (x - mean) / (x + mean), rr = r * r, ss = s * s;
  f64 tail = 1.0 / 1260 - rr * (1.0 / 1680 - rr * (1.0 / 1188));
  f64 stirling = r * (1.0 / 12 - rr * (1.0 / 360 - rr * tail));
  f64 deviance = ss < 1e-4 ? s * ((x - mean) + 2 * x * ss * (1.0 / 3 + ss * (0.2 + ss * (1.0 / 7))))
                           : x * ln(x * share) - (x - mean);
  return {factor * sqrt(r * (1 / 6.283185307179586)), -stirling - deviance};
}

inline Split binomial_mass(f64 k, f64 n, f64 mean) {
  Split successes = poisson_mass(k, mean), failures = poisson_mass(n - k, n - mean);
  return {successes.factor * failures.factor, successes.exponent + failures.exponent};
}

typedef Pack<u64, 2> Bits;

inline f64 normal(Bits block) {
  return sqrt(-2 * ln(inside(block.lanes[0]))) * turn<f64, i64>(block.lanes[1] >> 32 << 32 | 1ull << 31).lanes[0];
}

// A count, and a uniform height under the hat there.
struct Point {
  f64 k, height, across, up;

  Point(f64 a, f64 b, f64 mean, f64 shift, Bits block) {
    f64 u = inside(block.lanes[0]) - 0.5, steepness = 1 / (0.5 - fabs(u));
    k = floor(mean) + floor((2 * a * steepness + b) * u + (mean - floor(mean) + shift));
    across = u, up = inside(block.lanes[1]), height = up / (a * steepness * steepness + b);
  }

  bool is_squeezed(f64 top) const { return fabs(across) <= 0.43 && up <= top; }
};

// The bits of one element.
struct Source {
  u64 seed, draw, position;

  u64 value() const { return random_word<u64>(seed, draw, position); }

  Bits block(u64 part, u64 attempt = 0) const {
    return bits<Bits>(philox(seed, draw + (attempt << 56), position + (part << 60)));
  }

  Split gamma(u64 part, f64 shape) const {
    f64 d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3, width = 1 / (3 * sqrt(d));
    f64 boost = shape < 1 ? ln(inside(block(part + 1).lanes[0])) / fabs(shape) : 0;
    for (u64 attempt = 0;; attempt++) {
      Bits own = block(part, attempt);
      f64 z = normal(own), t = z * width, root = 1 + t, tt = t * t, u = inside(own.lanes[1] << 32 | 1ull << 31);
      if (root <= 0) continue;
      if (u < 1 - 0.0331 * (z * z) * (z * z)) return {d * (root * root * root), boost};
      f64 rest = tt < 1e-6 ? -tt * tt * (0.25 - t * (0.2 - t * (1.0 / 6)))
                           : ln(root) - t * (1 - t * (0.5 - t * (1.0 / 3)));
      if (ln(u) < d * (3 * rest)) return {d * (root * root * root), boost};
    }
  }

  f64 search(f64 chance, f64 a, f64 b) const {
    f64 left = inside(value()), k = 0;
    while (left > chance && chance > 1e-18) k += 1, left -= chance, chance *= a * (1 / k) - b;
    return k;
  }

  f64 poisson(f64 mean) const {
    if (mean < LARGE) return search(raised(-mean), mean, 0);
    f64 b = 0.931 + 2.53 * sqrt(mean);
    for (u64 attempt = 0;; attempt++) {
      Point at(-0.059 + 0.02483 * b, b, mean, 0.43, block(2, attempt));
      if (at.is_squeezed(0.9277 - 3.6224 / (b - 2))) return at.k;
      if (at.k < 0) continue;
      Split mass = poisson_mass(at.k, mean);
      if (mass.factor < 1e200 && ln(at.height * (1.1239 + 1.1328 / (b - 3.4)) / mass.factor) <= mass.exponent) return at.k;
    }
  }

  // Of a probability up to a half.
  f64 binomial(f64 n, f64 p) const {
    f64 mean = n * p, odds = p / (1 - p);
    if (mean < LARGE) return least(search(raised(n * ln_complement(p)), (n + 1) * odds, odds), n);
    f64 deviation = sqrt(mean * (1 - p)), b = 1.15 + 2.53 * deviation;
    Split top = binomial_mass(floor((n + 1) * p), n, mean);
    for (u64 attempt = 0;; attempt++) {
      Point at(-0.0873 + 0.0248 * b + 0.01 * p, b, mean, 0.5, block(2, attempt));
      if (at.is_squeezed(0.92 - 4.2 / b)) return at.k;
      if (at.k < 0 || at.k > n) continue;
      Split mass = binomial_mass(at.k, n, mean);
      f64 height = at.height * ((2.83 + 5.1 / b) * deviation * top.factor);
      if (ln(height / mass.factor) <= mass.exponent - top.exponent) return at.k;
    }
  }
};

inline f64 inverted(Law law, u64 word, f64 a, f64 b) {
  switch (law) {
    case Exponential: return a * waiting(word);
    case Laplace: return a + b * (word >> 63 ? 1.0 : -1.0) * waiting(word << 1);
    case Logistic: return a + b * ln(inside(word) / (1 - inside(word)));
    case Gumbel: return a - b * ln(waiting(word));
    case Cauchy: {
      Pack<f64, 2> point = turn<f64, i64>(word | 1);
      return a + b * (point.lanes[1] / point.lanes[0]);
    }
    case Rayleigh: return a * sqrt(2 * waiting(word));
    case Weibull: return raised(ln(waiting(word)) / a);
    case Pareto: {
      f64 x = waiting(word) / a, y = raised(x);
      return y == 1 ? x : (y - 1) * (x < 1 ? x / ln(y) : 1);
    }
    case Bernoulli: return (f64)(word >> 11) * 0x1p-53 < a;
    default: return least(ceil(waiting(word) / -ln_complement(a)), MOST);
  }
}

inline f64 of_gammas(Law law, Source source, f64 a, f64 b) {
  f64 share = law == ChiSquare || law == StudentT || law == Fisher ? 0.5 : 1;
  Split x = source.gamma(0, a * share);
  switch (law) {
    case Gamma: return b * x.whole();
    case LogGamma: return ln(x.factor) + x.exponent;
    case ChiSquare: return 2 * x.whole();
    case StudentT: return sqrt(a * 0.5 / x.factor) * raised(-0.5 * x.exponent) * normal(source.block(2));
    case NegativeBinomial: return least(x.whole() * ((1 - b) / b), MOST);
  }
  Split y = source.gamma(2, b * share);
  if (law == Fisher) return (x.factor * raised(x.exponent - y.exponent) / a) / (y.factor / b);
  f64 fall = raised(-fabs(x.exponent - y.exponent));
  if (x.exponent < y.exponent) x.factor *= fall;
  else y.factor *= fall;
  return (0.5 * x.factor) / (0.5 * x.factor + 0.5 * y.factor);
}

inline f64 variate(Law law, Source source, f64 a, f64 b) {
  if (law == Normal || law == LogNormal) {
    Bits both = bits<Bits>(philox(source.seed, source.draw, source.position / 2));
    Pack<f64, 2> z = normals<f64, i64>(both.lanes[0], both.lanes[1]);
    f64 x = a + b * (source.position % 2 ? z.lanes[1] : z.lanes[0]);
    return law == Normal ? x : raised(x);
  }
  if (law == Binomial) {
    f64 rarer = source.binomial(a, least(b, 1 - b));
    return b > 0.5 ? a - rarer : rarer;
  }
  if ((law >= Gamma && law <= Fisher) || law == NegativeBinomial) {
    a = of_gammas(law, source, a, b);
    if (law != NegativeBinomial) return a;
  }
  return law == Poisson || law == NegativeBinomial ? source.poisson(a) : inverted(law, source.value(), a, b);
}

KERNEL {
  for (Team team; team.job < p.walk.length; team.next()) {
    i64 at[2];
    p.walk.locate(team.job, at);
    f64 a = load<f64>(p.a, at[0]), b = load<f64>(p.b, at[1]);
    if (!p.domains[0].contains(a)) report(p.status, bits<i64>(a), 1);
    else if (!p.domains[1].contains(b)) report(p.status, bits<i64>(b), 2);
    else store(p.out, team.job, variate((Law)p.law, {p.seed, p.draw, (u64)team.job}, a, b));
  }
}
