//! Loops over columns. Those that take `simd` are meant to be inlined into a vectorized function.

use tandem_simd::pulp::Simd;

use crate::block::{Block, BlockMut};
use crate::field::{Field, lanes, load, store};
use crate::parallel::{PASS, in_columns, in_rows, in_tiles, work};
use crate::real::Real;

/// Replaces each element of `y` with `y × own + Σ weights[j] × columns[j]`, and returns the greatest
/// size of the results. With a NaN among them, that may or may not be NaN.
#[inline(always)]
pub fn combine<T: Field, S: Simd>(
    simd: S,
    y: &mut [T],
    own: T,
    columns: Block<'_, T>,
    weights: &[T],
) -> T::Part {
    let (length, lanes) = (y.len(), lanes::<T, S>());
    assert!(columns.sizes() == [length, weights.len()] && columns.strides()[0] == 1);
    // AVX-512 leaves longer columns short of a vector, and its masked stores are quick.
    if S::REGISTER_COUNT >= 32 && (4..lanes).contains(&length) {
        let given = T::load_part(simd, y);
        let mut sum =
            if is_skipped(own) { given } else { T::product(simd, given, T::splat(simd, own)) };
        for (j, &weight) in weights.iter().enumerate() {
            sum = T::mul_add(
                simd,
                T::splat(simd, weight),
                T::load_part(simd, columns.column(j)),
                sum,
            );
        }
        T::store_part(simd, y, sum);
        return T::greatest(simd, T::greater(simd, T::splat(simd, T::ZERO), sum));
    }
    if length < lanes {
        let mut most = T::Part::ZERO;
        for (i, y) in y.iter_mut().enumerate() {
            let terms = weights.iter().enumerate();
            let start = if is_skipped(own) { *y } else { *y * own };
            *y = terms.fold(start, |sum, (j, &w)| T::fused(simd, w, columns[(i, j)], sum));
            most = if y.size() > most { y.size() } else { most };
        }
        return most;
    }
    let mut most = T::splat(simd, T::ZERO);
    // The last vector steps back to fit, so it is read before any is written.
    let [last] = combined::<T, S, 1>(simd, y, own, columns, weights, length - lanes);
    let mut at = 0;
    while at + 4 * lanes < length {
        for sum in combined::<T, S, 4>(simd, y, own, columns, weights, at) {
            store(simd, y, at, sum);
            (most, at) = (T::greater(simd, most, sum), at + lanes);
        }
    }
    while at + lanes < length {
        let [sum] = combined::<T, S, 1>(simd, y, own, columns, weights, at);
        store(simd, y, at, sum);
        (most, at) = (T::greater(simd, most, sum), at + lanes);
    }
    store(simd, y, length - lanes, last);
    T::greatest(simd, T::greater(simd, most, last))
}

/// Whether a factor changes nothing, and would cost more than the test.
#[inline(always)]
fn is_skipped<T: Field>(factor: T) -> bool {
    T::IS_COMPLEX && factor == T::ONE
}

/// `N` vectors of [`combine`]'s result, from `at` on.
#[inline(always)]
fn combined<T: Field, S: Simd, const N: usize>(
    simd: S,
    y: &[T],
    own: T,
    columns: Block<'_, T>,
    weights: &[T],
    at: usize,
) -> [T::Vector<S>; N] {
    let (mut sums, y) = ([T::splat(simd, own); N], &y[at..][..N * lanes::<T, S>()]);
    for (v, sum) in sums.iter_mut().enumerate() {
        let given = load(simd, y, v * lanes::<T, S>());
        *sum = if is_skipped(own) { given } else { T::product(simd, given, *sum) };
    }
    for (j, &weight) in weights.iter().enumerate() {
        let (weight, column) =
            (T::splat(simd, weight), columns.address(at, j).cast::<T::Vector<S>>());
        for (v, sum) in sums.iter_mut().enumerate() {
            // SAFETY: there is a column for each weight, as long as `y`, which has these elements.
            *sum = T::mul_add(simd, weight, unsafe { column.add(v).read_unaligned() }, *sum);
        }
    }
    sums
}

/// `y += factor × x`.
#[inline(always)]
pub fn add_multiple<T: Field, S: Simd>(simd: S, y: &mut [T], factor: T::Wide, x: &[T]) {
    combine(simd, y, T::ONE, Block::of_column(&x[..y.len()]), &[factor.to()]);
}

#[inline(always)]
pub fn scale<T: Field, S: Simd>(simd: S, y: &mut [T], factor: f64) {
    multiply_by(simd, bytemuck::cast_slice_mut(y), T::Part::of(factor));
}

#[inline(always)]
pub fn multiply_by<T: Field, S: Simd>(simd: S, y: &mut [T], factor: T) {
    // SAFETY: it has no elements.
    let none = unsafe { BlockMut::at(std::ptr::dangling_mut(), [y.len(), 0], 0) };
    combine(simd, y, factor, none.into_read(), &[]);
}

/// Multiplies each element by `factor`.
pub fn scale_all<T: Field>(a: BlockMut<'_, T>, factor: f64) {
    vectorized! {
        fn scale_columns<T: Field>(simd, a: BlockMut<'a, T>, factor: f64) {
            for index in 0..a.sizes()[1] {
                scale(simd, a.column(index), factor);
            }
        }
    }
    let [m, n] = a.sizes();
    if factor != 1.0 {
        in_tiles(a, work([m, n, PASS]), |_, part| scale_columns(part, factor));
    }
}

