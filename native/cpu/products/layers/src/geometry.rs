//! Which pixels of a convolution's input and output meet, and how they are cut into blocks.

use std::ops::Range;

use tandem_gemm::{Matrix, Target};

use crate::sizes::even_step;

/// The sizes of a convolution. Pairs are for the height and the width.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub(crate) images: usize,
    pub(crate) groups: usize,
    /// Those of one group.
    pub(crate) channels: usize,
    pub(crate) filters: usize,
    pub(crate) axes: [Axis; 2],
}

impl Geometry {
    /// For the shapes of an input, a weight and their output, and a stride, padding and dilation.
    pub fn new(
        [input, weight, out]: [&[usize]; 3],
        [stride, padding, dilation]: [[usize; 2]; 3],
        groups: usize,
    ) -> Self {
        let axes = [0, 1].map(|axis| Axis {
            size: input[2 + axis],
            out: out[2 + axis],
            taps: weight[2 + axis],
            // A step that is never taken must not rule out a quicker form.
            stride: if out[2 + axis] > 1 { stride[axis] } else { 1 },
            padding: padding[axis],
            dilation: if weight[2 + axis] > 1 { dilation[axis] } else { 1 },
        });
        Self { images: input[0], groups, channels: weight[1], filters: weight[0] / groups, axes }
    }

    pub(crate) fn taps(&self) -> usize {
        self.axes[0].taps * self.axes[1].taps
    }

    /// Whether each output has the one input at its own place.
    pub(crate) fn is_pointwise(&self) -> bool {
        self.axes
            .iter()
            .all(|axis| (axis.taps, axis.stride, axis.padding, axis.size) == (1, 1, 0, axis.out))
    }

    /// The convolution that gives the input's gradient from the result's, if there is one. Its
    /// weights have their taps reversed, and their filters and channels exchanged.
    pub(crate) fn transposed(&self) -> Option<Self> {
        let exists = |axis: &Axis| axis.stride == 1 && axis.padding <= axis.reach() && axis.out > 0;
        let turned = |axis: Axis| Axis {
            size: axis.out,
            out: axis.size,
            padding: axis.reach() - axis.padding,
            ..axis
        };
        (self.axes.iter().all(exists)).then(|| Self {
            channels: self.filters,
            filters: self.channels,
            axes: self.axes.map(turned),
            ..*self
        })
    }

    pub(crate) fn inputs(&self) -> [usize; 3] {
        [self.images, self.axes[0].size, self.axes[1].size]
    }

    pub(crate) fn outputs(&self) -> [usize; 3] {
        [self.images, self.axes[0].out, self.axes[1].out]
    }

    /// The outputs that any of these inputs may reach.
    pub(crate) fn reached_by(&self, Block([images, rows, columns]): &Block) -> Block {
        let reached = |axis: Axis, inputs| {
            axis.outputs(axis.taps - 1, inputs).start..axis.outputs(0, inputs).end
        };
        Block([images.clone(), reached(self.axes[0], rows), reached(self.axes[1], columns)])
    }

    /// The most pixels that [`Self::reached_by`] gives for a block of `inputs`.
    pub(crate) fn most_reached(&self, inputs: &Blocks) -> usize {
        let most =
            |axis: Axis, size: usize| (size + axis.reach()).div_ceil(axis.stride).min(axis.out);
        let [images, rows, columns] = inputs.step;
        images * most(self.axes[0], rows) * most(self.axes[1], columns)
    }

    /// Calls `run(output, input, count)` for each run of adjacent `outputs` whose `tap` lies on
    /// `inputs`, which are then a stride apart. Pixels are numbered within their block.
    #[inline(always)]
    pub(crate) fn for_runs(
        &self,
        tap: usize,
        [outputs, inputs]: [&Block; 2],
        mut run: impl FnMut(usize, usize, usize),
    ) {
        let [down, across] = self.axes;
        let (i, j) = (tap / across.taps, tap % across.taps);
        let within = |a: Range<usize>, b: &Range<usize>| a.start.max(b.start)..a.end.min(b.end);
        let rows = within(down.outputs(i, &inputs.0[1]), &outputs.0[1]);
        let columns = within(across.outputs(j, &inputs.0[2]), &outputs.0[2]);
        if columns.is_empty() {
            return;
        }
        let left = across.input(j, columns.start);
        for image in outputs.0[0].clone() {
            for row in rows.clone() {
                let output = outputs.number([image, row, columns.start]);
                run(output, inputs.number([image, down.input(i, row), left]), columns.len());
            }
        }
    }
}

/// A convolution along the height or the width.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub size: usize,
    pub out: usize,
    pub taps: usize,
    pub stride: usize,
    pub padding: usize,
    pub dilation: usize,
}

impl Axis {
    /// From the first tap to the last.
    pub fn reach(self) -> usize {
        (self.taps - 1) * self.dilation
    }

