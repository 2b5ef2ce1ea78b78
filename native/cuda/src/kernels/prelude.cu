// What every kernel starts with. It includes nothing, because NVRTC may have no headers.
// BLOCK, the threads of a block, is defined before it.

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
// A stored bool, which may be any byte.
struct flag { u8 byte; };

// Its product is the textbook one, as NumPy's is. `math.cu` has quotients and functions.
template <class R> struct alignas(2 * sizeof(R)) Complex {
  R re, im;

  Complex() = default;
  Complex(R re, R im = 0) : re(re), im(im) {}

  Complex operator-() const { return {-re, -im}; }
  Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  Complex operator*(Complex b) const { return {fma(re, b.re, -(im * b.im)), fma(re, b.im, im * b.re)}; }
  Complex& operator+=(Complex b) { return *this = *this + b; }
  Complex& operator*=(Complex b) { return *this = *this * b; }
  bool operator==(Complex b) const { return re == b.re && im == b.im; }
  bool operator!=(Complex b) const { return !(*this == b); }
};
typedef Complex<f32> c64;
typedef Complex<f64> c128;
template <class R> Complex<R> conj(Complex<R> z) { return {z.re, -z.im}; }

// Adjacent elements that move as one vector.
template <class S, int N> struct alignas(N * sizeof(S)) Pack { S lanes[N]; };
typedef Pack<f32, 4> Four;

constexpr int WARP = 32;
// The blocks that must fit on a multiprocessor together. A template may define a macro of this name.
constexpr int RESIDENT = 0;
constexpr f32 LOG2_E = 1.44269504f;
#define INFINITE infinity()
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// All that only a GPU can compile. The tests' driver brings its own.
#ifdef __CUDACC_RTC__
#if __CUDA_ARCH__ >= 700
#define PARAMETER const __grid_constant__
#else
#define PARAMETER const
#endif
// Marks a variable that starts at 0, and keeps its value from one launch to the next.
#define LASTING __device__
#define KERNEL \
  extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) kernel(PARAMETER Arguments p)

// Without the conversion, an address that was an integer is read by slower, generic loads.
// The address is an offset from a constant, because NVRTC 13.0 never finishes some kernels that
// convert each address itself.
template <class T> T& memory(u64 address) { return *(T*)((char*)__cvta_global_to_generic(256) + (address - 256)); }

// The `shared_bytes` of the launch, aligned to 16.
template <class T> T& dynamic_shared() {
  extern __shared__ __align__(16) u8 dynamic_space[];
  return *(T*)dynamic_space;
}

