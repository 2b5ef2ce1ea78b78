// Lets the host's compiler take a kernel's source. It includes no library header, to be quick.
#include "runtime.h"

// Shared memory is all that a module leaves without a first value, so the mock finds it in .bss.
extern "C" {
__attribute__((section(".data"))) mock::Runtime* mock_runtime;
}

#define KERNEL                                                                              \
  static void mock_body(const Arguments& p);                                                \
  extern "C" const unsigned long mock_facts[] = {ARCHITECTURE, sizeof(Arguments), BLOCK};   \
  extern "C" void kernel(const Arguments* p) { mock_body(*p); }                             \
  static void mock_body(const Arguments& p)

#define threadIdx (mock_runtime->thread)
#define blockIdx (mock_runtime->block)
#define blockDim (mock_runtime->threads)
#define gridDim (mock_runtime->blocks)
#define __shared__ static
#define __device__
#define LASTING __attribute__((section(".data"))) static
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(fact) ((void)0)
#define memcpy __builtin_memcpy
#define from_half(bits) mock_runtime->from_half(bits)
#define to_half(value) mock_runtime->to_half(value)

template <class T> T& memory(unsigned long long address) {
  return *(T*)mock_runtime->reach(address, sizeof(T), alignof(T));
}
template <class T> T& dynamic_shared() { return *(T*)mock_runtime->dynamic_shared(sizeof(T)); }

// Threads take turns, and only where they meet, so every access is atomic and at once seen by all.
#define __threadfence() ((void)0)
#define __threadfence_block() ((void)0)
#define __nanosleep(time) ((void)0)
#define __ldg(from) (*(from))
#define __ldcg(from) (*(from))
#define __ldcs(from) (*(from))
#define __stcg(to, value) (void)(*(to) = (value))
#define __stcs(to, value) (void)(*(to) = (value))

// Those of floats are left out, since their sums differ from run to run.
#define ATOMIC(name, T, result) inline T atomic##name(T* at, T x) { T old = *at; return *at = result, old; }
#define ORDERED(T) ATOMIC(Min, T, x < old ? x : old) ATOMIC(Max, T, x > old ? x : old)
#define ATOMICS(T)                                                                          \
  ORDERED(T) ATOMIC(Add, T, old + x) ATOMIC(Exch, T, x)                                     \
  ATOMIC(And, T, old & x) ATOMIC(Or, T, old | x) ATOMIC(Xor, T, old ^ x)                    \
  inline T atomicCAS(T* at, T expected, T x) { T old = *at; return *at = old == expected ? x : old, old; }
ATOMICS(int) ATOMICS(unsigned) ATOMICS(unsigned long long) ORDERED(long long)
ATOMIC(Sub, int, old - x) ATOMIC(Sub, unsigned, old - x) ATOMIC(Inc, unsigned, old >= x ? 0 : old + 1)
#undef ATOMIC
#undef ORDERED
#undef ATOMICS

#define __syncthreads() (void)mock_runtime->barrier(__LINE__, false)
#define __syncthreads_count(...) mock_runtime->barrier(__LINE__, __VA_ARGS__)
#define __syncthreads_or(...) (int)(mock_runtime->barrier(__LINE__, __VA_ARGS__) > 0)
#define __syncthreads_and(...) (int)(mock_runtime->barrier(__LINE__, !(__VA_ARGS__)) == 0)

