// The dense routines of cuSOLVER that Tandem calls, by textbook methods in float64. What NVIDIA's
// manual leaves unspecified or destroyed comes back as NaN, and vectors have signs of their own.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "mock.h"

namespace {

using i64 = long long;
using Column = std::vector<double>;
using Columns = std::vector<Column>;

constexpr int R_32F = 0, R_64F = 1, LOWER = 0, NO_VECTORS = 0, VECTORS = 1;
constexpr int UNINITIALIZED = 1, BAD_VALUE = 3, EXECUTION_FAILED = 6;
constexpr size_t HOST_BYTES = 48;

struct Solver {
  Stream* stream = nullptr;
};

// By columns, in device memory.
struct Matrix {
  int type;
  u64 address;
  i64 rows, columns, leading;

  size_t size() const { return type == R_64F ? 8 : 4; }
  bool is_valid(int compute) const {
    return type == compute && (type == R_32F || type == R_64F) && address && rows > 0 && columns > 0 && leading >= rows;
  }
  void* find(Context* context, i64 column) const {
    return reach(context, address + column * leading * size(), rows * size(), size());
  }

  Columns read(Context* context) const {
    Columns all(columns, Column(rows));
    for (i64 j = 0; j < columns; j++) {
      void* at = find(context, j);
      for (i64 i = 0; at && i < rows; i++) all[j][i] = type == R_64F ? ((double*)at)[i] : ((float*)at)[i];
    }
    return all;
  }

  void write(Context* context, const Columns& all) const {
    for (i64 j = 0; j < columns; j++) {
      void* at = find(context, j);
      for (i64 i = 0; at && i < rows; i++) {
        if (type == R_64F) ((double*)at)[i] = all[j][i];
        else ((float*)at)[i] = all[j][i];
      }
    }
  }