    /// The outputs whose `tap` lies on `inputs`.
    #[inline]
    pub fn outputs(self, tap: usize, inputs: &Range<usize>) -> Range<usize> {
        let before = |edge: usize| {
            let distance = (edge + self.padding).saturating_sub(tap * self.dilation);
            distance.div_ceil(self.stride).min(self.out)
        };
        before(inputs.start)..before(inputs.end)
    }

    /// The input under `tap`, unless that is on the padding.
    pub fn input_or_padding(self, tap: usize, output: usize) -> Option<usize> {
        let padded = output * self.stride + tap * self.dilation;
        padded.checked_sub(self.padding).filter(|&input| input < self.size)
    }

    /// The input under `tap`, which is not on the padding.
    #[inline(always)]
    pub fn input(self, tap: usize, output: usize) -> usize {
        output * self.stride + tap * self.dilation - self.padding
    }
}

/// Some images, rows and columns.
pub(crate) struct Block(pub [Range<usize>; 3]);

impl Block {
    pub fn pixels(&self) -> usize {
        self.0.iter().map(Range::len).product()
    }

    /// Cuts it into blocks of at most `pixels`.
    pub fn pieces(self, pixels: usize) -> impl Iterator<Item = Block> {
        let sizes = self.0.each_ref().map(|range| range.len().max(1));
        let blocks = Blocks::new(sizes, pixels);
        (0..if self.pixels() == 0 { 0 } else { blocks.count() }).map(move |index| {
            let Block(ranges) = blocks.get(index);
            Block([0, 1, 2].map(|axis| {
                self.0[axis].start + ranges[axis].start..self.0[axis].start + ranges[axis].end
            }))
        })
    }

    /// The place of a pixel in the block's C order.
    #[inline(always)]
    fn number(&self, [image, row, column]: [usize; 3]) -> usize {
        let [images, rows, columns] = &self.0;
        ((image - images.start) * rows.len() + row - rows.start) * columns.len() + column
            - columns.start
    }

    /// Calls `part(image, pixels, numbers)` for each part that is adjacent in planes of `width`.
    pub fn for_parts(&self, width: usize, mut part: impl FnMut(usize, Range<usize>, Range<usize>)) {
        let [images, rows, columns] = &self.0;
        let joined = if columns.len() == width { rows.len().max(1) } else { 1 };
        let length = joined * columns.len();
        for image in images.clone() {
            for row in rows.clone().step_by(joined) {
                let (pixel, number) =
                    (row * width + columns.start, self.number([image, row, columns.start]));
                part(image, pixel..pixel + length, number..number + length);
            }
        }
    }

    /// Copies its pixels to the rows of `to`. `planes` gives an image's channels as rows.
    pub fn load<'a>(&self, width: usize, planes: impl Fn(usize) -> Matrix<'a>, to: Target<'_>) {
        self.for_parts(width, |image, pixels, numbers| {
            let planes = planes(image);
            let from = planes.block(0..planes.rows(), pixels).transposed();
            to.block(numbers, 0..planes.rows()).assign(from);
        });
    }

    /// The reverse of [`Self::load`].
    pub fn store<'a>(&self, width: usize, from: Matrix<'_>, planes: impl Fn(usize) -> Target<'a>) {
        self.for_parts(width, |image, pixels, numbers| {
            let planes = planes(image);
            let from = from.block(numbers, 0..planes.rows()).transposed();
            planes.block(0..planes.rows(), pixels).assign(from);
        });
    }
}

/// Cuts images, rows and columns into blocks of whole images, whole rows, or parts of one row.
pub(crate) struct Blocks {
    sizes: [usize; 3],
    /// The sizes of the first block, which no other exceeds.
    pub step: [usize; 3],
}

impl Blocks {
    /// Blocks of at most `pixels`. No size is 0.
    pub fn new(sizes @ [images, rows, columns]: [usize; 3], pixels: usize) -> Self {
        let step = [
            even_step(images, pixels / (rows * columns), 1),
            even_step(rows, pixels / columns, 1),
            even_step(columns, pixels, 1),
        ];
        Self { sizes, step }
    }

    pub fn count(&self) -> usize {
        self.sizes.iter().zip(self.step).map(|(size, step)| size.div_ceil(step)).product()
    }

    /// The most in one block.
    pub fn pixels(&self) -> usize {
        self.step.iter().product()
    }

    pub fn get(&self, mut index: usize) -> Block {
        let [columns, rows, images] = [2, 1, 0].map(|axis| {
            let (size, step) = (self.sizes[axis], self.step[axis]);
            let start = index % size.div_ceil(step) * step;
            index /= size.div_ceil(step);
            start..size.min(start + step)
        });
        Block([images, rows, columns])
    }

    /// The blocks in one of `parts` even shares.
    pub fn share(&self, part: usize, parts: usize) -> impl Iterator<Item = Block> {
        (part * self.count() / parts..(part + 1) * self.count() / parts)
            .map(|index| self.get(index))
    }
}
