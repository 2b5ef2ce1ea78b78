//! Decompositions are not unique, so they are judged by their residuals.

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Layout, Order, Result};

#[derive(Clone)]
struct Mat {
    rows: usize,
    columns: usize,
    elements: Vec<f64>,
}

impl Mat {
    fn new(rows: usize, columns: usize, element: impl Fn(usize, usize) -> f64) -> Self {
        let elements = (0..rows * columns).map(|at| element(at / columns, at % columns)).collect();
        Self { rows, columns, elements }
    }

    fn at(&self, i: usize, j: usize) -> f64 {
        self.elements[i * self.columns + j]
    }

    fn view(&self) -> View<'_> {
        View::of(&self.elements, Layout::dense(&[self.rows, self.columns], Order::C)).unwrap()
    }

    fn t(&self) -> Self {
        Self::new(self.columns, self.rows, |i, j| self.at(j, i))
    }

    fn times(&self, other: &Self) -> Self {
        let dot = |i, j| (0..self.columns).map(|p| self.at(i, p) * other.at(p, j)).sum();
        Self::new(self.rows, other.columns, dot)
    }

    fn largest(&self) -> f64 {
        self.elements.iter().fold(0.0, |most, value| most.max(value.abs()))
    }

    /// Within a number of roundings of `scale` that does not grow with the size.
    #[track_caller]
    fn assert_near(&self, other: &Self, scale: f64, name: &str) {
        let bound = 150.0 * f64::EPSILON * scale;
        for (a, b) in self.elements.iter().zip(&other.elements) {
            assert!(
                (a - b).abs() <= bound,
                "{name}, {} by {}: {a} for {b}",
                self.rows,
                self.columns
            );
        }
    }

    #[track_caller]
    fn assert_orthonormal(&self, name: &str) {
        let identity = Self::new(self.columns, self.columns, |i, j| f64::from(i == j));
        self.t().times(self).assert_near(&identity, 1.0, name);
    }
}

