// The part of cuFFT that Tandem calls: dense batches with a work area of the caller's, by textbook
// methods in float64. What NVIDIA's manual leaves undefined or destroyed comes back as NaN.

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <map>
#include <memory>
#include <numbers>
#include <vector>

#include "mock.h"

namespace {

using i64 = long long;
using Number = std::complex<double>;
using Numbers = std::vector<Number>;

constexpr int BAD_PLAN = 1, BAD_TYPE = 3, BAD_VALUE = 4, EXEC_FAILED = 6, SETUP_FAILED = 7, BAD_SIZE = 8;
constexpr int C2C = 0x29, R2C = 0x2a, C2R = 0x2c, DOUBLE = 0x40;

struct Plan {
  Context* context;
  Stream* stream = nullptr;
  bool allocates = true, is_destroyed = false;
  std::vector<i64> sizes = {};
  int type = 0;
  i64 batch = 0;
  u64 work_area = 0;

  size_t work_bytes() const { return 256 + 8 * sizes.back(); }
};

std::map<int, std::shared_ptr<Plan>> plans;
int handles = 0;

Number turn(int sign, i64 part, i64 whole) {
  return Number(std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> * part / whole));
}

// A transform of any length, as a convolution with a chirp unless that is a power of two.
class Transform {
  size_t length, padded;
  Numbers roots, chirp, filter;

  // By decimation in time, with the exponent's sign of `roots`.
  void halve(const Number* from, Number* to, size_t count, size_t step) const {
    if (count == 1) return void(*to = *from);
    size_t half = count / 2;
    halve(from, to, half, 2 * step), halve(from + step, to + half, half, 2 * step);
    for (size_t k = 0; k < half; k++) {
      Number odd = to[half + k] * roots[k * step];
      to[half + k] = to[k] - odd, to[k] += odd;
    }
  }

  Numbers of_power(const Numbers& x) const {
    Numbers y(padded);
    return halve(x.data(), y.data(), padded, 1), y;
  }

 public:
  Transform(size_t n, int sign) : length(n), padded(std::has_single_bit(n) ? n : std::bit_ceil(2 * n)) {
    for (size_t k = 0; k < padded / 2; k++) roots.push_back(turn(sign, k, padded));
    if (padded == n) return;
    filter.resize(padded);
    for (size_t k = 0; k < n; k++) {
      chirp.push_back(turn(sign, k * k % (2 * n), 2 * n));
      filter[k] = filter[(padded - k) % padded] = conj(chirp[k]);
    }
    filter = of_power(filter);
  }

  Numbers operator()(Numbers x) const {
    if (padded == length) return of_power(x);
    for (size_t k = 0; k < length; k++) x[k] *= chirp[k];
    x.resize(padded), x = of_power(x);
    for (size_t k = 0; k < padded; k++) x[k] *= filter[k];
    // A second transform reverses the signal.
    Numbers reversed = of_power(x), y(length);
    for (size_t k = 0; k < length; k++) y[k] = reversed[(padded - k) % padded] * chirp[k] / (double)padded;
    return y;
  }
};

void transform_axes(Numbers& all, const std::vector<i64>& sizes, int sign) {
  size_t inner = 1;
  for (auto size = sizes.rbegin(); size != sizes.rend(); inner *= *size++) {
    Transform transform(*size, sign);
    Numbers line(*size);
    for (size_t index = 0; index < all.size() / *size; index++) {
      Number* first = &all[index / inner * inner * *size + index % inner];
      for (i64 k = 0; k < *size; k++) line[k] = first[k * inner];
      line = transform(line);
      for (i64 k = 0; k < *size; k++) first[k * inner] = line[k];
    }
  }
}

