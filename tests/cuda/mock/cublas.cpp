// The handles of cuBLAS and cuBLASLt, the product of cuBLASLt, and float16 arithmetic.

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <vector>

#include "mock.h"

enum DataType { R_32F = 0, R_64F = 1, R_16F = 2, R_8I = 3, R_32I = 10, R_16BF = 14 };
enum Compute { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32I = 72, COMPUTE_32F_FAST_TF32 = 77 };
enum Status { ALLOC_FAILED = 3, BAD_VALUE = 7, EXECUTION_FAILED = 13, NOT_SUPPORTED = 15 };
constexpr int TF32_MATH = 3, EPILOGUE_DEFAULT = 1, EPILOGUE_RELU = 2, EPILOGUE_BIAS = 4, REDUCTION_IN_COMPUTE_TYPE = 2;
// What a handle needs free on its device, and the terms from which a product wants a workspace.
constexpr long long HANDLE_BYTES = 1 << 20, SPLIT_TERMS = 256;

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

namespace {

struct Handle {
  Context* context;
};

// A descriptor's attributes by their numbers in cublasLt.h, each with its size and its default.
struct Attributes {
  struct Value { size_t bytes; long long value; };
  std::map<int, Value> all;

  long long operator[](int name) const { return all.at(name).value; }

  int set(int name, const void* value, size_t bytes) {
    LOCKED;
    REQUIRE(all.contains(name) && all[name].bytes == bytes, BAD_VALUE);
    all[name].value = bytes == 8 ? *(const long long*)value : *(const int*)value;
    return SUCCESS;
  }
};

enum { TRANSA = 3, TRANSB = 4, EPILOGUE = 7, BIAS_POINTER = 8 };
struct Operation {
  int compute, scale_type;
  Attributes chosen{{{TRANSA, {4, 0}}, {TRANSB, {4, 0}}, {EPILOGUE, {4, EPILOGUE_DEFAULT}}, {BIAS_POINTER, {8, 0}}}};
};

enum { BATCH_COUNT = 5, BATCH_OFFSET = 6 };
struct Layout {
  int type;
  long long rows, columns, leading;
  Attributes chosen{{{BATCH_COUNT, {4, 1}}, {BATCH_OFFSET, {8, 0}}}};
};

// The alignments of A, B, C and D follow each other.
enum { MAX_WORKSPACE = 1, REDUCTION_SCHEMES = 3, ALIGNMENT = 5 };
struct Preference {
  Attributes chosen{{{MAX_WORKSPACE, {8, 0}}, {REDUCTION_SCHEMES, {4, 7}}, {ALIGNMENT, {4, 256}},
                     {ALIGNMENT + 1, {4, 256}}, {ALIGNMENT + 2, {4, 256}}, {ALIGNMENT + 3, {4, 256}}}};
};

// The kernel that is chosen counts on all the alignment that was promised.
struct Algorithm { u64 alignments[4], workspace, unused[3]; };
struct Choice { Algorithm algorithm; size_t workspace; int state; float waves; int reserved[4]; };

// A stack of column-major matrices.
struct Matrices {
  u64 address;
  int type;
  long long leading, step;
  bool transposed;

  Matrices(u64 address, const Layout& layout, bool transposed)
      : address(address), type(layout.type), leading(layout.leading), step(layout.chosen[BATCH_OFFSET]),
        transposed(transposed) {}

  size_t size() const { return type == R_64F ? 8 : type == R_32F || type == R_32I ? 4 : type == R_8I ? 1 : 2; }

  void* find(Context* context, long long matrix, long long row, long long column) const {
    if (transposed) std::swap(row, column);
    return reach(context, address + size() * (matrix * step + row + column * leading), size(), size());
  }

  double get(Context* context, long long matrix, long long row, long long column) const {
    void* at = find(context, matrix, row, column);
    if (!at) return 0;
    if (type == R_8I) return *(int8_t*)at;
    if (type == R_16BF) return std::bit_cast<float>((uint32_t)*(uint16_t*)at << 16);
    return type == R_64F ? *(double*)at : type == R_32F ? *(float*)at : from_half(*(uint16_t*)at);
  }

