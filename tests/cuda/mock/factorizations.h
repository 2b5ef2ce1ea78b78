// Textbook factorizations in float64, real or complex, for the mock of cuSOLVER.

#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <tuple>
#include <utility>
#include <vector>

namespace textbook {

using Pair = std::complex<double>;
template <class V> using Column = std::vector<V>;
template <class V> using Columns = std::vector<Column<V>>;

inline double bar(double x) { return x; }
inline Pair bar(Pair x) { return std::conj(x); }
inline double size(Pair x) { return std::fabs(x.real()) + std::fabs(x.imag()); }

template <class V> V dot(const Column<V>& x, const Column<V>& y) {
  std::conditional_t<std::is_same_v<V, Pair>, std::complex<long double>, long double> sum = 0;
  for (size_t i = 0; i < x.size(); i++) sum += decltype(sum)(bar(x[i])) * decltype(sum)(y[i]);
  return V(sum);
}

template <class V> double square(const Column<V>& x) { return std::real(dot(x, x)); }

template <class V> void add_multiple(Column<V>& y, V factor, const Column<V>& x, size_t from = 0) {
  for (size_t i = from; i < y.size(); i++) y[i] += factor * x[i];
}

template <class V> Columns<V> identity(size_t rows, size_t columns) {
  Columns<V> all(columns, Column<V>(rows));
  for (size_t j = 0; j < columns; j++) all[j][j] = 1;
  return all;
}

template <class V> bool is_finite(const Columns<V>& a) {
  return std::ranges::all_of(a, [](const Column<V>& column) { return std::isfinite(square(column)); });
}

// Replaces `a` with L and U. It gives the row that each step took, from 1, and the first step whose
// pivot is zero, or 0.
template <class V> int eliminate(Columns<V>& a, long long* rows) {
  size_t m = a[0].size(), n = a.size();
  int outcome = 0;
  for (size_t k = 0; k < std::min(m, n); k++) {
    size_t row = k;
    for (size_t i = k; i < m; i++) row = size(a[k][i]) > size(a[k][row]) ? i : row;
    rows[k] = row + 1;
    for (Column<V>& column : a) std::swap(column[k], column[row]);
    if (a[k][k] == V(0) && !outcome) outcome = k + 1;
    for (size_t i = k + 1; i < m && a[k][k] != V(0); i++) a[k][i] /= a[k][k];
    for (size_t j = k + 1; j < n; j++) add_multiple(a[j], -a[j][k], a[k], k + 1);
  }
  return outcome;
}

template <class V> void substitute(const Columns<V>& factors, const long long* rows, Column<V>& x) {
  for (size_t i = 0; i < x.size(); i++) std::swap(x[i], x.at(rows[i] - 1));
  for (size_t i = 0; i < x.size(); i++) add_multiple(x, -x[i], factors[i], i + 1);
  for (size_t j = x.size(); j-- > 0;) {
    x[j] /= factors[j][j];
    for (size_t i = 0; i < j; i++) x[i] -= x[j] * factors[j][i];
  }
}

// The vector of reflection `k`, from where `geqrf` leaves it.
template <class V> Column<V> vector_of(const Columns<V>& a, size_t k) {
  Column<V> v = a[k];
  std::fill(v.begin(), v.begin() + k, 0);
  return v[k] = 1, v;
}

template <class V> Column<V> reflect(Columns<V>& a) {
  Column<V> weights(std::min(a.size(), a[0].size()));
  for (size_t k = 0; k < weights.size(); k++) {
    V given = a[k][k];
    double below = std::fabs(std::imag(given));
    for (size_t i = k + 1; i < a[k].size(); i++) below = std::hypot(below, std::abs(a[k][i]));
    if (below == 0) continue;
    a[k][k] = -std::copysign(std::hypot(std::real(given), below), std::real(given));
    weights[k] = (a[k][k] - given) / a[k][k];
    for (size_t i = k + 1; i < a[k].size(); i++) a[k][i] /= given - a[k][k];
    Column<V> v = vector_of(a, k);
    for (size_t j = k + 1; j < a.size(); j++) add_multiple(a[j], -bar(weights[k]) * dot(v, a[j]), v);
  }
  return weights;
}

template <class V> Columns<V> expand(const Columns<V>& a, const Column<V>& weights, size_t width) {
  Columns<V> q = identity<V>(a[0].size(), width);
  for (size_t k = weights.size(); k-- > 0;) {
    Column<V> v = vector_of(a, k);
    for (Column<V>& column : q) add_multiple(column, -weights[k] * dot(v, column), v);
  }
  return q;
}

// One-sided Jacobi. It leaves U × S in `a` with the longest column first, and gives V.
template <class V> Columns<V> orthogonalize(Columns<V>& a) {
  size_t n = a.size();
  Columns<V> v = identity<V>(n, n);
  for (int sweep = 0, turns = 1; turns && sweep < 60; sweep++) {
    turns = 0;
    for (size_t i = 0; i < n; i++) {
      double xx = square(a[i]);
      for (size_t j = i + 1; j < n && xx > 1e-40; j++) {
        V joint = dot(a[i], a[j]);
        double yy = square(a[j]), xy = std::abs(joint);
        if (yy <= 1e-40 || xy <= 3e-16 * std::sqrt(xx * yy)) continue;
        double angle = std::atan(2 * xy / (yy - xx)) / 2;
        V sine = std::sin(angle) * (joint / xy), half = std::tan(angle / 2) * (joint / xy);
        for (Columns<V>* side : {&a, &v}) {
          Column<V>&x = (*side)[i], &y = (*side)[j];
          for (size_t k = 0; k < x.size(); k++) {
            V p = x[k], q = y[k];
            x[k] = p - bar(sine) * (q + half * p), y[k] = q + sine * (p - bar(half) * q);
          }
        }
        xx = square(a[i]), turns++;
      }
    }
  }
  Column<double> squares(n);
  for (size_t i = 0; i < n; i++) squares[i] = square(a[i]);
  for (size_t i = 0; i < n; i++) {
    size_t longest = std::max_element(squares.begin() + i, squares.end()) - squares.begin();
    std::swap(squares[i], squares[longest]), std::swap(a[i], a[longest]), std::swap(v[i], v[longest]);
  }
  return v;
}

template <class V> struct Svd {
  Columns<V> u, v;
  Column<double> values;

  Svd(Columns<V> a, size_t width) : v(orthogonalize(a)) {
    for (const Column<V>& column : a) values.push_back(std::sqrt(square(column)));
    Column<V> weights = reflect(a);
    u = expand(a, weights, width);
    for (size_t j = 0; j < v.size(); j++) {
      for (V& element : v[j]) element = std::real(a[j][j]) < 0 ? -element : element;
    }
  }
};

// The eigenvalues and vectors of any matrix: it is balanced, and rotated to a triangle by QR steps.
struct Eig {
  Columns<Pair> a, z;
  Column<double> scales;
  size_t n;
  bool has_converged = true;