// exp2 within 2 ulps, and 0 for a result under 2^-126.
inline f32 fast_exp2(f32 x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
inline f32 from_half(u16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x; }
inline u16 to_half(f32 x) { u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
inline u16 to_half(f64 x) { u16 h; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(h) : "d"(x)); return h; }
#endif

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool real = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_complex = same<T, c64> || same<T, c128>;
// No op casts a complex number to a real one, other than a truth value.
template <class To, class From>
constexpr bool castable = !is_complex<From> || is_complex<To> || same<To, bool> || same<To, flag>;

template <class To, class From> To bits(From from) {
  union { From from; To to; } both{from};
  return both.to;
}

inline f32 infinity() { return bits<f32>(0xffu << 23); }
template <class T> T least(T a, T b) { return a < b ? a : b; }
inline i64 least(i64 a, i64 b) { return a < b ? a : b; }

// A float that the integer cannot hold gives what it does on the CPU.
template <class To, class From> To truncated(From x) {
  if constexpr (same<To, u64>) {
    From top = 0x1p63f;
    return x >= top ? truncated<i64>(x - top) ^ 1ull << 63 : truncated<i64>(x);
  } else if constexpr (same<To, i64> || same<To, u32>) {
    return fabs(x) < 0x1p63f ? (To)(i64)x : (To)(1ull << 63);
  } else {
    return fabs(x) < 0x1p31f ? (To)(i32)x : (To)(1u << 31);
  }
}

// Drops low bits, but keeps a trace of them in the last that stays, so that it never makes a tie.
inline u64 to_odd(u64 word, int dropped) {
  u64 lost = (1ull << dropped) - 1;
  return (word | ((word & lost) + lost)) & ~lost;
}

// A float32 that rounds to the same bfloat16 as x does. It is the CPU's `rounding::for_half`.
template <class From> f32 for_half(From x) {
  if constexpr (same<From, f64>) {
    return (f32)bits<f64>(to_odd(bits<u64>(x), 40));
  } else if constexpr (sizeof(From) == 8) {
    return for_half(fabs((f64)x) < 0x1p53 ? (f64)x : (f64)(From)to_odd(x, 11));
  } else if constexpr (same<From, i32> || same<From, u32>) {
    return for_half((f64)x);
  } else {
    return (f32)x;
  }
}

template <class To, class From> To cast(From x) {
  if constexpr (same<To, From>) return x;
  else if constexpr (is_complex<From> && is_complex<To>) return To(x.re, x.im);
  else if constexpr (is_complex<From>) return To{x != From(0)};
  else if constexpr (is_complex<To>) return To(cast<decltype(To::re)>(x));
  else if constexpr (same<From, flag>) return cast<To>(x.byte != 0);
  else if constexpr (same<From, f16>) return cast<To>(from_half(x.bits));
  else if constexpr (same<From, bf16>) return cast<To>(bits<f32>((u32)x.bits << 16));
  else if constexpr (same<To, flag>) return {x != 0};
  else if constexpr (same<To, f16> && same<From, f64>) return {to_half(x)};
  else if constexpr (same<To, f16>) return {to_half((f32)x)};
  else if constexpr (same<To, bf16>) {
    u32 wide = bits<u32>(for_half(x));
    return {(u16)((x != x ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1)) >> 16)};
  } else if constexpr (real<From> && !real<To> && !same<To, bool>) return truncated<To>(x);
  else return (To)x;
}

template <class Half> Half next_half(Half a, Half b) {
  f32 from = cast<f32>(a), to = cast<f32>(b);
  if (from != from || to != to) return {0x7fff};
  if (from == to) return b;
  if (from == 0) return {(u16)((b.bits & 0x8000) | 1)};
  return {(u16)(a.bits + ((from < to) == (from > 0) ? 1 : -1))};
}
inline f16 nextafter(f16 a, f16 b) { return next_half(a, b); }
inline bf16 nextafter(bf16 a, bf16 b) { return next_half(a, b); }

// A tensor's first element and the code of its dtype, or a number's bits and one of two codes.
struct Operand { u64 address; i64 code; };
constexpr i64 INTEGER = -1, FRACTION = -2;

template <class S> S& element(u64 address, i64 at) { return memory<S>(address + at * sizeof(S)); }

// DTYPES comes from the dtype table.
// All threads take the same branch, so one kernel serves every dtype at little cost.
template <class T> T load(Operand x, i64 at) {
  switch (x.code) {
#define X(code, S) case code: if constexpr (castable<T, S>) return cast<T>(element<S>(x.address, at)); else return T{};
    DTYPES(X)
#undef X
    case INTEGER: return cast<T>((i64)x.address);
    default: return cast<T>(bits<f64>(x.address));
  }
}

template <class T> void store(Operand x, i64 at, T value) {
  switch (x.code) {
#define X(code, S) case code: if constexpr (castable<S, T>) element<S>(x.address, at) = cast<S>(value); break;
    DTYPES(X)
#undef X
  }
}

// A pack moves as whole words, or the compiler may split it. `at` counts elements.
template <int BYTES> struct Moved { using As = Pack<u32, BYTES / 4>; };
template <> struct Moved<1> { using As = u8; };
template <> struct Moved<2> { using As = u16; };
template <class As> As read_words(u64 address) { return memory<As>(address); }
template <class As> void write_words(u64 address, As x) { memory<As>(address) = x; }

