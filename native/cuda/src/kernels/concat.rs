//! Concatenation. Parts that are small or narrow share a launch.

use tandem_base::{Layout, Order, Result};

use super::job::{Arguments, Grid, Job};
use super::map;
use super::replay::WIDEST_PACK;
use super::tensor::Tensor;
use super::traversal::{TUNED_LENGTH, index_type};
use crate::launch::BLOCK;

/// The parts that a launch has room for, in a short kernel and in a long one.
const COUNTS: [usize; 2] = [8, 96];
const UNROLL: usize = 4;
/// A part of this many bytes, whose rows are this long, pays for a launch of its own.
const ALONE: [usize; 2] = [16 << 20, 256];

pub fn run(job: &Job<'_>, axis: usize, parts: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let rank = out.layout.rank();
    if !out.layout.is_dense(Order::C) {
        let reversed = |x: &Tensor| x.with(x.layout.select((0..rank).rev()));
        let parts: Vec<_> = parts.iter().map(reversed).collect();
        return run(job, rank - 1 - axis, &parts, &reversed(out));
    }
    let mut place = out.clone();
    let mut target = matrix(out, axis).expect("the output is dense");
    let mut listed = Vec::with_capacity(parts.len().min(COUNTS[1]));
    for part in parts.iter().filter(|part| part.length() > 0) {
        place.layout.shape[axis] = part.layout.shape[axis];
        let shared = matrix(part, axis).filter(|part| part.dtype == out.dtype && can_share(part));
        if shared.is_none() || listed.len() == COUNTS[1] {
            launch(job, &listed, &target)?;
            listed.clear();
        }
        if listed.is_empty() {
            target.layout.offset = place.layout.offset;
        }
        match shared {
            Some(part) => listed.push(part),
            None => map::copy(job, part, &place)?,
        }
        place.advance(axis, part.layout.shape[axis]);
    }
    launch(job, &listed, &target)
}

/// With the axes before `axis` as rows and the others as columns, if each are evenly spaced.
fn matrix(x: &Tensor, axis: usize) -> Option<Tensor> {
    let mut matrix = Layout { offset: x.layout.offset, ..Layout::default() };
    for axes in [0..axis, axis..x.layout.rank()] {
        let mut side = [x.layout.select(axes)];
        tandem_copy::coalesce(&mut side);
        let [side] = side;
        matrix.shape.push(side.length());
        matrix.strides.push(match side.strides[..] {
            [] => 0,
            [stride] => stride,
            _ => return None,
        });
    }
    Some(x.with(matrix))
}

fn can_share(part: &Tensor) -> bool {
    let (width, size) = (part.layout.shape[1], part.dtype.size());
    let is_adjacent = part.layout.strides[1].unsigned_abs() <= 1;
    let least_alone = if is_adjacent { ALONE[0] / size } else { TUNED_LENGTH };
    part.length() < least_alone || width * size < ALONE[1]
}

/// `out` starts where the first part goes.
fn launch(job: &Job<'_>, parts: &[Tensor], out: &Tensor) -> Result<()> {
    if parts.is_empty() {
        return Ok(());
    }
    let size = out.dtype.size();
    let has_packs = |x: &Tensor, lanes: usize| {
        let Layout { shape, strides, .. } = &x.layout;
        let is_whole = shape[1].is_multiple_of(lanes) && strides[0] % lanes as isize == 0;
        is_whole && strides[1] == 1 && x.is_aligned_to(lanes * size)
    };
    let mut lanes = WIDEST_PACK / size;
    while lanes > 1 && !parts.iter().chain([out]).all(|x| has_packs(x, lanes)) {
        lanes /= 2;
    }
    let count = COUNTS[usize::from(parts.len() > COUNTS[0])];
    let (mut arguments, mut width, unit) = (Arguments::default(), 0, lanes * size);
    let step =
        |x: &Tensor, axis: usize, bytes: usize| (x.layout.strides[axis] * bytes as isize) as usize;
    for part in parts {
        arguments =
            arguments.operands([part]).words([width, step(part, 0, size), step(part, 1, unit)]);
        width += part.layout.shape[1] / lanes;
    }
    let arguments = (parts.len()..count).fold(arguments, |all, _| all.words([0; 5]));
    let (units, word) = (out.layout.shape[0] * width, unit.min(4));
    job.launch_grid(
        template!("concat"),
        format_args!(
            "typedef {} I; typedef u{} S; constexpr int N = {}, COUNT = {count}, UNROLL = {UNROLL};",
            index_type(units, []),
            8 * word,
            unit / word
        ),
        Grid { blocks: units.div_ceil(UNROLL * BLOCK), threads: BLOCK, shared_bytes: 0 },
        arguments.operands([out]).divisor(width).words([step(out, 0, size), units, parts.len()]),
    )
}