  explicit Eig(Columns<Pair> given) : a(given), z(identity<Pair>(a.size(), a.size())), scales(a.size(), 1), n(a.size()) {
    balance();
    for (size_t j = 0; j + 2 < n; j++) {
      for (size_t i = n - 1; i > j + 1; i--) rotate(i - 1, a[j][i - 1], a[j][i]), a[j][i] = 0;
    }
    for (size_t end = n, steps = 0; end > 1 && (has_converged = steps < 500);) {
      size_t start = end - 1;
      auto near = [&](size_t k) { return steps > 30 ? 1 : size(a[k - 1][k - 1]) + size(a[k][k]); };
      while (start > 0 && size(a[start - 1][start]) > 1e-16 * near(start)) start--;
      if (start > 0) a[start - 1][start] = 0;
      if (start + 1 == end) end--, steps = 0;
      else step(start, end, ++steps % 10 == 0);
    }
  }

  void balance() {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (size_t k = 0; k < n; k++) {
        double column = 0, row = 0;
        for (size_t i = 0; i < n; i++) column += size(a[k][i]), row += size(a[i][k]);
        double factor = std::exp2(std::round(std::log2(row / column) / 2));
        if (!(column * factor + row / factor < 0.9 * (column + row))) continue;
        for (size_t i = 0; i < n; i++) a[k][i] *= factor, a[i][k] /= factor;
        scales[k] *= factor, has_changed = true;
      }
    }
  }

  // The similarity on rows `k` and `k + 1` that turns `(x, y)` into the first.
  void rotate(size_t k, Pair x, Pair y) {
    if (y == 0.0) return;
    double length = std::hypot(std::abs(x), std::abs(y));
    x /= length, y /= length;
    auto turn = [](Pair& p, Pair& q, Pair c, Pair s) { std::tie(p, q) = std::pair(c * p + s * q, bar(c) * q - bar(s) * p); };
    for (size_t j = 0; j < n; j++) turn(a[j][k], a[j][k + 1], bar(x), bar(y));
    for (size_t i = 0; i < n; i++) turn(a[k][i], a[k + 1][i], x, y), turn(z[k][i], z[k + 1][i], x, y);
  }

  void step(size_t start, size_t end, bool is_stuck) {
    size_t k = end - 1;
    Pair gap = (a[k - 1][k - 1] - a[k][k]) / 2.0, root = std::sqrt(gap * gap + a[k][k - 1] * a[k - 1][k]);
    Pair shift = a[k][k] + (size(gap + root) < size(gap - root) ? gap + root : gap - root);
    if (is_stuck) shift += Pair(0.7, 0.4) * size(a[k - 1][k]);
    rotate(start, a[start][start] - shift, a[start][start + 1]);
    for (size_t i = start + 1; i < k; i++) rotate(i, a[i - 1][i], a[i - 1][i + 1]), a[i - 1][i + 1] = 0;
  }

  Column<Pair> vector(size_t k) const {
    Column<Pair> x(n), v(n);
    x[k] = 1;
    for (size_t j = k + 1; j-- > 0;) {
      Pair pivot = a[j][j] - a[k][k];
      if (j < k) x[j] /= size(pivot) < 1e-16 * size(a[k][k]) + 1e-100 ? 1e-16 * size(a[k][k]) + 1e-100 : pivot;
      for (size_t i = 0; i < j; i++) x[i] -= x[j] * a[j][i];
      double excess = std::max(1.0, size(x[j]));
      for (Pair& element : x) element /= excess;
    }
    for (size_t j = 0; j <= k; j++) add_multiple(v, x[j], z[j]);
    for (size_t i = 0; i < n; i++) v[i] *= scales[i];
    double length = std::sqrt(square(v));
    for (Pair& element : v) element /= length;
    return v;
  }
};

}  // namespace textbook