  void spoil(Context* context) const { write(context, Columns(columns, Column(rows, NAN))); }
};

// The last arguments of a routine.
struct Extras {
  u64 workspace;
  size_t bytes;
  void* host;
  size_t host_bytes;
  u64 info;
};

size_t workspace_for(i64 columns) { return 264 + 8 * columns; }

int sized(Solver* solver, i64 columns, size_t* bytes, size_t* host_bytes) {
  LOCKED;
  REQUIRE(solver && columns > 0, BAD_VALUE);
  return *bytes = workspace_for(columns), *host_bytes = HOST_BYTES, SUCCESS;
}

// Queues `work`, which gives `info`. A routine that takes no workspace has 0 `columns`.
int queue(const char* call, Solver* solver, i64 columns, Extras extras, std::function<int(Context*)> work) {
  REQUIRE(solver && solver->stream, UNINITIALIZED);
  if (admit(call, solver->stream)) return EXECUTION_FAILED;
  REQUIRE(!columns || extras.bytes >= workspace_for(columns), BAD_VALUE);
  Context* context = current();
  solver->stream->push([=] {
    if (void* space = columns ? reach(context, extras.workspace, extras.bytes, 16) : nullptr) memset(space, 0xff, extras.bytes);
    if (extras.host) memset(extras.host, 0xff, extras.host_bytes);
    int outcome = work(context);
    if (void* info = reach(context, extras.info, 4, 4)) *(int*)info = outcome;
  });
  return SUCCESS;
}

double dot(const Column& x, const Column& y) {
  long double sum = 0;
  for (size_t i = 0; i < x.size(); i++) sum += (long double)x[i] * y[i];
  return sum;
}

void add_multiple(Column& y, double factor, const Column& x, size_t from = 0) {
  for (size_t i = from; i < y.size(); i++) y[i] += factor * x[i];
}

Columns identity(size_t rows, size_t columns) {
  Columns all(columns, Column(rows));
  for (size_t j = 0; j < columns; j++) all[j][j] = 1;
  return all;
}

// The vector of reflection `k`, from where `geqrf` leaves it.
Column vector_of(const Columns& a, size_t k) {
  Column v = a[k];
  std::fill(v.begin(), v.begin() + k, 0);
  return v[k] = 1, v;
}

Column reflect(Columns& a) {
  Column weights(std::min(a.size(), a[0].size()));
  for (size_t k = 0; k < weights.size(); k++) {
    double given = a[k][k], below = 0;
    for (size_t i = k + 1; i < a[k].size(); i++) below = std::hypot(below, a[k][i]);
    if (below == 0) continue;
    a[k][k] = -std::copysign(std::hypot(given, below), given);
    weights[k] = (a[k][k] - given) / a[k][k];
    for (size_t i = k + 1; i < a[k].size(); i++) a[k][i] /= given - a[k][k];
    Column v = vector_of(a, k);
    for (size_t j = k + 1; j < a.size(); j++) add_multiple(a[j], -weights[k] * dot(v, a[j]), v);
  }
  return weights;
}

Columns expand(const Columns& a, const Column& weights, size_t width) {
  Columns q = identity(a[0].size(), width);
  for (size_t k = weights.size(); k-- > 0;) {
    Column v = vector_of(a, k);
    for (Column& column : q) add_multiple(column, -weights[k] * dot(v, column), v);
  }
  return q;
}

// One-sided Jacobi. It leaves U × S in `a` with the longest column first, and gives V.
Columns orthogonalize(Columns& a) {
  size_t n = a.size();
  Columns v = identity(n, n);
  for (int sweep = 0, turns = 1; turns && sweep < 60; sweep++) {
    turns = 0;
    for (size_t i = 0; i < n; i++) {
      double xx = dot(a[i], a[i]);
      for (size_t j = i + 1; j < n && xx > 1e-40; j++) {
        double yy = dot(a[j], a[j]), xy = dot(a[i], a[j]);
        if (yy <= 1e-40 || std::fabs(xy) <= 3e-16 * std::sqrt(xx * yy)) continue;
        double angle = std::atan(2 * xy / (yy - xx)) / 2, sine = std::sin(angle), half = std::tan(angle / 2);
        for (Columns* side : {&a, &v}) {
          Column &x = (*side)[i], &y = (*side)[j];
          for (size_t k = 0; k < x.size(); k++) {
            double p = x[k], q = y[k];
            x[k] = p - sine * (q + half * p), y[k] = q + sine * (p - half * q);
          }
        }
        xx = dot(a[i], a[i]), turns++;
      }
    }
  }
  Column squares(n);
  for (size_t i = 0; i < n; i++) squares[i] = dot(a[i], a[i]);
  for (size_t i = 0; i < n; i++) {
    size_t longest = std::max_element(squares.begin() + i, squares.end()) - squares.begin();
    std::swap(squares[i], squares[longest]), std::swap(a[i], a[longest]), std::swap(v[i], v[longest]);
  }
  return v;
}

struct Svd {
  Columns u, v;
  Column values;

  Svd(Columns a, size_t width) : v(orthogonalize(a)) {
    for (const Column& column : a) values.push_back(std::sqrt(dot(column, column)));
    Column weights = reflect(a);
    u = expand(a, weights, width);
    for (size_t j = 0; j < v.size(); j++) {
      for (double& element : v[j]) element = a[j][j] < 0 ? -element : element;
    }
  }
};

bool is_finite(const Columns& a) {
  return std::ranges::all_of(a, [](const Column& column) { return std::isfinite(dot(column, column)); });
}

int orgqr(int type, Solver* solver, int m, int n, int k, u64 address, int lda, u64 tau, u64 work, int length, u64 info) {
  LOCKED;
  Matrix a{type, address, m, n, lda}, weights{type, tau, k, 1, k};
  REQUIRE(a.is_valid(type) && weights.is_valid(type) && m >= n && n >= k, BAD_VALUE);
  return queue(__func__, solver, n, {work, length * a.size(), nullptr, 0, info}, [=](Context* context) {
    return a.write(context, expand(a.read(context), weights.read(context)[0], n)), 0;
  });
}

}  // namespace

#define SIZES size_t *bytes, size_t *host_bytes
#define EXTRAS u64 workspace, size_t bytes, void *host, size_t host_bytes, u64 info
#define QUEUE(columns, ...)                                                                  \
  REQUIRE(parameters && host && host_bytes >= HOST_BYTES, BAD_VALUE);                        \
  return queue(__func__, solver, columns, {workspace, bytes, host, host_bytes, info}, __VA_ARGS__)

API int cusolverDnCreate(Solver** solver) {
  LOCKED;
  if (admit(__func__)) return UNINITIALIZED;
  return *solver = new Solver, SUCCESS;
}

