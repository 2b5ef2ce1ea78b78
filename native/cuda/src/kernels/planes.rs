//! Launches the kernels of images, which are built on `planes.cu`.

use tandem_base::{DType, Layout, Order, Result};

use super::expression::value;
use super::job::{Arguments, Grid, Job};
use super::map;
use super::replay::WIDEST_PACK;
use super::tensor::{Tensor, stored};
use super::traversal::{TUNED_LENGTH, index_type};
use crate::launch::{BLOCK, Template};

/// The channels that a thread has registers for.
const MOST_PLANES: usize = 8;
/// With this many teams on a pixel, a warp reads whole lines of channels and writes whole sectors.
const MOST_SPREAD: usize = 4;

/// An input and a dense output that differ in their last two sizes, and how threads share them.
pub struct Frame<'a> {
    /// With the axes of images, channels, rows and columns.
    x: Tensor,
    out: &'a Tensor,
    lanes: usize,
    planes: usize,
    is_packed: bool,
}

impl<'a> Frame<'a> {
    /// `lanes` threads make each pixel. The output is not empty.
    pub fn new(job: &Job<'_>, x: &Tensor, out: &'a Tensor, lanes: usize) -> Result<Self> {
        let is_tuned = x.length().max(out.length()) >= TUNED_LENGTH;
        let is_scattered = |x: &Tensor| x.sides()[1] > 1 && x.layout.strides[3].unsigned_abs() > 4;
        let x = match four_axes(x).filter(|x| !is_tuned || has_packs(x) || !is_scattered(x)) {
            Some(x) => x,
            None => four_axes(&map::dense(job, x, x.dtype)?).expect("it is dense"),
        };
        let (is_packed, channels) = (is_tuned && has_packs(&x), x.layout.shape[1]);
        let planes = match channels {
            _ if is_packed => MOST_PLANES,
            _ if !is_tuned || out.length() * lanes < 2 * job.device.width() => 1,
            ..=4 => channels,
            _ => MOST_PLANES,
        };
        Ok(Self { x, out, lanes, planes, is_packed })
    }

    /// Adds a dense tensor with the input's shape, as the template's `Images`.
    pub fn beside(&self, arguments: Arguments, dense: &Tensor) -> Arguments {
        images(arguments, &dense.with(Layout::dense(&self.x.layout.shape, Order::C)))
    }

    /// The start of a kernel's arguments.
    pub fn arguments(&self) -> Arguments {
        let ([height, width], [_, groups, teams]) = (self.out.sides(), self.counts());
        (images(Arguments::default(), &self.x).operands([self.out]))
            .divisor(width)
            .divisor(height * width)
            .divisor(groups)
            .words([self.x.layout.shape[1], teams])
    }

    /// The teams on a pixel, such groups of teams along the channels, and all the teams.
    fn counts(&self) -> [usize; 3] {
        let ([height, width], shape) = (self.out.sides(), &self.x.layout.shape);
        let along = shape[1].div_ceil(self.planes);
        let spread = if self.is_packed { MOST_SPREAD.min(1 << along.ilog2()) } else { 1 };
        let groups = along.div_ceil(spread);
        [spread, groups, shape[0] * groups * spread * height * width]
    }

    /// The kernel computes in `dtype`, and no position that it works out is beyond `farthest`.
    pub fn launch(
        &self,
        job: &Job<'_>,
        (template, definitions): (Template, &str),
        dtype: DType,
        farthest: usize,
        arguments: Arguments,
    ) -> Result<()> {
        let (&Self { ref x, out, lanes, planes, is_packed }, [spread, _, teams]) =
            (self, self.counts());
        let count = farthest.max(teams).max(x.length()).max(out.length());
        job.launch_grid(
            template,
            format_args!(
                "typedef {} I; typedef {} S; typedef {} D; typedef {} T;\nconstexpr int LANES = {lanes}, \
                 PLANES = {planes}, SPREAD = {spread};\nconstexpr bool PACKED = {is_packed};\n{definitions}",
                index_type(count, [&x.layout]),
                stored(x.dtype),
                stored(out.dtype),
                value(dtype),
            ),
            Grid { blocks: teams.div_ceil(BLOCK / lanes), threads: BLOCK, shared_bytes: 0 },
            arguments,
        )
    }
}

/// The dtype that pixels of this one are computed in.
pub fn computed(dtype: DType) -> DType {
    dtype.promote(DType::F32)
}

/// The bits of a number in the dtype that `dtype` is computed in.
pub fn word(number: f64, dtype: DType) -> usize {
    tandem_copy::cast_word(number.to_bits(), DType::F64, computed(dtype)) as usize
}

fn images(arguments: Arguments, x: &Tensor) -> Arguments {
    arguments.operands([x]).words([0, 1, 2, 3].map(|axis| x.layout.strides[axis] as usize))
}

/// With the leading axes as two, if they can be.
fn four_axes(x: &Tensor) -> Option<Tensor> {
    let leading = x.layout.rank() - 2;
    let mut planes = [x.layout.select(0..leading)];
    tandem_copy::coalesce(&mut planes);
    let [mut layout] = planes;
    for _ in 0..2usize.checked_sub(layout.rank())? {
        layout.shape.insert(0, 1);
        layout.strides.insert(0, 0);
    }
    for (size, stride) in x.layout.axes().skip(leading) {
        layout.shape.push(size);
        layout.strides.push(if size > 1 { stride } else { 0 });
    }
    Some(x.with(layout))
}

fn has_packs(x: &Tensor) -> bool {
    let (Layout { shape, strides, .. }, size) = (&x.layout, x.dtype.size());
    let lanes = MOST_PLANES.min(WIDEST_PACK / size);
    let is_aligned =
        x.phase(lanes) == 0 && [0, 2, 3].iter().all(|&a| strides[a] % lanes as isize == 0);
    strides[1] == 1 && shape[1].is_multiple_of(MOST_PLANES) && is_aligned
}