// The compiler splits plain vectors too, when it moves some of their words into or out of a branch.
#ifdef __CUDACC_RTC__
template <> inline Pack<u32, 2> read_words(u64 address) {
  u32 a, b;
  asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "l"(address) : "memory");
  return {{a, b}};
}
template <> inline Pack<u32, 4> read_words(u64 address) {
  u32 a, b, c, d;
  asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "l"(address) : "memory");
  return {{a, b, c, d}};
}
template <> inline void write_words(u64 address, Pack<u32, 2> x) {
  asm volatile("st.global.v2.u32 [%0], {%1, %2};" :: "l"(address), "r"(x.lanes[0]), "r"(x.lanes[1]) : "memory");
}
template <> inline void write_words(u64 address, Pack<u32, 4> x) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
               :: "l"(address), "r"(x.lanes[0]), "r"(x.lanes[1]), "r"(x.lanes[2]), "r"(x.lanes[3]) : "memory");
}
#endif

template <class S, int N> Pack<S, N> load(u64 address, i64 at) {
  return bits<Pack<S, N>>(read_words<typename Moved<N * sizeof(S)>::As>(address + at * sizeof(S)));
}
template <class S, int N> void store(u64 address, i64 at, Pack<S, N> x) {
  write_words(address + at * sizeof(S), bits<typename Moved<N * sizeof(S)>::As>(x));
}

// Two 16-bit floats in a word, rounded as by `cast`. A NaN may lose its sign and payload.
template <class Half> u32 pair(f32 low, f32 high) {
#if __CUDA_ARCH__ >= 800
  u32 word;
  if constexpr (same<Half, f16>) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
#else
  return cast<Half>(low).bits | (u32)cast<Half>(high).bits << 16;
#endif
}

// `cast` of each lane, to the bit.
template <class To, class From, int N> Pack<To, N> convert(Pack<From, N> x) {
  if constexpr ((same<To, f16> || same<To, bf16>) && same<From, f32> && N % 2 == 0) {
    Pack<u32, N / 2> pairs;
    bool has_nan = false;
    UNROLLED for (int n = 0; n < N; n += 2) {
      pairs.lanes[n / 2] = pair<To>(x.lanes[n], x.lanes[n + 1]);
      has_nan |= x.lanes[n] != x.lanes[n] | x.lanes[n + 1] != x.lanes[n + 1];
    }
    if (__builtin_expect(same<To, f16> || !has_nan, 1)) return bits<Pack<To, N>>(pairs);
  }
  Pack<To, N> y;
  UNROLLED for (int n = 0; n < N; n++) y.lanes[n] = cast<To>(x.lanes[n]);
  return y;
}

// Tells the host that the call fails, about which value, and for which of its causes, from 1.
// The third word of a status may be the address of its mirror on the host.
inline void report(u64 status, i64 value, u64 cause = 1) {
  if (atomicCAS(&element<u64>(status, 0), 0ull, cause) != 0) return;
  element<i64>(status, 1) = value;
  if (u64 mirror = element<u64>(status, 2)) element<u64>(mirror, 0) = cause, element<i64>(mirror, 1) = value;
}

// Divides a number under 2^31 by a size that the host knew, with a multiplication and a shift.
struct Reciprocal {
  u32 magic, shift;

  u32 quotient(u32 n) const { return (__umulhi(n, magic) + n) >> shift; }
};

// As `Arguments::divisor` gives it. The dividend is not negative, and is under 2^31 if its type has
// 32 bits, or else under 2^63.
struct Divisor : Reciprocal {
  i64 size;
  u64 wide_magic;

  template <class I> I quotient(I n) const {
    if constexpr (sizeof(I) <= 4) return Reciprocal::quotient(n);
    else return (__umul64hi(n, wide_magic) + n) >> (64 - __clzll(size - 1));
  }
  template <class I> I remainder(I n) const { return n - quotient(n) * (I)size; }
};

