//! The four operations on floats that lie in rows, where an operand may have one value for a row.
//! A program would make a call for each row, and copy that value to a register first.

use std::ops::{Add, Div, Mul, Range, Sub};

use tandem_base::DType;
use tandem_base::view::{View, ViewMut};
use tandem_copy::{Axes, Axis, LINE, broadcast_strides};
use tandem_elementwise::{Row, Type};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::{grain, is_streamed};

/// A longer row is worth cutting among threads.
const LONGEST: usize = 1 << 14;

/// Does what [`crate::run`] would with the program of `row`, or returns false and does nothing.
pub fn run_broadcast(
    row: &Row,
    types: &[Type],
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> bool {
    let run = match output.dtype() {
        DType::F32 => choose::<f32, { LINE / 4 }>(row.name),
        DType::F64 => choose::<f64, { LINE / 8 }>(row.name),
        _ => None,
    };
    let (Some(run), [a, b]) = (run, inputs) else { return false };
    if types != [Type::Strong(output.dtype()); 2] || output.length() == 0 {
        return false;
    }
    let steps = [a, b].map(|input| broadcast_strides(input.layout(), output.shape()));
    let [Ok(in_a), Ok(in_b)] = steps else { return false };
    let mut starts = Axes::new([&**output, a, b].map(|view| view.layout().offset as isize));
    for (axis, (size, stride)) in output.layout().axes().enumerate() {
        starts.push(size, [stride, in_a(axis), in_b(axis)]);
    }
    starts.sort();
    starts.coalesce();
    let (columns, size) = (starts.pop(), output.dtype().size());
    let suits = matches!(columns.strides, [1, 1, 1] | [1, 1, 0] | [1, 0, 1])
        && (LINE / size..=LONGEST).contains(&columns.size)
        && !is_streamed(inputs, output);
    if suits {
        let grain = grain(output.length(), row.cost() + row.arity + 1, size).div_ceil(columns.size);
        let (starts, views) = (&starts, [&**output, a, b]);
        tandem_copy::pool::run_ranges(starts.length(), grain, |rows| {
            run(Rows { views, starts, columns, rows });
        });
    }
    suits
}

/// Some rows of a writable output, which no other thread has, and of two inputs of its dtype. Each
/// fills a cache line, and an input's is apart from the output's or is the very same elements.
struct Rows<'a> {
    views: [&'a View<'a>; 3],
    starts: &'a Axes<3>,
    columns: Axis<3>,
    rows: Range<usize>,
}

/// `LANES` elements fill a cache line.
fn choose<T, const LANES: usize>(name: &str) -> Option<fn(Rows<'_>)>
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>,
{
    macro_rules! with {
        ($operation:expr) => {
            Some(|rows| tandem_simd::dispatch(Call::<T, _, LANES>(rows, $operation, [])))
        };
    }
    match name {
        "add" => with!(T::add),
        "sub" => with!(T::sub),
        "mul" => with!(T::mul),
        "div" => with!(T::div),
        _ => None,
    }
}

struct Call<'a, T, F, const LANES: usize>(Rows<'a>, F, [T; 0]);

impl<T: Copy, F: Fn(T, T) -> T, const LANES: usize> WithSimd for Call<'_, T, F, LANES> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(Rows { views, starts, columns, rows }, operation, []) = self;
        let bases = views.map(|view| view.base().cast::<T>());
        starts.visit(
            rows,
            #[inline(always)]
            |offsets| {
                let at = |i: usize| bases[i].wrapping_offset(offsets[i]);
                let (out, a, b, length) = (at(0).cast_mut(), at(1), at(2), columns.size);
                // SAFETY: the rows are as `Rows` says, and `one_row` asks only for lanes in them.
                unsafe {
                    let lanes = |row: *const T, i: usize| row.add(i).cast::<[T; LANES]>().read();
                    let (first, second) = ([a.read(); LANES], [b.read(); LANES]);
                    match columns.strides {
                        [_, 1, 1] => {
                            one_row(out, length, &operation, |i| [lanes(a, i), lanes(b, i)])
                        }
                        [_, 1, _] => one_row(out, length, &operation, |i| [lanes(a, i), second]),
                        _ => one_row(out, length, &operation, |i| [first, lanes(b, i)]),
                    }
                }
            },
        );
    }
}

/// Writes whole cache lines, and two more stores cover the ends.
///
/// # Safety
/// `out` has `length` writable elements, which are at least `LANES`.
#[inline(always)]
unsafe fn one_row<T: Copy, const LANES: usize>(
    out: *mut T,
    length: usize,
    operation: &impl Fn(T, T) -> T,
    operands: impl Fn(usize) -> [[T; LANES]; 2],
) {
    macro_rules! compute {
        ($at:expr) => {{
            let [mut a, b] = operands($at);
            for i in 0..LANES {
                a[i] = operation(a[i], b[i]);
            }
            a
        }};
    }
    // The ends overlap other lanes, so in place they are computed before any element changes.
    let last = length - LANES;
    let (head, tail) = (compute!(0), compute!(last));
    let mut at = LANES - out.addr() % LINE / size_of::<T>();
    // SAFETY: each store ends with the row or before.
    unsafe {
        while at < last {
            out.add(at).cast::<[T; LANES]>().write(compute!(at));
            at += LANES;
        }
        out.cast::<[T; LANES]>().write(head);
        out.add(last).cast::<[T; LANES]>().write(tail);
    }
}
