// Lets the host's compiler take a kernel's source. It includes no library header, to be quick.
#include "runtime.h"

extern "C" {
Runtime* runtime;
extern const int architecture = ARCHITECTURE;
}

#define KERNEL                                                                              \
  static void body(const Arguments& p);                                                     \
  extern "C" const unsigned long argument_bytes = sizeof(Arguments);                        \
  extern "C" void kernel(const Arguments* p) { body(*p); }                                  \
  static void body(const Arguments& p)

struct Index { unsigned x; };
#define threadIdx (Index{runtime->thread})
#define blockIdx (Index{runtime->block})
#define gridDim (Index{runtime->blocks})
#define __shared__ static
#define __syncthreads() runtime->barrier()
#define __shfl_sync(mask, word, lane) runtime->shuffle(word, lane)
#define __umul64hi(a, b) (unsigned long long)((unsigned __int128)(a) * (b) >> 64)
#define from_half(bits) runtime->from_half(bits)
#define to_half(value) runtime->to_half(value)

template <class T> T& memory(unsigned long long address) {
  return *(T*)runtime->reach(address, sizeof(T), alignof(T));
}

#define FORWARD(name, float_parameters, double_parameters, ...)                             \
  inline float name float_parameters { return __builtin_##name##f(__VA_ARGS__); }           \
  inline double name double_parameters { return __builtin_##name(__VA_ARGS__); }
#define ONE(name) FORWARD(name, (float a), (double a), a)
#define TWO(name) FORWARD(name, (float a, float b), (double a, double b), a, b)
ONE(fabs) ONE(floor) ONE(ceil) ONE(trunc) ONE(rint) ONE(sqrt) ONE(exp) ONE(expm1) ONE(log)
ONE(log1p) ONE(log2) ONE(log10) ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh)
ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh) ONE(erf) ONE(erfc)
TWO(copysign) TWO(nextafter) TWO(fmod) TWO(pow) TWO(hypot) TWO(atan2) TWO(fmax)
FORWARD(fma, (float a, float b, float c), (double a, double b, double c), a, b, c)
FORWARD(ldexp, (float a, int b), (double a, int b), a, b)
FORWARD(frexp, (float a, int* b), (double a, int* b), a, b)
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
#define signbit __builtin_signbit