fn outputs<const N: usize>(
    sizes: [[usize; 2]; N],
    run: impl Fn([&ViewMut<'_>; N]) -> Result<()>,
) -> [Mat; N] {
    let mut results = sizes.map(|[rows, columns]| Mat::new(rows, columns, |_, _| f64::NAN));
    let views = results.each_mut().map(|result| {
        ViewMut::of(&mut result.elements, Layout::dense(&[result.rows, result.columns], Order::C))
            .unwrap()
    });
    run(views.each_ref()).unwrap();
    drop(views);
    results
}

fn noise(i: usize, j: usize) -> f64 {
    (((i * 7919 + j * 104_729 + i * j * 31) % 1_000_003) as f64).powi(2).sin()
}

fn matrices(m: usize, n: usize) -> Vec<(&'static str, Mat)> {
    let make = |element: fn(usize, usize) -> f64| Mat::new(m, n, element);
    vec![
        ("noise", make(noise)),
        ("huge", make(|i, j| noise(i, j) * 1e200)),
        ("tiny", make(|i, j| noise(i, j) * 1e-200)),
        ("graded", make(|i, j| noise(i, j) * 0.5f64.powi((i + j) as i32))),
        ("Hilbert", make(|i, j| 1.0 / (i + j + 1) as f64)),
        ("rank 2", make(|i, j| (i + j) as f64)),
        ("ones", make(|_, _| 1.0)),
        ("zeros", make(|_, _| 0.0)),
        ("identity", make(|i, j| f64::from(i == j))),
        ("shift", make(|i, j| f64::from(i + 1 == j))),
        ("gaps", make(|i, j| if j % 3 == 0 { 0.0 } else { noise(i, j / 2) })),
        (
            "Wilkinson",
            make(
                |i, j| if i == j { (i as f64 - 70.0).abs() } else { f64::from(i.abs_diff(j) == 1) },
            ),
        ),
    ]
}

const SHAPES: [[usize; 2]; 10] =
    [[1, 1], [2, 2], [5, 3], [3, 5], [1, 9], [17, 17], [90, 20], [40, 70], [141, 141], [150, 260]];

#[test]
fn qr_and_svd_rebuild_the_matrix_from_orthonormal_factors() {
    for [m, n] in SHAPES {
        let size = m.min(n);
        for (name, a) in matrices(m, n) {
            for [left, right] in [[size; 2], [m, n]] {
                let [q, r] =
                    outputs([[m, left], [left, n]], |[q, r]| crate::qr(CONTEXT, &a.view(), q, r));
                q.assert_orthonormal(name);
                q.times(&r).assert_near(&a, r.largest(), name);
                assert!((0..left).all(|i| (0..i.min(n)).all(|j| r.at(i, j) == 0.0)));

                let [u, s, vt] = outputs([[m, left], [1, size], [right, n]], |[u, s, vt]| {
                    crate::svd(CONTEXT, &a.view(), s, Some([u, vt]))
                });
                u.assert_orthonormal(name);
                vt.t().assert_orthonormal(name);
                assert!(
                    s.elements.is_sorted_by(|a, b| a >= b) && s.at(0, size - 1) >= 0.0,
                    "{name}"
                );
                let middle = Mat::new(left, right, |i, j| if i == j { s.at(0, i) } else { 0.0 });
                u.times(&middle).times(&vt).assert_near(&a, s.largest(), name);
                let [alone] = outputs([[1, size]], |[s]| crate::svd(CONTEXT, &a.view(), s, None));
                alone.assert_near(&s, s.largest(), name);
            }
        }
    }
}

#[test]
fn eigenvectors_are_scaled_by_their_eigenvalues() {
    for n in [1, 2, 7, 40, 141, 270] {
        for (name, lower) in matrices(n, n) {
            let a = Mat::new(n, n, |i, j| lower.at(i.max(j), i.min(j)));
            let [w, v] =
                outputs([[1, n], [n, n]], |[w, v]| crate::eigh(CONTEXT, &lower.view(), w, Some(v)));
            assert!(w.elements.is_sorted(), "{name}");
            v.assert_orthonormal(name);
            a.times(&v).assert_near(
                &Mat::new(n, n, |i, j| v.at(i, j) * w.at(0, j)),
                w.largest(),
                name,
            );
            let [alone] = outputs([[1, n]], |[w]| crate::eigh(CONTEXT, &lower.view(), w, None));
            alone.assert_near(&w, w.largest(), name);
        }
    }
}

#[test]
fn solutions_and_cholesky_factors_have_small_residuals() {
    for n in [1, 3, 11, 150] {
        let b = Mat::new(n, 4, |i, j| noise(i + 1, j + 2));
        for (name, a) in matrices(n + 1, n + 1).into_iter().take(5) {
            let a = Mat::new(n, n, |i, j| a.at(i + 1, j + 1));
            let [x] = outputs([[n, 4]], |[x]| crate::solve(CONTEXT, &a.view(), &b.view(), x));
            a.times(&x).assert_near(&b, a.largest() * x.largest(), name);
            let [x] = outputs([[n, n]], |[x]| crate::inv(CONTEXT, &a.view(), x));
            let identity = Mat::new(n, n, |i, j| f64::from(i == j));
            a.times(&x).assert_near(&identity, a.largest() * x.largest(), name);
        }
        let a = Mat::new(n, n, |i, j| 1.0 / (i + j + 1) as f64 + 1e-12 * f64::from(i == j));
        let [l] = outputs([[n, n]], |[l]| crate::cholesky(CONTEXT, &a.view(), false, l));
        l.times(&l.t()).assert_near(&a, 1.0, "Cholesky");
    }
}

/// The bits of every op's results for an `m` by `n` matrix.
fn bits_of_results<T: crate::real::Real>([m, n]: [usize; 2]) -> Vec<Vec<u64>> {
    let layout = |shape: &[usize]| Layout::dense(shape, Order::C);
    let element =
        |at: usize| noise(at / n, at % n) + if at.is_multiple_of(n + 1) { n as f64 } else { 0.0 };
    let elements: Vec<T> = (0..m * n).map(|at| T::of(element(at))).collect();
    let [a, b] = [n, 3].map(|width| View::of(&elements[..m * width], layout(&[m, width])).unwrap());
    let mut all = Vec::new();
    let mut run = |shapes: &[&[usize]], op: &dyn Fn(&[ViewMut<'_>]) -> Result<()>| {
        let mut results: Vec<_> =
            shapes.iter().map(|shape| vec![T::ZERO; shape.iter().product()]).collect();
        let views = results
            .iter_mut()
            .zip(shapes)
            .map(|(result, shape)| ViewMut::of(result, layout(shape)).unwrap());
        op(&views.collect::<Vec<_>>()).unwrap();
        assert!(results.iter().flatten().all(|value| value.wide().is_finite()));
        all.extend(
            results
                .iter()
                .map(|result| result.iter().map(|value| value.wide().to_bits()).collect()),
        );
    };
    run(&[&[m, n], &[n, n]], &|out| crate::qr(CONTEXT, &a, &out[0], &out[1]));
    run(&[&[n], &[m, n], &[n, n]], &|out| {
        crate::svd(CONTEXT, &a, &out[0], Some([&out[1], &out[2]]))
    });
    run(&[&[n, 3], &[3], &[], &[n]], &|out| {
        crate::lstsq(CONTEXT, &a, &b, None, [0, 1, 2, 3].map(|i| &out[i]))
    });
    if m == n {
        run(&[&[n, n]], &|out| crate::inv(CONTEXT, &a, &out[0]));
        run(&[&[n, n]], &|out| crate::cholesky(CONTEXT, &a, false, &out[0]));
        run(&[&[n], &[n, n]], &|out| crate::eigh(CONTEXT, &a, &out[0], Some(&out[1])));
        run(&[&[n]], &|out| crate::eigh(CONTEXT, &a, &out[0], None));
    }
    all
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    tandem_copy::pool::set_size(37);
    for sizes in [[410, 410], [17_000, 26]] {
        let both = || [bits_of_results::<f32>(sizes), bits_of_results::<f64>(sizes)];
        let alone = tandem_copy::pool::capped(1, both);
        for threads in [3, 37] {
            assert!(
                tandem_copy::pool::capped(threads, both) == alone,
                "{sizes:?} on {threads} threads"
            );
        }
    }
}
