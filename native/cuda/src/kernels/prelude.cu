// What every kernel starts with. It includes nothing, because NVRTC may have no headers.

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

constexpr int WARP = 32, BLOCK = 256;

// All that only a GPU can compile. The tests' driver brings its own.
#ifdef __CUDACC_RTC__
#if __CUDA_ARCH__ >= 700
#define PARAMETER const __grid_constant__
#else
#define PARAMETER const
#endif
#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK) kernel(PARAMETER Arguments p)
template <class T> T& memory(u64 address) { return *(T*)address; }
inline f32 from_half(u16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x; }
inline u16 to_half(f32 x) { u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
inline u16 to_half(f64 x) { u16 h; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(h) : "d"(x)); return h; }
#endif

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool real = same<T, f32> || same<T, f64>;

template <class To, class From> To bits(From from) {
  union { From from; To to; } both{from};
  return both.to;
}

inline f64 infinity() { return bits<f64>(0x7ffull << 52); }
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
#define X(code, S) case code: return cast<T>(element<S>(x.address, at));
    DTYPES(X)
#undef X
    case INTEGER: return cast<T>((i64)x.address);
    default: return cast<T>(bits<f64>(x.address));
  }
}

template <class T> void store(Operand x, i64 at, T value) {
  switch (x.code) {
#define X(code, S) case code: element<S>(x.address, at) = cast<S>(value); break;
    DTYPES(X)
#undef X
  }
}

// Adjacent elements that move as one vector.
template <class S, int N> struct alignas(N * sizeof(S)) Pack { S lanes[N]; };

// Tells the host that the call fails, and about which value.
inline void report(u64 status, i64 value) {
  element<i64>(status, 0) = 1;
  element<i64>(status, 1) = value;
}

// N layouts of one shape, with the innermost axis first and room for R axes.
template <int N, int R> struct Walk {
  i64 length, rank, sizes[R], strides[R][N];

  void locate(u64 position, i64 (&at)[N]) const {
    for (int n = 0; n < N; n++) at[n] = 0;
#pragma unroll
    for (int axis = 0; axis < R; axis++) {
      if (axis >= rank) break;
      u64 rest = axis + 1 < rank ? position / sizes[axis] : 0;
      i64 index = position - rest * sizes[axis];
      for (int n = 0; n < N; n++) at[n] += index * strides[axis][n];
      position = rest;
    }
  }
};

// The value of another lane of the warp, all of whose lanes must call.
template <class T> T shuffle(T value, int lane) {
  struct Words { u64 each[sizeof(T) / 8]; } words = bits<Words>(value);
  for (u64& word : words.each) word = __shfl_sync(~0u, word, lane & (WARP - 1));
  return bits<T>(words);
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
    __shared__ T totals[BLOCK / WARP];
    if (lane % WARP == 0) totals[lane / WARP] = value;
    __syncthreads();
    value = totals[0];
    for (int warp = 1; warp < BLOCK / WARP; warp++) value = merge(value, totals[warp]);
    __syncthreads();
    return value;
  }

  f64 sum(f64 value) const { return fold(value, [](f64 a, f64 b) { return a + b; }); }
};