  void set(Context* context, long long matrix, long long row, long long column, double value) const {
    void* at = find(context, matrix, row, column);
    uint32_t wide = std::bit_cast<uint32_t>((float)value);
    if (!at) return;
    if (type == R_64F) *(double*)at = value;
    else if (type == R_32I) *(int32_t*)at = value;
    else if (type == R_32F) *(float*)at = value;
    else if (type == R_16F) *(uint16_t*)at = to_half(value);
    else *(uint16_t*)at = std::isnan(value) ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
};

// The calls that answer "not supported" for every product: 1 the heuristic, 2 the product itself.
int refusing = 0;

int create(const char* call, Handle** handle) {
  LOCKED;
  if (admit(call)) return EXECUTION_FAILED;
  if (free_bytes[current()->device] < HANDLE_BYTES) return ALLOC_FAILED;
  return *handle = new Handle{current()}, SUCCESS;
}

int check(const Handle& handle, const Operation& operation, const Layout& a, const Layout& b, const Layout& c,
          const Layout& d) {
  REQUIRE(handle.context == current(), BAD_VALUE);
  auto [m, k] = operation.chosen[TRANSA] ? std::pair(a.columns, a.rows) : std::pair(a.rows, a.columns);
  auto [terms, n] = operation.chosen[TRANSB] ? std::pair(b.columns, b.rows) : std::pair(b.rows, b.columns);
  REQUIRE(m > 0 && n > 0 && k > 0 && k == terms && d.rows == m && d.columns == n, BAD_VALUE);
  for (const Layout* each : {&a, &b, &c, &d}) {
    REQUIRE(each->leading >= each->rows && each->chosen[BATCH_OFFSET] >= 0, BAD_VALUE);
    REQUIRE(each->chosen[BATCH_COUNT] == d.chosen[BATCH_COUNT], BAD_VALUE);
  }
  // What NVIDIA asks of a product on the integer tensor cores.
  if (a.type == R_8I) {
    REQUIRE(b.type == R_8I && d.type == R_32I && operation.compute == COMPUTE_32I && operation.scale_type == R_32I, BAD_VALUE);
    REQUIRE(operation.chosen[TRANSA] && !operation.chosen[TRANSB] && operation.chosen[EPILOGUE] == EPILOGUE_DEFAULT, BAD_VALUE);
    REQUIRE((m | k | a.leading | b.leading | d.leading) % 4 == 0, BAD_VALUE);
    return SUCCESS;
  }
  bool halves = a.type == R_16F || a.type == R_16BF;
  REQUIRE(a.type == b.type && &c == &d && (d.type == a.type || (halves && d.type == R_32F)), BAD_VALUE);
  REQUIRE(operation.scale_type == (a.type == R_64F ? R_64F : R_32F), BAD_VALUE);
  bool fast = a.type == R_32F && operation.compute == COMPUTE_32F_FAST_TF32;
  REQUIRE(fast || operation.compute == (a.type == R_64F ? COMPUTE_64F : COMPUTE_32F), BAD_VALUE);
  // The other epilogues, GELU among them, mean none of our ops exactly.
  long long epilogue = operation.chosen[EPILOGUE];
  REQUIRE(epilogue == EPILOGUE_DEFAULT || (epilogue && !(epilogue & ~(EPILOGUE_RELU | EPILOGUE_BIAS))), BAD_VALUE);
  return a.type == R_16BF && CAPABILITIES[current()->device] < 80 ? (int)NOT_SUPPORTED : (int)SUCCESS;
}

}  // namespace

API void Java_dev_tandem_cuda_Driver_refuseProducts(void*, void*, int calls) { refusing = calls; }

API int cublasCreate_v2(void** handle) { return create(__func__, (Handle**)handle); }
API int cublasLtCreate(void** handle) { return create(__func__, (Handle**)handle); }

API int cublasSetStream_v2(void* handle, Stream* stream) {
  LOCKED;
  REQUIRE(stream && stream->context == ((Handle*)handle)->context, BAD_VALUE);
  return SUCCESS;
}

API int cublasSetMathMode(void*, int mode) {
  LOCKED;
  REQUIRE((mode & 15) != TF32_MATH, BAD_VALUE);
  return SUCCESS;
}

API int cublasLtMatmulDescCreate(void** made, int compute, int scale_type) {
  return *made = new Operation{compute, scale_type}, SUCCESS;
}

API int cublasLtMatrixLayoutCreate(void** made, int type, long long rows, long long columns, long long leading) {
  return *made = new Layout{type, rows, columns, leading}, SUCCESS;
}

API int cublasLtMatmulPreferenceCreate(void** made) { return *made = new Preference, SUCCESS; }

#define DESCRIPTOR(name, Type)                                                                   \
  API int cublasLt##name##Destroy(void* self) { return delete (Type*)self, SUCCESS; }            \
  API int cublasLt##name##SetAttribute(void* self, int which, const void* value, size_t bytes) { \
    return ((Type*)self)->chosen.set(which, value, bytes);                                       \
  }
DESCRIPTOR(MatmulDesc, Operation)
DESCRIPTOR(MatrixLayout, Layout)
DESCRIPTOR(MatmulPreference, Preference)

