//! Medians and quantiles, by selection.

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Order, Result, Tads, Width};
use tandem_copy::{coalesce, sort_axes};
use tandem_lines::{Line, Lines, float_for};

use crate::key::Sortable;
use crate::sort::encode;

#[derive(Clone, Copy)]
pub struct Quantiles<'a> {
    /// Each from 0 to 1. None asks for the median, which NumPy rounds in its own way.
    pub fractions: Option<&'a [f64]>,
    pub skip_nans: bool,
}

/// Reduces `axes`. The output is C-contiguous, and has all the results of each fraction in turn.
pub fn quantiles(
    context: Context<'_>,
    input: &View<'_>,
    axes: &[usize],
    wanted: Quantiles<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let Tads { each, starts } = Tads::keeping(input.layout(), axes);
    let (dtype, axis, length) = (float_for(out.dtype()), starts.rank(), each.length());
    let results = Layout { offset: out.layout().offset, ..Layout::dense(&starts.shape, Order::C) };
    let fractions = out.length() / starts.length();
    let out = out.with_layout_mut(extended(results, [(fractions, starts.length() as isize)]))?;
    let run = |input: &View<'_>| {
        let spare = dtype.bytes(length)?.div_ceil(8);
        let lines =
            Lines { context, axis, input: (input, dtype), outputs: &[(&out, DType::F64)], spare };
        lines.run(&|line| match dtype.width() {
            Width::One | Width::Two | Width::Four => of_line::<f32>(line, wanted),
            Width::Eight | Width::Sixteen => of_line::<f64>(line, wanted),
        })
    };
    let mut each = [if length == 0 { Layout::vector(0, 0) } else { each }];
    sort_axes(&mut each);
    coalesce(&mut each);
    let [each] = each;
    let line = |step| extended(Layout { offset: each.offset, ..starts.clone() }, [(length, step)]);
    if each.rank() <= 1 {
        return run(&input.with_layout(line(each.strides.first().copied().unwrap_or(1)))?);
    }
    let apart = input
        .with_layout(extended(Layout { offset: each.offset, ..starts.clone() }, each.axes()))?;
    context.with_temporary(dtype, apart.shape(), |joined| {
        tandem_copy::copy(context, &apart, joined)?;
        run(&joined.with_layout(Layout::dense(&line(1).shape, Order::C))?)
    })
}

fn extended(mut layout: Layout, axes: impl IntoIterator<Item = (usize, isize)>) -> Layout {
    for (size, stride) in axes {
        layout.shape.push(size);
        layout.strides.push(stride);
    }
    layout
}

fn of_line<T: Sortable + Into<f64>>(
    Line { input, outputs: [out, ..], spare, .. }: Line<'_>,
    wanted: Quantiles<'_>,
) {
    let (values, out) = (cast_slice::<_, T>(input), cast_slice_mut::<_, f64>(out));
    let keys = &mut cast_slice_mut::<_, T::Key>(spare)[..values.len()];
    let lost = encode(values, T::Key::default(), keys);
    let nans = if lost { keys.iter().filter(|&&key| T::of_key(key).is_nan()).count() } else { 0 };
    if nans == keys.len() || (nans > 0 && !wanted.skip_nans) {
        return out.fill(f64::NAN);
    }
    let last = keys.len() - nans - 1;
    let fractions = wanted.fractions.unwrap_or(&[0.5]);
    // The two ranks around a fraction, and how far it is from the first to the second.
    let locate = |fraction: f64| {
        let place = last as f64 * fraction;
        let below = (place as usize).min(last);
        ([below, (below + 1).min(last)], place)
    };
    let mut ranks: SmallVec<[usize; 16]> = fractions.iter().flat_map(|&f| locate(f).0).collect();
    ranks.sort_unstable();
    tandem_quicksort::select(keys, &ranks);
    for (out, &fraction) in out.iter_mut().zip(fractions) {
        let (ranks, place) = locate(fraction);
        let t = place - ranks[0] as f64;
        let [a, b]: [f64; 2] = ranks.map(|rank| T::of_key(keys[rank]).into());
        *out = match wanted.fractions {
            None if t == 0.0 => a,
            None => a.midpoint(b),
            Some(_) => between(a, b, t, place * f64::EPSILON),
        };
    }
}

/// The point at `t` of the way from `a` to `b`, where `t` may be off by `doubt`.
#[inline]
pub fn between(a: f64, b: f64, t: f64, doubt: f64) -> f64 {
    match (b - a).is_finite() {
        // Measured from the nearer end, so that it is exact at both.
        true if t < 0.5 => a + (b - a) * t,
        true => b - (b - a) * (1.0 - t),
        // 0.07 × 100 is a hair over 7, which must not give an infinite neighbour a share.
        false if t <= doubt => a,
        false if 1.0 - t <= doubt => b,
        false => a * (1.0 - t) + b * t,
    }
}