inline void __syncwarp(unsigned mask = ~0u) { mock_runtime->meet(mock::SYNC, mask, 0, 0, 0); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return mock_runtime->meet(mock::BALLOT, mask, vote != 0, 0, 0); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

// They take numbers only, and promote those of under 32 bits.
#define EXCHANGE(Result, what, lane, width)                                                 \
  union { unsigned long long word; decltype(+value) number; } both{0};                      \
  both.number = value;                                                                      \
  both.word = mock_runtime->meet(mock::what, mask, both.word, lane, width);                 \
  return both.Result
#define SHUFFLE_AS(name, what)                                                              \
  template <class T> auto name(unsigned mask, T value, int lane, int width = 32) { EXCHANGE(number, what, lane, width); }
SHUFFLE_AS(__shfl_sync, SHUFFLE) SHUFFLE_AS(__shfl_xor_sync, SHUFFLE_XOR)
SHUFFLE_AS(__shfl_up_sync, SHUFFLE_UP) SHUFFLE_AS(__shfl_down_sync, SHUFFLE_DOWN)
template <class T> unsigned __match_any_sync(unsigned mask, T value) { EXCHANGE(word, MATCH, 0, 0); }
#undef EXCHANGE
#undef SHUFFLE_AS

inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
// The builtin would call into a library that modules are not linked with.
inline int __popcll(unsigned long long x) { int count = 0; for (; x; x &= x - 1) count++; return count; }
inline int __popc(unsigned x) { return __popcll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __brev(unsigned x) { unsigned y = 0; for (int i = 0; i < 32; i++) y |= (x >> i & 1) << (31 - i); return y; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return ((unsigned long long)high << 32 | low) >> by % 32; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return ((unsigned long long)high << 32 | low) << by % 32 >> 32; }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned picks) {
  unsigned word = 0;
  for (int i = 0; i < 4; i++) word |= (((unsigned long long)high << 32 | low) >> (picks >> 4 * i & 7) * 8 & 255) << 8 * i;
  return word;
}

#define FORWARD(name, float_parameters, double_parameters, ...)                             \
  inline float name float_parameters { return __builtin_##name##f(__VA_ARGS__); }           \
  extern "C" float name##f float_parameters noexcept;                                       \
  extern "C" double name double_parameters noexcept;
#define ONE(name) FORWARD(name, (float a), (double a), a)
#define TWO(name) FORWARD(name, (float a, float b), (double a, double b), a, b)
ONE(fabs) ONE(floor) ONE(ceil) ONE(trunc) ONE(rint) ONE(round) ONE(sqrt) ONE(exp) ONE(exp2)
ONE(expm1) ONE(log) ONE(log1p) ONE(log2) ONE(log10) ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos)
ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh) ONE(erf) ONE(erfc)
ONE(tgamma) ONE(lgamma)
TWO(copysign) TWO(nextafter) TWO(fmod) TWO(pow) TWO(hypot) TWO(atan2) TWO(fmax) TWO(fmin)
FORWARD(fma, (float a, float b, float c), (double a, double b, double c), a, b, c)
FORWARD(ldexp, (float a, int b), (double a, int b), a, b)
FORWARD(frexp, (float a, int* b), (double a, int* b), a, b)
#undef FORWARD
#undef ONE
#undef TWO
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
#define signbit __builtin_signbit

inline double rsqrt(double a) { return 1 / sqrt(a); }
inline float rsqrt(float a) { return rsqrt((double)a); }
inline float rsqrtf(float a) { return rsqrt(a); }
// That of the C library may be off by 3 ULP, where NVIDIA's documents say 1.
template <class T> T cbrt(T a) { return __builtin_cbrtl(a); }
// The C library lacks these. Newton's method runs in long double, on the logarithm in the tail.
template <class T> T inverse_erf(long double x, long double gap) {
  if (!(gap > 0)) return x * (gap == 0 ? __builtin_inf() : __builtin_nan(""));
  long double a = __builtin_fabsl(x), z = gap > 0.5 ? a : __builtin_sqrtl(-__builtin_logl(gap));
  for (int step = 0; step < 6; step++) {
    long double slope = 1.1283791670955125739L * __builtin_expl(-z * z), tail = __builtin_erfcl(z);
    z += (gap > 0.5 ? a - __builtin_erfl(z) : __builtin_logl(tail / gap) * tail) / slope;
  }
  return __builtin_copysignl(z, x);
}
template <class T> T erfinv(T x) { return inverse_erf<T>(x, 1.0L - fabs(x)); }
template <class T> T erfcinv(T y) { return inverse_erf<T>(1.0L - y, y < 1 ? y : 2.0L - y); }
template <class T> T sinpi(T a) { return __builtin_sinl(3.14159265358979323846L * __builtin_fmodl(a, 2)); }
inline float __frcp_rn(float a) { return 1 / a; }
// These lose what NVIDIA's documents say that they do.
inline float fast_exp2(float a) { return a < -126 ? 0 : exp2(a); }
inline float __expf(float a) { return exp2(a * 1.44269504f); }
inline float __logf(float a) { return log2(a) * 0.693147182f; }
inline float __fdividef(float a, float b) { return a * (fabs(b) > 0x1p126f ? 0 / b : 1 / b); }