template <class T> void run(const Plan& plan, u64 input, u64 output, int sign) {
  int kind = plan.type & ~DOUBLE;
  size_t n = plan.sizes.back(), half = n / 2 + 1, rows = plan.batch;
  for (size_t axis = 0; axis + 1 < plan.sizes.size(); axis++) rows *= plan.sizes[axis];
  size_t reads = kind == R2C ? n : 2 * (kind == C2R ? half : n), writes = kind == C2R ? n : 2 * (kind == R2C ? half : n);
  // Real data must be aligned as complex data is.
  auto find = [&](u64 address, size_t parts) { return (T*)reach(plan.context, address, rows * parts * sizeof(T), 2 * sizeof(T)); };
  T *from = find(input, reads), *to = find(output, writes);
  void* work = reach(plan.context, plan.work_area, plan.work_bytes(), 16);
  if (!from || !to || !work) return;
  memset(work, 0xff, plan.work_bytes());

  Numbers all(rows * n);
  for (size_t index = 0; index < all.size(); index++) {
    size_t k = index % n, bin = kind == C2R ? std::min(k, n - k) : k;
    const T* row = from + index / n * reads;
    all[index] = kind == R2C ? Number(row[k]) : Number(row[2 * bin], bin == k ? row[2 * bin + 1] : -row[2 * bin + 1]);
    if (kind == C2R && 2 * k % n == 0 && all[index].imag() != 0) all[index] = NAN;
  }
  if (kind == C2R) memset(from, 0xff, rows * reads * sizeof(T));
  transform_axes(all, plan.sizes, kind == R2C ? -1 : kind == C2R ? 1 : sign);
  for (size_t index = 0; index < rows * writes; index++) {
    size_t part = index % writes;
    Number value = all[index / writes * n + (kind == C2R ? part : part / 2)];
    to[index] = kind != C2R && part % 2 ? value.imag() : value.real();
  }
}

}  // namespace

#define FIND_PLAN                              \
  LOCKED;                                      \
  REQUIRE(plans.contains(handle), BAD_PLAN);   \
  std::shared_ptr<Plan> plan = plans[handle];  \
  REQUIRE(plan->context == current(), BAD_PLAN)

API int cufftCreate(int* handle) {
  LOCKED;
  if (admit(__func__)) return SETUP_FAILED;
  plans[*handle = ++handles] = std::make_shared<Plan>(current());
  return SUCCESS;
}

API int cufftDestroy(int handle) {
  FIND_PLAN;
  return plan->is_destroyed = true, plans.erase(handle), SUCCESS;
}

API int cufftSetAutoAllocation(int handle, int allocates) {
  FIND_PLAN;
  REQUIRE(plan->sizes.empty(), BAD_PLAN);
  return plan->allocates = allocates, SUCCESS;
}

API int cufftMakePlanMany64(int handle, int rank, i64* sizes, i64* input_sizes, i64, i64, i64* output_sizes, i64, i64, int type,
                            i64 batch, size_t* work_bytes) {
  FIND_PLAN;
  int kind = type & ~DOUBLE;
  REQUIRE(plan->sizes.empty() && !plan->allocates && !input_sizes && !output_sizes, BAD_PLAN);
  REQUIRE(kind == C2C || kind == R2C || (kind == C2R && rank == 1), BAD_TYPE);
  REQUIRE(rank >= 1 && rank <= 3 && batch > 0 && *std::min_element(sizes, sizes + rank) > 0, BAD_SIZE);
  plan->sizes.assign(sizes, sizes + rank), plan->type = type, plan->batch = batch;
  return *work_bytes = plan->work_bytes(), SUCCESS;
}

API int cufftSetStream(int handle, Stream* stream) {
  FIND_PLAN;
  return plan->stream = stream, SUCCESS;
}

API int cufftSetWorkArea(int handle, u64 address) {
  FIND_PLAN;
  return plan->work_area = address, SUCCESS;
}

API int cufftXtExec(int handle, u64 input, u64 output, int sign) {
  FIND_PLAN;
  REQUIRE(plan->stream && !plan->sizes.empty(), BAD_PLAN);
  REQUIRE((sign == 1 || sign == -1) && (input != output || (plan->type & ~DOUBLE) == C2C), BAD_VALUE);
  if (admit(__func__, plan->stream)) return EXEC_FAILED;
  plan->stream->push([=, queued = *plan] {
    if (plan->is_destroyed) breach(BAD_PLAN, "a plan outlives its queued transforms");
    (queued.type & DOUBLE ? run<double> : run<float>)(queued, input, output, sign);
  });
  return SUCCESS;
}