// N layouts of one shape, with the innermost axis first and room for R axes.
template <int N, int R> struct Walk {
  i64 length, rank, sizes[R], strides[R][N];
  Reciprocal reciprocals[R];

  void locate(u64 position, i64 (&at)[N]) const {
    UNROLLED for (int n = 0; n < N; n++) at[n] = 0;
    if (position >> 31) {
      ROLLED for (int axis = 0; axis < (int)rank; axis++) {
        u64 rest = axis + 1 < (int)rank ? position / sizes[axis] : 0;
        UNROLLED for (int n = 0; n < N; n++) at[n] += (position - rest * sizes[axis]) * strides[axis][n];
        position = rest;
      }
      return;
    }
    // The reciprocal of the outermost axis gives 0, and a spare axis has no strides.
    u32 small = position;
    UNROLLED for (int axis = 0; axis < R; axis++) {
      u32 rest = reciprocals[axis].quotient(small), index = small - rest * (u32)sizes[axis];
      UNROLLED for (int n = 0; n < N; n++) at[n] += index * strides[axis][n];
      if (axis + 1 >= (int)rank) break;
      small = rest;
    }
  }
};

// A value of any size, after `move` has replaced each of its words.
template <class T, class Move> T by_words(T value, Move move) {
  struct Words { u32 each[(sizeof(T) + 3) / 4]; };
  Words words{};
  memcpy(&words, &value, sizeof(T));
  UNROLLED for (u32& word : words.each) word = move(word);
  memcpy(&value, &words, sizeof(T));
  return value;
}

// The value of another lane of the warp. All lanes of the mask that have not exited must call.
template <class T> T shuffle(T value, int lane, u32 mask = ~0u) {
  return by_words(value, [=](u32 word) { return __shfl_sync(mask, word, lane & (WARP - 1)); });
}

// As `shuffle`, from this lane ^ gap.
template <class T> T across(T value, int gap, u32 mask = ~0u) {
  return by_words(value, [=](u32 word) { return __shfl_xor_sync(mask, word, gap); });
}

// Over each team of LANES neighbours: a power of two up to a warp, for which the whole warp calls,
// or whole warps, for which the block calls. All of a team get the same total, if the order of two
// operands does not matter to `merge`.
template <int LANES, class T, class Merge> T fold(T value, Merge merge) {
  UNROLLED for (int gap = (LANES < WARP ? LANES : WARP) / 2; gap; gap /= 2) {
    value = merge(value, across(value, gap));
  }
  if constexpr (LANES > WARP) {
    constexpr int PARTS = LANES / WARP;
    static_assert(LANES % WARP == 0 && BLOCK % LANES == 0);
    __shared__ T totals[BLOCK / WARP];
    if (threadIdx.x % WARP == 0) totals[threadIdx.x / WARP] = value;
    __syncthreads();
    const T* own = totals + (LANES == BLOCK ? 0 : threadIdx.x / LANES * PARTS);
    if constexpr ((PARTS & (PARTS - 1)) == 0) {
      value = fold<PARTS>(own[threadIdx.x % PARTS], merge);
    } else {
      value = own[0];
      UNROLLED for (int part = 1; part < PARTS; part++) value = merge(value, own[part]);
    }
    __syncthreads();
  }
  return value;
}

// `fold` of states that have a `merge` of their own.
template <int LANES, class State> State merged(State state) {
  return fold<LANES>(state, [](State a, State b) { return a.merge(b), a; });
}

// A thread, a warp or a block that does one job after another, in strides of the grid.
struct Team {
  int lanes, lane;
  i64 job;

  explicit Team(i64 size = 1) : lanes(size), lane(threadIdx.x % lanes),
      job((i64)blockIdx.x * (BLOCK / lanes) + threadIdx.x / lanes) {}

  void next() { job += (i64)gridDim.x * (BLOCK / lanes); }

  // Gives every lane the same total, if the order of two operands does not matter to `merge`.
  template <class T, class Merge> T fold(T value, Merge merge) const {
    if (lanes == 1) return value;
    for (int gap = WARP / 2; gap; gap /= 2) value = merge(value, shuffle(value, lane ^ gap));
    if (lanes == WARP) return value;
    __shared__ T totals[(BLOCK + WARP - 1) / WARP];
    if (lane % WARP == 0) totals[lane / WARP] = value;
    __syncthreads();
    value = totals[0];
    for (int warp = 1; warp < BLOCK / WARP; warp++) value = merge(value, totals[warp]);
    __syncthreads();
    return value;
  }

  f64 sum(f64 value) const { return fold(value, [](f64 a, f64 b) { return a + b; }); }
};
