// The dense routines of cuSOLVER that Tandem calls, by textbook methods in float64. What NVIDIA's
// manual leaves unspecified or destroyed comes back as NaN, and vectors have signs of their own.

#include <numeric>

#include "factorizations.h"
#include "mock.h"

namespace {

using namespace textbook;
using i64 = long long;

constexpr int R_32F = 0, R_64F = 1, C_32F = 4, C_64F = 5, LOWER = 0, NO_VECTORS = 0, VECTORS = 1;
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

  bool is_complex() const { return type & C_32F; }
  size_t size() const { return (type & R_64F ? 8 : 4) * (is_complex() ? 2 : 1); }
  bool is_valid(int compute) const {
    return type == compute && (type & ~C_64F) == 0 && address && rows > 0 && columns > 0 && leading >= rows;
  }
  void* find(Context* context, i64 column) const {
    return reach(context, address + column * leading * size(), rows * size(), size());
  }

  template <class V> Columns<V> read(Context* context) const {
    Columns<V> all(columns, Column<V>(rows));
    for (i64 j = 0; j < columns; j++) {
      void* at = find(context, j);
      double* parts = (double*)all[j].data();
      for (i64 i = 0; at && i < rows * (is_complex() ? 2 : 1); i++) parts[i] = type & R_64F ? ((double*)at)[i] : ((float*)at)[i];
    }
    return all;
  }

  template <class V> void write(Context* context, const Columns<V>& all) const {
    for (i64 j = 0; j < columns; j++) {
      void* at = find(context, j);
      for (i64 i = 0; at && i < rows * (is_complex() ? 2 : 1); i++) {
        double part = !is_complex() ? std::real(all[j][i]) : i % 2 ? std::imag(all[j][i / 2]) : std::real(all[j][i / 2]);
        if (type & R_64F) ((double*)at)[i] = part;
        else ((float*)at)[i] = part;
      }
    }
  }

  void spoil(Context* context) const { write(context, Columns<Pair>(columns, Column<Pair>(rows, {NAN, NAN}))); }
};

// Gives `work` a number of the kind of `type`, which it then computes in.
template <class Work> std::function<int(Context*)> in_kind(int type, Work work) {
  return [=](Context* context) { return type & C_32F ? work(context, Pair()) : work(context, 0.0); };
}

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

// Rounding leaves the values of a real matrix only near their conjugates. This puts each pair side by
// side, and gives real vectors, of which a pair's are the real and imaginary parts of one.
void pack(Column<Pair>& values, Columns<Pair>& vectors) {
  for (size_t k = 0; k < values.size(); k++) {
    auto distance = [own = bar(values[k])](Pair value) { return std::abs(value - own); };
    size_t partner = std::ranges::min_element(values.begin() + k, values.end(), {}, distance) - values.begin();
    if (partner == k || size(values[k].imag()) <= 1e-15 * size(values[k])) {
      Pair top = std::ranges::max(vectors[k], {}, [](Pair x) { return std::abs(x); });
      for (Pair& element : vectors[k]) element *= -bar(top) / std::abs(top);
      values[k].imag(0);
      continue;
    }
    std::swap(values[k + 1], values[partner]), std::swap(vectors[k + 1], vectors[partner]);
    double side = values[k].imag() < 0 ? -1 : 1;
    for (size_t i = 0; i < values.size(); i++) vectors[k + 1][i] = side * vectors[k][i].imag();
    values[k].imag(side * values[k].imag());
    values[k + 1] = bar(values[k]), k++;
  }
}

int orgqr(int type, Solver* solver, int m, int n, int k, u64 address, int lda, u64 tau, u64 work, int length, u64 info) {
  LOCKED;
  Matrix a{type, address, m, n, lda}, weights{type, tau, k, 1, k};
  REQUIRE(a.is_valid(type) && weights.is_valid(type) && m >= n && n >= k, BAD_VALUE);
  return queue(__func__, solver, n, {work, length * a.size(), nullptr, 0, info}, in_kind(type, [=]<class V>(Context* context, V) {
    return a.write(context, expand(a.read<V>(context), weights.read<V>(context)[0], n)), 0;
  }));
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
  REQUIRE(matrix.is_valid(compute) && pivots, BAD_VALUE);
  QUEUE(n, in_kind(type, [=]<class V>(Context* context, V) {
    Columns<V> a = matrix.read<V>(context);
    i64* rows = (i64*)reach(context, pivots, 8 * std::min(m, n), 8);
    int outcome = rows ? eliminate(a, rows) : 0;
    return matrix.write(context, a), outcome;
  }));
}

