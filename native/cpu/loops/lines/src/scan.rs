use std::convert::identity;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Complex, DType, Element, Result, Width};
use tandem_copy::pool::run_chunks;
use tandem_copy::{LINE, Panel, coalesce, load, sort_axes, store};
use tandem_reduce::tasks::GRAIN;

use crate::passes::segments::{self, LONG, PerSegment};
use crate::{Line, Lines};

/// The fewest and the most neighbouring lines that advance together, as the lanes of vectors.
const NEIGHBOURS: (usize, usize) = (32, 512);

/// A running sum or product. Floats of every width run in float64.
#[derive(Clone, Copy)]
pub struct Scan {
    pub product: bool,
    pub skip_nans: bool,
}

impl Scan {
    /// If `out` is one longer than `input` along the axis, its lines start with the empty total.
    pub fn run(
        self,
        context: Context<'_>,
        input: &View<'_>,
        axis: usize,
        out: &mut ViewMut<'_>,
    ) -> Result<()> {
        let operands = Operands { context, input, axis, out };
        if out.dtype().is_complex() {
            let (zero, one) = (Complex::<f64>::ZERO, Complex::ONE);
            let or =
                |empty| move |z: Complex<f64>| if self.skip_nans && z.is_nan() { empty } else { z };
            let (empty, start, merge) = (zero, -zero, |a: Complex<f64>, b| a + b);
            return match (self.product, self.skip_nans) {
                (false, false) => {
                    operands.complex(Rule { empty, start, term: identity, merge }, true)
                }
                (false, true) => {
                    operands.complex(Rule { empty, start, term: or(zero), merge }, true)
                }
                (true, _) => {
                    let merge = |a: Complex<f64>, b| a * b;
                    operands.complex(Rule { empty: one, start: one, term: or(one), merge }, false)
                }
            };
        }
        let or = |empty: f64| move |x: f64| if self.skip_nans & x.is_nan() { empty } else { x };
        let (add, multiply) = (|a: f64, b| a + b, |a: f64, b| a * b);
        match (out.dtype().is_float(), self.product, self.skip_nans) {
            (true, false, false) => {
                operands.floats(Rule { empty: 0.0, start: -0.0, term: identity, merge: add }, true)
            }
            (true, false, true) => {
                operands.floats(Rule { empty: 0.0, start: -0.0, term: or(0.0), merge: add }, true)
            }
            // A part of a product may overflow or vanish where the running one would not.
            (true, true, _) => operands
                .floats(Rule { empty: 1.0, start: 1.0, term: or(1.0), merge: multiply }, false),
            (false, false, _) => operands.integers(Rule {
                empty: 0,
                start: 0,
                term: identity,
                merge: i64::wrapping_add,
            }),
            (false, true, _) => operands.integers(Rule {
                empty: 1,
                start: 1,
                term: identity,
                merge: i64::wrapping_mul,
            }),
        }
    }
}

struct Rule<A, F, G> {
    /// The total of nothing.
    empty: A,
    /// The total to start from. Of the float zeros, only -0 keeps the sign of a first zero.
    start: A,
    /// What an element counts as.
    term: F,
    merge: G,
}

trait Term<A>: Fn(A) -> A + Sync {}
impl<A, F: Fn(A) -> A + Sync> Term<A> for F {}
trait Merge<A>: Fn(A, A) -> A + Sync {}
impl<A, G: Fn(A, A) -> A + Sync> Merge<A> for G {}

/// How the elements of a line may be grouped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grouping {
    Never,
    /// Only to share a long line among threads.
    IfLong,
    Always,
}

impl<A: Element, F: Term<A>, G: Merge<A>> Rule<A, F, G> {
    #[inline(always)]
    fn step(&self, total: A, x: A) -> A {
        (self.merge)(total, (self.term)(x))
    }