API int cublasLtMatmulAlgoGetHeuristic(void* handle, void* described, void* a, void* b, void* c, void* d,
                                       void* preference, int wanted, void* choices, int* found) {
  LOCKED;
  if (admit(__func__)) return EXECUTION_FAILED;
  const Operation& operation = *(Operation*)described;
  const Layout &left = *(Layout*)a, &result = *(Layout*)d;
  if (int status = check(*(Handle*)handle, operation, left, *(Layout*)b, *(Layout*)c, result)) return status;
  const Attributes& wishes = ((Preference*)preference)->chosen;
  REQUIRE(wanted == 1 && wishes[REDUCTION_SCHEMES] == REDUCTION_IN_COMPUTE_TYPE, BAD_VALUE);
  if (refusing & 1) return NOT_SUPPORTED;
  bool splits = (operation.chosen[TRANSA] ? left.rows : left.columns) >= SPLIT_TERMS;
  Choice& choice = *(Choice*)choices = {};
  choice.workspace = choice.algorithm.workspace = splits ? std::min(wishes[MAX_WORKSPACE], 8 * result.rows) : 0;
  for (int i = 0; i < 4; i++) choice.algorithm.alignments[i] = wishes[ALIGNMENT + i];
  return *found = 1, SUCCESS;
}

API int cublasLtMatmul(void* handle, void* described, const void* alpha, u64 a_address, void* a_layout,
                       u64 b_address, void* b_layout, const void* beta, u64 c_address, void* c_layout,
                       u64 d_address, void* d_layout, const void* chosen, u64 workspace, size_t workspace_bytes,
                       Stream* stream) {
  LOCKED;
  REQUIRE(stream && chosen && c_address == d_address, BAD_VALUE);
  if (admit(__func__, stream)) return EXECUTION_FAILED;
  const Operation& operation = *(Operation*)described;
  const Layout &left = *(Layout*)a_layout, &right = *(Layout*)b_layout, &result = *(Layout*)d_layout;
  if (int status = check(*(Handle*)handle, operation, left, right, *(Layout*)c_layout, result)) return status;
  if (refusing & 2) return NOT_SUPPORTED;
  Matrices a(a_address, left, operation.chosen[TRANSA]), b(b_address, right, operation.chosen[TRANSB]);
  Matrices d(d_address, result, false), bias(operation.chosen[BIAS_POINTER], {result.type, 0, 0, 0}, false);
  const Algorithm& algorithm = *(const Algorithm*)chosen;
  int index = 0;
  for (const Matrices& each : {a, b, d, d}) {
    REQUIRE((each.address | each.step * each.size()) % algorithm.alignments[index++] == 0, BAD_VALUE);
  }
  bool has_bias = operation.chosen[EPILOGUE] & EPILOGUE_BIAS, rectifies = operation.chosen[EPILOGUE] & EPILOGUE_RELU;
  REQUIRE(!has_bias || (bias.address && bias.address % 16 == 0), BAD_VALUE);
  REQUIRE(workspace % 256 == 0 && workspace_bytes >= algorithm.workspace, BAD_VALUE);
  auto scalar = [&](const void* at) { return result.type == R_64F ? *(double*)at : result.type == R_32I ? *(int*)at : *(float*)at; };
  double scale = scalar(alpha), kept = scalar(beta);
  long long count = result.chosen[BATCH_COUNT], m = result.rows, n = result.columns;
  long long k = a.transposed ? left.rows : left.columns;
  Context* context = current();
  bool tf32 = operation.compute == COMPUTE_32F_FAST_TF32 && CAPABILITIES[context->device] >= 80;
  auto rounded = [=](double x) -> double {
    return tf32 && std::isfinite(x) ? std::bit_cast<float>((std::bit_cast<uint32_t>((float)x) + 0x1000) & ~0x1fffu) : x;
  };
  // NVIDIA does not say what its ReLU makes of a NaN, so one device keeps it and the other gives 0.
  bool keeps_nans = CAPABILITIES[context->device] >= 80;
  counters[PRODUCTS]++;
  stream->push([=] {
    if (void* scratch = workspace_bytes ? reach(context, workspace, workspace_bytes, 256) : nullptr) {
      memset(scratch, 0xff, workspace_bytes);
    }
    std::vector<double> first(m * k), sums(m);
    for (long long matrix = 0; matrix < count; matrix++) {
      for (long long i = 0; i < m * k; i++) first[i] = rounded(a.get(context, matrix, i % m, i / m));
      for (long long column = 0; column < n; column++) {
        sums.assign(m, 0);
        for (long long term = 0; term < k; term++) {
          double second = rounded(b.get(context, matrix, term, column));
          for (long long row = 0; row < m; row++) sums[row] += first[term * m + row] * second;
        }
        for (long long row = 0; row < m; row++) {
          double sum = scale * sums[row];
          if (kept != 0) sum += kept * d.get(context, matrix, row, column);
          if (has_bias) sum += bias.get(context, 0, row, 0);
          if (rectifies && (std::isnan(sum) ? !keeps_nans : sum <= 0)) sum = 0;
          d.set(context, matrix, row, column, sum);
        }
      }
    }
  });
  return SUCCESS;
}