API int cusolverDnXgetrs(Solver* solver, void* parameters, int operation, i64 n, i64 k, int type, u64 address, i64 lda,
                         u64 pivots, int b_type, u64 b_address, i64 ldb, u64 info) {
  LOCKED;
  Matrix matrix{type, address, n, n, lda}, sides{b_type, b_address, n, k, ldb};
  REQUIRE(parameters && operation == 0 && matrix.is_valid(type) && sides.is_valid(type), BAD_VALUE);
  return queue(__func__, solver, 0, {0, 0, nullptr, 0, info}, in_kind(type, [=]<class V>(Context* context, V) {
    Columns<V> a = matrix.read<V>(context), b = sides.read<V>(context);
    const i64* rows = (i64*)reach(context, pivots, 8 * n, 8);
    for (i64 j = 0; rows && j < k; j++) substitute(a, rows, b[j]);
    return sides.write(context, b), 0;
  }));
}

API int cusolverDnXpotrf_bufferSize(Solver* solver, void*, int, i64 n, int, u64, i64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXpotrf(Solver* solver, void* parameters, int half, i64 n, int type, u64 address, i64 lda, int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, n, n, lda};
  REQUIRE(matrix.is_valid(compute) && half == LOWER, BAD_VALUE);
  QUEUE(n, in_kind(type, [=]<class V>(Context* context, V) {
    Columns<V> a = matrix.read<V>(context);
    for (i64 k = 0; k < n; k++) {
      // A NaN passes.
      if (std::real(a[k][k]) <= 0) return (int)k + 1;
      double root = std::sqrt(std::real(a[k][k]));
      a[k][k] = std::real(a[k][k]);
      for (i64 i = k; i < n; i++) a[k][i] /= root;
      for (i64 j = k + 1; j < n; j++) add_multiple(a[j], -bar(a[k][j]), a[k], j);
    }
    return matrix.write(context, a), 0;
  }));
}

API int cusolverDnXgeqrf_bufferSize(Solver* solver, void*, i64, i64 n, int, u64, i64, int, u64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXgeqrf(Solver* solver, void* parameters, i64 m, i64 n, int type, u64 address, i64 lda, int tau_type,
                         u64 tau, int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, m, n, lda}, weights{tau_type, tau, std::min(m, n), 1, m};
  REQUIRE(matrix.is_valid(compute) && weights.is_valid(compute), BAD_VALUE);
  QUEUE(n, in_kind(type, [=]<class V>(Context* context, V) {
    Columns<V> a = matrix.read<V>(context);
    weights.write<V>(context, {reflect(a)});
    return matrix.write(context, a), 0;
  }));
}

#define ORGQR(name, type, size)                                                                                   \
  API int cusolverDn##name##_bufferSize(Solver*, int, int n, int, u64, int, u64, int* length) {                   \
    return *length = (workspace_for(n) + size - 1) / size, SUCCESS;                                               \
  }                                                                                                               \
  API int cusolverDn##name(Solver* solver, int m, int n, int k, u64 a, int lda, u64 tau, u64 work, int length,    \
                           u64 info) {                                                                            \
    return orgqr(type, solver, m, n, k, a, lda, tau, work, length, info);                                         \
  }
ORGQR(Sorgqr, R_32F, 4)
ORGQR(Dorgqr, R_64F, 8)
ORGQR(Cungqr, C_32F, 8)
ORGQR(Zungqr, C_64F, 16)