    /// Calls `found(slot, total)` with each running total, and returns the last.
    ///
    /// Each `GROUP` elements run by themselves and then join the total, which waits on fewer merges.
    /// Every total is still some fixed value plus a running one, so terms that are not negative
    /// never make it fall.
    #[inline(always)]
    fn scan<const GROUP: usize, T: Copy, Slot>(
        &self,
        (input, widen): (&[T], impl Fn(T) -> A),
        slots: &mut [Slot],
        found: impl Fn(&mut Slot, A),
    ) -> A {
        let ((groups, rest), (slots, last_slots)) =
            (input.as_chunks::<GROUP>(), slots.as_chunks_mut::<GROUP>());
        let mut total = self.start;
        for (&group, slots) in groups.iter().zip(slots) {
            let mut running = [(self.term)(widen(group[0])); GROUP];
            for i in 1..GROUP {
                running[i] = self.step(running[i - 1], widen(group[i]));
            }
            for (slot, running) in slots.iter_mut().zip(running) {
                found(slot, (self.merge)(total, running));
            }
            total = (self.merge)(total, running[GROUP - 1]);
        }
        for (&x, slot) in rest.iter().zip(last_slots) {
            total = self.step(total, widen(x));
            found(slot, total);
        }
        total
    }
}

struct Operands<'a> {
    context: Context<'a>,
    input: &'a View<'a>,
    axis: usize,
    out: &'a ViewMut<'a>,
}

