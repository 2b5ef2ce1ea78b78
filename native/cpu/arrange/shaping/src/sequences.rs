//! Constants, evenly spaced numbers and identity matrices, with NumPy's arithmetic so that the bits agree.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Element, Layout, Result, with_element};
use tandem_copy::{FEW, Panel, cast_word, transfer};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::generate;

const GRAIN: usize = 1 << 15;

/// Writes the one element of a rank-0 view everywhere. It is cast once, not for each element.
pub fn fill(context: Context<'_>, value: &View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
    fill_with(context, first_as(value, output.dtype()), output)
}

/// The first element of `view`, cast to `dtype`, at the start of two words.
#[inline]
fn first_as(view: &View<'_>, dtype: DType) -> [u64; 2] {
    assert!(view.length() > 0);
    if matches!(view.dtype(), DType::F64 | DType::I64) {
        return [cast_word(view.memory()[view.layout().offset], view.dtype(), dtype), 0];
    }
    let mut words = [0; 2];
    // SAFETY: the view has an element, and the words hold one of any dtype.
    unsafe { transfer(Panel::first(view), Panel::repeating(&mut words, dtype), 1, 1) };
    words
}

/// The element at the start of `words`.
#[inline]
fn element<T: Element>(words: [u64; 2]) -> T {
    // SAFETY: any bits are a valid element, and the call checks that one fits the words.
    unsafe { std::mem::transmute_copy(&words) }
}

/// Writes the element at the start of `words` everywhere.
fn fill_with(context: Context<'_>, mut words: [u64; 2], output: &mut ViewMut<'_>) -> Result<()> {
    let (dtype, length) = (output.dtype(), output.length());
    if let Some(whole) = Panel::whole(output).filter(|_| length <= FEW) {
        // SAFETY: the panel is all the elements of the output.
        unsafe { transfer(Panel::repeating(&mut words, dtype), whole, 1, length) };
        return Ok(());
    }
    with_element!(dtype, T => {
        tandem_copy::copy(context, &View::of(&[element::<T>(words)], Layout::default())?, output)
    })
}

/// Continues the progression that two rank-0 views begin, once they are cast to the output's dtype.
pub fn arange(_: Context<'_>, heads: &[View<'_>], output: &mut ViewMut<'_>) -> Result<()> {
    let cast = [0, 1].map(|i| first_as(&heads[i], output.dtype().part())[0]);
    match output.dtype() {
        DType::F64 | DType::C128 => progress(cast, output, |a: f64, b, i, _| a + i * (b - a)),
        // Converting a 32-bit position takes one step where a wider one takes three.
        DType::F32 if output.length() <= i32::MAX as usize => {
            progress(cast, output, |a: f32, b, _, i| a + i as i32 as f32 * (b - a));
        }
        DType::F32 | DType::F16 | DType::BF16 | DType::C64 => {
            progress(cast, output, |a: f32, b, i, _| a + i as f32 * (b - a));
        }
        DType::Bool
        | DType::I8
        | DType::I16
        | DType::I32
        | DType::I64
        | DType::U8
        | DType::U16
        | DType::U32
        | DType::U64 => progress(cast, output, |a: i64, b, _, i| {
            a.wrapping_add(i.wrapping_mul(b.wrapping_sub(a)))
        }),
    }
    Ok(())
}

fn progress<T: Element>(
    heads: [u64; 2],
    output: &mut ViewMut<'_>,
    term: impl Fn(T, T, f64, i64) -> T + Sync + Copy,
) {
    let first =
        heads.map(|head| element::<T>([cast_word(head, output.dtype().part(), T::DTYPE), 0]));
    generate(output, GRAIN, |start, values| {
        let term = move |real, whole| term(first[0], first[1], real, whole);
        tandem_simd::dispatch(Terms { start, values: &mut *values, term });
        if start == 0 {
            values.iter_mut().zip(first).for_each(|(value, head)| *value = head);
        }
    });
}

/// Spaces the elements evenly from `start` to `stop`, which is the last if `endpoint` is set.
pub fn linspace(start: f64, stop: f64, endpoint: bool, output: &mut ViewMut<'_>) {
    let length = output.length();
    let gaps = length.saturating_sub(usize::from(endpoint)).max(1) as f64;
    let (span, floors) = (stop - start, output.dtype().is_integer());
    let step = span / gaps;
    generate(output, GRAIN, |first, values: &mut [f64]| {
        // A step can underflow where the span does not.
        let term = move |i: f64, _| start + if step == 0.0 { i / gaps * span } else { i * step };
        tandem_simd::dispatch(Terms { start: first, values: &mut *values, term });
        if endpoint && length > 1 && first + values.len() == length {
            values[values.len() - 1] = stop;
        }
        if floors {
            values.iter_mut().for_each(|value| *value = value.floor());
        }
    });
}

/// Writes a matrix of zeros with ones on a diagonal, which is above the main one if positive.
pub fn eye(context: Context<'_>, diagonal: i64, output: &mut ViewMut<'_>) -> Result<()> {
    fill_with(context, [0; 2], output)?;
    let (rows, columns) = (output.shape()[0], output.shape()[1]);
    let (row, column) = (diagonal.min(0).unsigned_abs() as usize, diagonal.max(0) as usize);
    if row >= rows || column >= columns {
        return Ok(());
    }
    let offset = output.layout().offset + row * columns + column;
    let (length, dtype) = ((rows - row).min(columns - column), output.dtype());
    let ones = Panel::checked(output, offset as isize, (1, 0), (length, columns as isize + 1));
    let mut one = [cast_word(1, DType::U64, dtype), 0];
    // SAFETY: the diagonal was checked, and the output is writable.
    unsafe { transfer(Panel::repeating(&mut one, dtype), ones, 1, length) };
    Ok(())
}

/// Gives `term` each position as a float and as an integer: converting 64 bits does not vectorise.
struct Terms<'a, T, F> {
    start: usize,
    values: &'a mut [T],
    term: F,
}

impl<T, F: Fn(f64, i64) -> T> WithSimd for Terms<'_, T, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (i, value) in self.values.iter_mut().enumerate() {
            *value = (self.term)(self.start as f64 + f64::from(i as i32), (self.start + i) as i64);
        }
    }
}