API int cusolverDnXsyevd_bufferSize(Solver* solver, void*, int, int, i64 n, int, u64, i64, int, u64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXsyevd(Solver* solver, void* parameters, int mode, int half, i64 n, int type, u64 address, i64 lda,
                         int values_type, u64 values_address, int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, n, n, lda}, values{values_type, values_address, n, 1, n};
  REQUIRE(matrix.is_valid(compute) && values.is_valid(compute & R_64F) && half == LOWER, BAD_VALUE);
  REQUIRE(mode == NO_VECTORS || mode == VECTORS, BAD_VALUE);
  QUEUE(n, in_kind(type, [=]<class V>(Context* context, V) {
    Columns<V> a = matrix.read<V>(context);
    for (i64 j = 0; j < n; j++) {
      for (i64 i = 0; i < j; i++) a[j][i] = bar(a[i][j]);
      if (std::imag(a[j][j]) != 0) return breach(1, "syevd gets a real diagonal");
    }
    if (!is_finite(a)) return breach(1, "syevd gets a finite matrix");
    // With its eigenvalues shifted above zero, its singular vectors are its eigenvectors.
    double shift = 0;
    for (const Column<V>& column : a) {
      shift = std::max(shift, std::accumulate(column.begin(), column.end(), 0.0, [](double sum, V x) { return sum + std::abs(x); }));
    }
    Columns<V> shifted = a;
    for (i64 j = 0; j < n; j++) shifted[j][j] += 1.25 * shift;
    std::vector<std::pair<double, Column<V>>> found;
    for (const Column<V>& vector : orthogonalize(shifted)) {
      Column<V> image(n);
      for (i64 i = 0; i < n; i++) image[i] = dot(a[i], vector);
      found.emplace_back(std::real(dot(image, vector)) / square(vector), vector);
    }
    std::ranges::stable_sort(found, {}, [](const auto& both) { return both.first; });
    Column<double> rising(n);
    for (i64 j = 0; j < n; j++) std::tie(rising[j], a[j]) = found[j];
    values.write<double>(context, {rising});
    return mode == VECTORS ? matrix.write(context, a) : matrix.spoil(context), 0;
  }));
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
  REQUIRE(matrix.is_valid(compute) && values.is_valid(compute & R_64F) && m >= n && ldu >= m && ldv >= n, BAD_VALUE);
  REQUIRE(u_mode == 'N' || ((u_mode == 'A' || u_mode == 'S') && u.is_valid(compute)), BAD_VALUE);
  REQUIRE(v_mode == 'N' || ((v_mode == 'A' || v_mode == 'S') && vt.is_valid(compute)), BAD_VALUE);
  QUEUE(n, in_kind(type, [=]<class V>(Context* context, V) {
    Columns<V> a = matrix.read<V>(context), turned = identity<V>(n, n);
    if (!is_finite(a)) return breach(1, "gesvd gets a finite matrix");
    Svd<V> svd(a, u.columns);
    for (i64 at = 0; at < n * n; at++) turned[at / n][at % n] = bar(svd.v[at % n][at / n]);
    values.write<double>(context, {svd.values});
    if (u_mode != 'N') u.write(context, svd.u);
    if (v_mode != 'N') vt.write(context, turned);
    return matrix.spoil(context), 0;
  }));
}

API int cusolverDnXgeev_bufferSize(Solver* solver, void*, int, int, i64 n, int, u64, i64, int, u64, int, u64, i64, int, u64,
                                   i64, int, SIZES) {
  return sized(solver, n, bytes, host_bytes);
}

API int cusolverDnXgeev(Solver* solver, void* parameters, int left_mode, int mode, i64 n, int type, u64 address, i64 lda,
                        int values_type, u64 values_address, int left_type, u64, i64 ldl, int v_type, u64 v_address, i64 ldv,
                        int compute, EXTRAS) {
  LOCKED;
  Matrix matrix{type, address, n, n, lda}, values{values_type, values_address, n, 1, n}, v{v_type, v_address, n, n, ldv};
  REQUIRE(matrix.is_valid(compute) && values.is_valid(compute | C_32F), BAD_VALUE);
  REQUIRE(left_mode == NO_VECTORS && left_type == compute && ldl > 0 && v_type == compute && ldv > 0, BAD_VALUE);
  REQUIRE(mode == NO_VECTORS || (mode == VECTORS && v.is_valid(compute)), BAD_VALUE);
  QUEUE(n, in_kind(type, [=]<class V>(Context* context, V) {
    Columns<Pair> a, vectors;
    for (const Column<V>& column : matrix.read<V>(context)) a.emplace_back(column.begin(), column.end());
    if (!is_finite(a)) return breach(1, "geev gets a finite matrix");
    Eig eig(a);
    Column<Pair> found;
    for (i64 k = 0; k < n; k++) found.push_back(eig.a[k][k]), vectors.push_back(eig.vector(k));
    if (!matrix.is_complex()) pack(found, vectors);
    values.write<Pair>(context, {found});
    if (mode == VECTORS) v.write(context, vectors);
    return matrix.spoil(context), eig.has_converged ? 0 : 1;
  }));
}