impl Operands<'_> {
    /// Only a float64 result can show the order, and it keeps NumPy's where it can.
    fn grouping(&self, regroups: bool) -> Grouping {
        match self.out.dtype().part() {
            _ if !regroups => Grouping::Never,
            DType::F64 => Grouping::IfLong,
            _ => Grouping::Always,
        }
    }

    fn floats(
        &self,
        rule: Rule<f64, impl Term<f64>, impl Merge<f64>>,
        regroups: bool,
    ) -> Result<()> {
        let order = (self.grouping(regroups), f64::is_finite as fn(f64) -> bool);
        match self.out.dtype().width() {
            _ if self.across(&rule) => Ok(()),
            Width::Four => self.along(DType::F32, &rule, order, f64::from, |total| total as f32),
            Width::One | Width::Two | Width::Eight | Width::Sixteen => {
                self.along(DType::F64, &rule, order, identity, identity)
            }
        }
    }

    fn complex(
        &self,
        rule: Rule<Complex<f64>, impl Term<Complex<f64>>, impl Merge<Complex<f64>>>,
        regroups: bool,
    ) -> Result<()> {
        let order = (self.grouping(regroups), Complex::is_finite as fn(_) -> bool);
        let widen = |z: Complex<f32>| Complex::new(z.re.into(), z.im.into());
        let narrow = |z: Complex<f64>| Complex::new(z.re as f32, z.im as f32);
        match self.out.dtype() {
            _ if self.across(&rule) => Ok(()),
            DType::C64 => self.along(DType::C64, &rule, order, widen, narrow),
            _ => self.along(DType::C128, &rule, order, identity, identity),
        }
    }

    fn integers(&self, rule: Rule<i64, impl Term<i64>, impl Merge<i64>>) -> Result<()> {
        if self.across(&rule) {
            Ok(())
        } else {
            self.along(self.out.dtype(), &rule, (Grouping::IfLong, |_| true), identity, identity)
        }
    }

    /// Runs down one line at a time, seen as `dtype`, which has the bits of `T`. A long line is cut
    /// only if the total of each segment `is_sound`.
    fn along<T: Pod + Send + Sync, A: Element>(
        &self,
        dtype: DType,
        rule: &Rule<A, impl Term<A>, impl Merge<A>>,
        (grouping, is_sound): (Grouping, fn(A) -> bool),
        widen: impl Fn(T) -> A + Sync + Copy,
        narrow: impl Fn(A) -> T + Sync + Copy,
    ) -> Result<()> {
        const GROUP: usize = 4;
        let Self { context, input, axis, out } = *self;
        let lines =
            Lines { context, axis, input: (input, dtype), outputs: &[(out, dtype)], spare: 0 };
        lines.run(&|Line { input, outputs: [out, ..], .. }| {
            let (input, out) = (cast_slice::<_, T>(input), cast_slice_mut::<_, T>(out));
            let (initial, out) = out.split_at_mut(out.len() - input.len());
            initial.fill(narrow(rule.empty));
            let in_groups = |input: &[T], out: &mut [T], before: A| {
                tandem_simd::dispatch(tandem_simd::inlined(
                    #[inline(always)]
                    move || {
                        rule.scan::<GROUP, T, T>((input, widen), out, |out, total| {
                            *out = narrow((rule.merge)(before, total))
                        })
                    },
                ));
            };
            if input.len() > LONG && grouping != Grouping::Never {
                let mut room = PerSegment::new();
                let totals = segments::collect(input.len(), &mut room, &|range| {
                    let (slots, input) = (&mut vec![(); range.len()], &input[range]);
                    rule.scan::<GROUP, T, ()>((input, widen), slots, |(), _| {})
                });
                if totals.iter().copied().all(is_sound) {
                    totals.iter_mut().fold(rule.start, |before, total| {
                        (rule.merge)(before, std::mem::replace(total, before))
                    });
                    let size = segments::size(input.len());
                    return run_chunks(out, size, |start, out| {
                        in_groups(&input[start..][..out.len()], out, totals[start / size])
                    });
                }
            }
            if grouping == Grouping::Always {
                return in_groups(input, out, rule.start);
            }
            rule.scan::<1, T, T>((input, widen), out, |out, total| *out = narrow(total));
        })
    }

    /// Runs down neighbouring lines together, if they are adjacent in memory, and says if it did.
    fn across<A: Element>(&self, rule: &Rule<A, impl Term<A>, impl Merge<A>>) -> bool {
        let Self { input, axis, out, .. } = *self;
        if input.length() / NEIGHBOURS.0 < input.shape()[axis].max(1) {
            return false;
        }
        let layouts = [input.layout(), out.layout()];
        let mut starts = layouts.map(|l| l.select((0..l.rank()).filter(|&other| other != axis)));
        sort_axes(&mut starts);
        coalesce(&mut starts);
        let width = starts[0].shape.last().copied().unwrap_or(1);
        if width < NEIGHBOURS.0 || starts.iter().any(|starts| starts.strides.last() != Some(&1)) {
            return false;
        }
        let (length, [step, stride]) = (input.shape()[axis], layouts.map(|l| l.strides[axis]));
        // A line's totals do not depend on its strip, so the strips may follow the threads.
        let wanted = tandem_copy::pool::threads().div_ceil(starts[0].length() / width);
        let strip = width.div_ceil(wanted).next_multiple_of(2 * NEIGHBOURS.0).min(NEIGHBOURS.1);
        let (strips, grain) = (width.div_ceil(strip), GRAIN / 2 / (length * width.min(strip)));
        tandem_copy::pool::run_ranges(starts[0].length() / width * strips, grain, |units| {
            let mut buffers = [[rule.start; NEIGHBOURS.1]; 2];
            for unit in units {
                let column = unit % strips * strip;
                let first = unit / strips * width + column;
                let [from, mut to]: [isize; 2] =
                    starts.each_ref().map(|l| l.offsets_in(first..first + 1).sum());
                let [totals, row] = buffers.each_mut().map(|b| &mut b[..strip.min(width - column)]);
                if out.shape()[axis] > length {
                    row.fill(rule.empty);
                    store(row, out, to, 1);
                    to += stride;
                }
                totals.fill(rule.start);
                for i in 0..length as isize {
                    // The CPU does not foresee the jump from one row's strip to the next one's.
                    let ahead = Panel::of(input, from + (i + 2) * step, 0, 1).address;
                    let lines = (0..row.len() * input.dtype().size()).step_by(LINE);
                    lines.for_each(|line| tandem_simd::prefetch(ahead.wrapping_add(line)));
                    load(input, from + i * step, 1, row);
                    totals
                        .iter_mut()
                        .zip(&*row)
                        .for_each(|(total, &x)| *total = rule.step(*total, x));
                    store(totals, out, to + i * stride, 1);
                }
            }
        });
        true
    }
}