API int cusolverDnDestroy(Solver* solver) { return delete solver, SUCCESS; }
API int cusolverDnSetStream(Solver* solver, Stream* stream) { return solver->stream = stream, SUCCESS; }
API int cusolverDnCreateParams(void** parameters) { return *parameters = new char, SUCCESS; }

API int cusolverDnXgetrf_bufferSize(Solver* solver, void*, i64, i64 n, int, u64, i64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXgetrf(Solver* solver, void* parameters, i64 m, i64 n, int type, u64 address, i64 lda, u64 pivots,
                         int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, m, n, lda};
  // Without `pivots` it would not exchange rows.
  REQUIRE(matrix.is_valid(compute) && m == n && pivots, BAD_VALUE);
  QUEUE(n, [=](Context* context) {
    Columns a = matrix.read(context);
    i64* rows = (i64*)reach(context, pivots, 8 * n, 8);
    int outcome = 0;
    for (i64 k = 0; rows && k < n; k++) {
      i64 row = k;
      for (i64 i = k; i < n; i++) row = std::fabs(a[k][i]) > std::fabs(a[k][row]) ? i : row;
      rows[k] = row + 1;
      for (Column& column : a) std::swap(column[k], column[row]);
      if (a[k][k] == 0 && !outcome) outcome = k + 1;
      for (i64 i = k + 1; i < n; i++) a[k][i] /= a[k][k];
      for (i64 j = k + 1; j < n; j++) add_multiple(a[j], -a[j][k], a[k], k + 1);
    }
    return matrix.write(context, a), outcome;
  });
}

API int cusolverDnXgetrs(Solver* solver, void* parameters, int operation, i64 n, i64 k, int type, u64 address, i64 lda,
                         u64 pivots, int b_type, u64 b_address, i64 ldb, u64 info) {
  LOCKED;
  Matrix matrix{type, address, n, n, lda}, sides{b_type, b_address, n, k, ldb};
  REQUIRE(parameters && operation == 0 && matrix.is_valid(type) && sides.is_valid(type), BAD_VALUE);
  return queue(__func__, solver, 0, {0, 0, nullptr, 0, info}, [=](Context* context) {
    Columns a = matrix.read(context), b = sides.read(context);
    const i64* rows = (i64*)reach(context, pivots, 8 * n, 8);
    for (Column& x : b) {
      for (i64 i = 0; rows && i < n; i++) std::swap(x[i], x.at(rows[i] - 1));
      for (i64 i = 0; i < n; i++) add_multiple(x, -x[i], a[i], i + 1);
      for (i64 j = n; j-- > 0;) {
        x[j] /= a[j][j];
        for (i64 i = 0; i < j; i++) x[i] -= x[j] * a[j][i];
      }
    }
    return sides.write(context, b), 0;
  });
}

API int cusolverDnXpotrf_bufferSize(Solver* solver, void*, int, i64 n, int, u64, i64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXpotrf(Solver* solver, void* parameters, int half, i64 n, int type, u64 address, i64 lda, int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, n, n, lda};
  REQUIRE(matrix.is_valid(compute) && half == LOWER, BAD_VALUE);
  QUEUE(n, [=](Context* context) {
    Columns a = matrix.read(context);
    for (i64 k = 0; k < n; k++) {
      // A NaN passes.
      if (a[k][k] <= 0) return (int)k + 1;
      double root = std::sqrt(a[k][k]);
      for (i64 i = k; i < n; i++) a[k][i] /= root;
      for (i64 j = k + 1; j < n; j++) add_multiple(a[j], -a[k][j], a[k], j);
    }
    return matrix.write(context, a), 0;
  });
}

API int cusolverDnXgeqrf_bufferSize(Solver* solver, void*, i64, i64 n, int, u64, i64, int, u64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXgeqrf(Solver* solver, void* parameters, i64 m, i64 n, int type, u64 address, i64 lda, int tau_type,
                         u64 tau, int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, m, n, lda}, weights{tau_type, tau, std::min(m, n), 1, m};
  REQUIRE(matrix.is_valid(compute) && weights.is_valid(compute), BAD_VALUE);
  QUEUE(n, [=](Context* context) {
    Columns a = matrix.read(context);
    weights.write(context, {reflect(a)});
    return matrix.write(context, a), 0;
  });
}

