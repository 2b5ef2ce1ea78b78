// The one product of cuBLAS that Tandem calls, and float16 arithmetic.

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "mock.h"

enum DataType { R_32F = 0, R_64F = 1, R_16F = 2, R_16BF = 14 };
constexpr int COMPUTE_32F = 68, COMPUTE_64F = 70, TF32_MATH = 3;
constexpr int BAD_VALUE = 7, ARCH_MISMATCH = 8, EXECUTION_FAILED = 13;

float from_half(unsigned short bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                              : std::ldexp(fraction + (exponent ? 1024.0f : 0), std::max(exponent, 1) - 25);
  return bits & 0x8000 ? -size : size;
}

// As the hardware does, it gives one NaN for all.
unsigned short to_half(double value) {
  if (std::isnan(value)) return 0x7fff;
  double size = std::min(std::fabs(value), 65536.0);
  int exponent = std::ilogb(std::max(size, 0x1p-14));
  int bits = ((exponent + 14) << 10) + (int)std::nearbyint(std::ldexp(size, 10 - exponent));
  return bits | (std::signbit(value) ? 0x8000 : 0);
}

struct Handle {
  Stream* stream = nullptr;
};

// A stack of column-major matrices.
struct Matrices {
  u64 address;
  int type, leading;
  long long step;
  bool transposed;

  void* find(Context* context, int matrix, int row, int column) const {
    size_t size = type == R_64F ? 8 : type == R_32F ? 4 : 2;
    if (transposed) std::swap(row, column);
    return reach(context, address + size * (matrix * step + row + (long long)column * leading), size, size);
  }

  double get(Context* context, int matrix, int row, int column) const {
    void* at = find(context, matrix, row, column);
    if (!at) return 0;
    if (type == R_16BF) return std::bit_cast<float>((uint32_t)*(uint16_t*)at << 16);
    return type == R_64F ? *(double*)at : type == R_32F ? *(float*)at : from_half(*(uint16_t*)at);
  }

  void set(Context* context, int matrix, int row, int column, double value) const {
    void* at = find(context, matrix, row, column);
    uint32_t wide = std::bit_cast<uint32_t>((float)value);
    if (!at) return;
    if (type == R_64F) *(double*)at = value;
    else if (type == R_32F) *(float*)at = value;
    else if (type == R_16F) *(uint16_t*)at = to_half(value);
    else *(uint16_t*)at = std::isnan(value) ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
};

API int cublasCreate_v2(Handle** handle) {
  LOCKED;
  if (admit(__func__)) return EXECUTION_FAILED;
  return *handle = new Handle, SUCCESS;
}

API int cublasSetStream_v2(Handle* handle, Stream* stream) { return handle->stream = stream, SUCCESS; }

API int cublasSetMathMode(Handle*, int mode) {
  LOCKED;
  REQUIRE((mode & 15) != TF32_MATH, BAD_VALUE);
  return SUCCESS;
}

API int cublasGemmStridedBatchedEx(
    Handle* handle, int a_operation, int b_operation, int m, int n, int k, const void* alpha,
    u64 a_address, int a_type, int lda, long long a_step, u64 b_address, int b_type, int ldb,
    long long b_step, const void* beta, u64 c_address, int c_type, int ldc, long long c_step,
    int count, int compute, int) {
  LOCKED;
  REQUIRE(handle->stream, BAD_VALUE);
  if (admit(__func__, handle->stream)) return EXECUTION_FAILED;
  Context* context = current();
  REQUIRE(m > 0 && n > 0 && k > 0 && count > 0 && a_step >= 0 && b_step >= 0, BAD_VALUE);
  REQUIRE(lda >= (a_operation ? k : m) && ldb >= (b_operation ? n : k) && ldc >= m, BAD_VALUE);
  REQUIRE(a_type == c_type && b_type == c_type, BAD_VALUE);
  REQUIRE(compute == (c_type == R_64F ? COMPUTE_64F : COMPUTE_32F), BAD_VALUE);
  REQUIRE(c_type != R_16BF || CAPABILITIES[context->device] >= 80, ARCH_MISMATCH);
  auto scalar = [=](const void* at) { return c_type == R_64F ? *(double*)at : *(float*)at; };
  REQUIRE(scalar(alpha) == 1 && scalar(beta) == 0, BAD_VALUE);
  counters[PRODUCTS]++;
  Matrices a{a_address, a_type, lda, a_step, a_operation != 0}, b{b_address, b_type, ldb, b_step, b_operation != 0};
  Matrices c{c_address, c_type, ldc, c_step, false};
  handle->stream->push([=] {
    std::vector<double> left((size_t)m * k), sums(m);
    for (int matrix = 0; matrix < count; matrix++) {
      for (size_t i = 0; i < left.size(); i++) left[i] = a.get(context, matrix, i % m, i / m);
      for (int column = 0; column < n; column++) {
        sums.assign(m, 0);
        for (int term = 0; term < k; term++) {
          double right = b.get(context, matrix, term, column);
          for (int row = 0; row < m; row++) sums[row] += left[(size_t)term * m + row] * right;
        }
        for (int row = 0; row < m; row++) c.set(context, matrix, row, column, sums[row]);
      }
    }
  });
  return SUCCESS;
}