/// Moves `part` into `total`, and leaves in it what was rounded off, to go with the next part.
#[inline(always)]
pub fn carry<T: Field>(total: &mut T, part: &mut T) {
    let sum = *total + *part;
    *part = if sum * T::ZERO == T::ZERO { *part - (sum - *total) } else { T::ZERO };
    *total = sum;
}

/// The dot product of the conjugate of each of `xs` with each of `ys`, which all have one length. Their errors do not
/// grow with it, even if all terms are rounded the same way.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
pub fn dots<T: Field, S: Simd, const M: usize, const N: usize>(
    simd: S,
    xs: [&[T]; M],
    ys: [&[T]; N],
) -> [[T; M]; N] {
    /// How many terms a lane adds up before they join the total.
    const RUN: usize = 64;
    let (length, lanes, zero) = (xs[0].len(), lanes::<T, S>(), T::splat(simd, T::ZERO));
    assert!(xs.iter().chain(&ys).all(|column| column.len() == length));
    let (mut totals, mut parts, mut at) = ([[T::ZERO; M]; N], [[T::ZERO; M]; N], 0);
    loop {
        let (mut sums, end) = ([[zero; M]; N], length.min(at + RUN * lanes));
        macro_rules! add_terms {
            ($x:ident => $load:expr) => {
                let mut left = [zero; M];
                for i in 0..M {
                    let $x = xs[i];
                    left[i] = $load;
                }
                for j in 0..N {
                    let $x = ys[j];
                    let right = $load;
                    for i in 0..M {
                        sums[j][i] = T::conj_mul_add(simd, left[i], right, sums[j][i]);
                    }
                }
            };
        }
        while at + lanes <= end {
            // SAFETY: each has `length` elements.
            add_terms!(x => unsafe { x.as_ptr().add(at).cast::<T::Vector<S>>().read_unaligned() });
            at += lanes;
        }
        if at < end {
            add_terms!(x => T::load_part(simd, &x[at..end]));
        }
        for j in 0..N {
            for i in 0..M {
                let sum = T::total(simd, sums[j][i]);
                if length <= RUN * lanes {
                    totals[j][i] = sum;
                } else {
                    parts[j][i] = parts[j][i] + sum;
                    carry(&mut totals[j][i], &mut parts[j][i]);
                }
            }
        }
        if end == length {
            return totals;
        }
    }
}

vectorized! {
    pub fn dot<T: Field>(simd, x: &'a [T], y: &'a [T]) -> T::Wide {
        dots(simd, [x], [y])[0][0].wide()
    }
}

vectorized! {
    /// The greatest magnitude of a real or imaginary part, or NaN if there is one.
    pub fn largest<T: Field>(_simd, a: Block<'a, T>) -> f64 {
        // Magnitudes, infinity and NaN have the order of their bits.
        let mut most = <T::Part as Real>::Bits::default();
        for index in 0..a.sizes()[1] {
            for value in bytemuck::cast_slice::<T, T::Part>(a.column(index)) {
                most = most.max(bytemuck::cast(value.size()));
            }
        }
        bytemuck::cast::<_, T::Part>(most).wide()
    }
}

/// The power of two at or below a magnitude, within the range where its reciprocal is a normal `T`.
#[inline(always)]
pub fn power_of_two<T: Field>(magnitude: f64) -> f64 {
    let within = magnitude.clamp(T::LEAST_NORMAL, 1.0 / T::LEAST_NORMAL);
    f64::from_bits(within.to_bits() >> 52 << 52)
}

pub fn set_identity<T: Field>(a: BlockMut<'_, T>) {
    let [m, n] = a.sizes();
    in_tiles(a, work([m, n, PASS]), |[rows, columns], mut part| {
        part.fill(T::ZERO);
        for index in rows.start.max(columns.start)..rows.end.min(columns.end) {
            part[(index - rows.start, index - columns.start)] = T::ONE;
        }
    });
}

/// Copies column `source(j)` of `from` to each column `j` of `to`.
pub fn gather<T: Field>(to: BlockMut<'_, T>, from: Block<'_, T>, source: &[usize]) {
    let [m, n] = to.sizes();
    in_columns(to, work([m, n, PASS]), |columns, mut to| {
        for (index, &source) in source[columns].iter().enumerate() {
            to.column(index).copy_from_slice(from.column(source));
        }
    });
}

/// Sorts `values` so that they rise or fall, and the columns of each of `sides` with them. `order`
/// is as long as they are.
pub fn sort<T: Field>(
    values: &mut [f64],
    rises: bool,
    sides: &mut [BlockMut<'_, T>],
    order: &mut [usize],
) {
    let key = |value: f64| if rises { value } else { -value };
    if sides.is_empty() {
        return values.sort_unstable_by(|&a, &b| key(a).total_cmp(&key(b)));
    }
    order.iter_mut().enumerate().for_each(|(index, place)| *place = index);
    order.sort_unstable_by(|&i, &j| key(values[i]).total_cmp(&key(values[j])).then(i.cmp(&j)));
    // It becomes a list of exchanges: what belongs in a place has gone where earlier ones sent it.
    for place in 0..order.len() {
        let mut source = order[place];
        while source < place {
            source = order[source];
        }
        order[place] = source;
        values.swap(place, source);
    }
    for side in sides {
        let [m, n] = side.sizes();
        in_rows(side.all(), work([m, n, PASS]), |_, mut rows| {
            order.iter().enumerate().for_each(|(place, &source)| swap(&mut rows, place, source));
        });
    }
}

pub fn swap<T: Field>(a: &mut BlockMut<'_, T>, i: usize, j: usize) {
    if i != j {
        let [x, y] = a.pair(i, j);
        x.swap_with_slice(y);
    }
}