#define ORGQR(letter, type, size)                                                                                     \
  API int cusolverDn##letter##orgqr_bufferSize(Solver*, int, int n, int, u64, int, u64, int* length) {                \
    return *length = workspace_for(n) / size, SUCCESS;                                                                \
  }                                                                                                                   \
  API int cusolverDn##letter##orgqr(Solver* solver, int m, int n, int k, u64 a, int lda, u64 tau, u64 work,           \
                                    int length, u64 info) {                                                           \
    return orgqr(type, solver, m, n, k, a, lda, tau, work, length, info);                                             \
  }
ORGQR(S, R_32F, 4)
ORGQR(D, R_64F, 8)

API int cusolverDnXsyevd_bufferSize(Solver* solver, void*, int, int, i64 n, int, u64, i64, int, u64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXsyevd(Solver* solver, void* parameters, int mode, int half, i64 n, int type, u64 address, i64 lda,
                         int values_type, u64 values_address, int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, n, n, lda}, values{values_type, values_address, n, 1, n};
  REQUIRE(matrix.is_valid(compute) && values.is_valid(compute) && half == LOWER, BAD_VALUE);
  REQUIRE(mode == NO_VECTORS || mode == VECTORS, BAD_VALUE);
  QUEUE(n, [=](Context* context) {
    Columns a = matrix.read(context);
    for (i64 j = 0; j < n; j++) {
      for (i64 i = 0; i < j; i++) a[j][i] = a[i][j];
    }
    if (!is_finite(a)) return breach(1, "syevd gets a finite matrix");
    // With its eigenvalues shifted above zero, its singular vectors are its eigenvectors.
    double shift = 0;
    for (const Column& column : a) {
      shift = std::max(shift, std::accumulate(column.begin(), column.end(), 0.0, [](double sum, double x) { return sum + std::fabs(x); }));
    }
    Columns shifted = a;
    for (i64 j = 0; j < n; j++) shifted[j][j] += 1.25 * shift;
    std::vector<std::pair<double, Column>> found;
    for (const Column& vector : orthogonalize(shifted)) {
      Column image(n);
      for (i64 i = 0; i < n; i++) image[i] = dot(a[i], vector);
      found.emplace_back(dot(image, vector) / dot(vector, vector), vector);
    }
    std::ranges::sort(found);
    Column rising(n);
    for (i64 j = 0; j < n; j++) std::tie(rising[j], a[j]) = found[j];
    values.write(context, {rising});
    return mode == VECTORS ? matrix.write(context, a) : matrix.spoil(context), 0;
  });
}

API int cusolverDnXgesvd_bufferSize(Solver* solver, void*, signed char, signed char, i64, i64 n, int, u64, i64, int, u64,
                                    int, u64, i64, int, u64, i64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXgesvd(Solver* solver, void* parameters, signed char u_mode, signed char v_mode, i64 m, i64 n, int type,
                         u64 address, i64 lda, int values_type, u64 values_address, int u_type, u64 u_address, i64 ldu,
                         int v_type, u64 v_address, i64 ldv, int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, m, n, lda}, values{values_type, values_address, n, 1, n};
  Matrix u{u_type, u_address, m, u_mode == 'A' ? m : n, ldu}, vt{v_type, v_address, n, n, ldv};
  REQUIRE(matrix.is_valid(compute) && values.is_valid(compute) && m >= n && ldu >= m && ldv >= n, BAD_VALUE);
  REQUIRE(u_mode == 'N' || ((u_mode == 'A' || u_mode == 'S') && u.is_valid(compute)), BAD_VALUE);
  REQUIRE(v_mode == 'N' || ((v_mode == 'A' || v_mode == 'S') && vt.is_valid(compute)), BAD_VALUE);
  QUEUE(n, [=](Context* context) {
    Columns a = matrix.read(context), turned = identity(n, n);
    if (!is_finite(a)) return breach(1, "gesvd gets a finite matrix");
    Svd svd(a, u.columns);
    for (i64 at = 0; at < n * n; at++) turned[at / n][at % n] = svd.v[at % n][at / n];
    values.write(context, {svd.values});
    if (u_mode != 'N') u.write(context, svd.u);
    if (v_mode != 'N') vt.write(context, turned);
    return matrix.spoil(context), 0;
  });
}
