//! Convolution and its gradients: the choice between direct sums, a product that gathers its own
//! patches, and products of unfolded windows.

use tandem_base::{DType, Result};
use tandem_ops::product::Window;

use super::job::{Arguments, Job};
use super::stacks::{clear, is_half, permuted, split, step};
use super::tensor::Tensor;
use super::{convolution_direct as direct, convolution_patches as patches};
use super::{convolution_unfolded as unfolded, map};

/// Up to this many results for each pixel of a group, the tiles of a product would be almost empty.
const FEW: usize = 4;

/// Which of a convolution's three tensors is made from the other two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Result,
    Input,
    Weight,
}

/// Along one side, the place of a tap is `window × stride + tap × gap + start`. Only each
/// `spread`th place has a pixel.
#[derive(Clone, Copy)]
pub struct Side {
    pub stride: usize,
    pub gap: usize,
    pub start: isize,
    pub spread: usize,
}

/// The three tensors, of one dtype, with their groups as an axis.
pub struct Convolution {
    /// `[images, groups, channels, height, width]`
    pub images: Tensor,
    /// `[groups, filters, channels, taps down, taps across]`
    pub weights: Tensor,
    /// `[images, groups, filters, rows, columns]`
    pub results: Tensor,
    pub sides: [Side; 2],
}

/// The sizes of a tensor of a [`Convolution`].
pub fn sizes(tensor: &Tensor) -> [usize; 5] {
    *tensor.layout.shape.first_chunk().expect("it has five axes")
}

impl Convolution {
    pub fn dtype(&self) -> DType {
        self.results.dtype
    }

    /// The one whose result is the gradient of this one's images.
    fn reversed(&self) -> Self {
        let (mut weights, mut sides) = (permuted(&self.weights, &[0, 2, 1, 3, 4]), self.sides);
        for (side, axis) in sides.iter_mut().zip([3, 4]) {
            let last = weights.layout.shape[axis] - 1;
            weights.advance(axis, last);
            weights.layout.strides[axis] = weights.layout.strides[axis].wrapping_neg();
            let start = -side.start - (last * side.gap) as isize;
            *side = Side { stride: 1, start, spread: side.stride, ..*side };
        }
        Self { images: self.results.clone(), weights, results: self.images.clone(), sides }
    }

    /// The places along each side that the windows reach over.
    pub fn spans(&self) -> [usize; 2] {
        let (windows, taps) = (sizes(&self.results), sizes(&self.weights));
        [0, 1].map(|side| {
            let Side { stride, gap, .. } = self.sides[side];
            (windows[3 + side] - 1) * stride + (taps[3 + side] - 1) * gap + 1
        })
    }

    /// The type of a kernel's positions, if it has this many jobs. A strip may overhang a little.
    pub fn position(&self, jobs: usize) -> &'static str {
        let within_planes = [&self.images, &self.weights, &self.results].map(|tensor| {
            let sides = tensor.layout.axes().skip(3);
            sides
                .map(|(size, stride)| size.saturating_mul(stride.unsigned_abs()).saturating_mul(8))
                .max()
                .unwrap_or(0)
        });
        let steps = self.sides.map(|side| side.stride.max(side.gap).max(side.spread) << 4);
        let starts = self.sides.map(|side| side.start.unsigned_abs());
        let counts = [jobs, self.results.length()];
        let all = [&within_planes[..], &steps, &starts, &self.spans(), &counts];
        if all.iter().copied().flatten().all(|&count| count < 1 << 29) { "int" } else { "i64" }
    }

    /// Starts with the `Images` of the templates.
    pub fn arguments(&self) -> Arguments {
        let images = &self.images;
        let first =
            Arguments::default().operands([images]).words([0, 1, 2].map(|a| step(images, a)));
        self.sides.iter().zip([3, 4]).fold(first, |arguments, (side, axis)| {
            let (size, taps) = (sizes(images)[axis], sizes(&self.weights)[axis]);
            (arguments.words([size, step(images, axis), taps])).words([
                side.stride,
                side.gap,
                side.start.cast_unsigned(),
                side.spread,
            ])
        })
    }

    /// A bias in a shape that broadcasts to the results.
    pub fn spread(&self, bias: &Tensor) -> Tensor {
        let [_, groups, filters, ..] = sizes(&self.results);
        split(bias, 0, [groups, filters]).expanded(2).expanded(3)
    }
}

/// The inputs are those of the op: an input, a weight and perhaps a bias, or else the result's
/// gradient and then the weight or the input.
pub fn run(
    job: &Job<'_>,
    wanted: Wanted,
    window: Window,
    inputs: &[Tensor],
    out: &Tensor,
) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let cast = |input| map::cast(job, input, out.dtype);
    let (first, second) = (cast(&inputs[0])?, cast(&inputs[1])?);
    let bias = inputs.get(2).map(cast).transpose()?;
    let (images, weights, results) = match wanted {
        Wanted::Result => (&first, &second, out),
        Wanted::Input => (out, &second, &first),
        Wanted::Weight => (&second, out, &first),
    };
    let grouped = |tensor: &Tensor, axis: usize| {
        split(tensor, axis, [window.groups, tensor.layout.shape[axis] / window.groups])
    };
    let call = Convolution {
        images: grouped(images, 1),
        weights: grouped(weights, 0),
        results: grouped(results, 1),
        sides: [0, 1].map(|side| Side {
            stride: window.stride[side],
            gap: window.dilation[side],
            start: -(window.padding[side] as isize),
            spread: 1,
        }),
    };
    let ([_, filters, channels, ..], bias) = (sizes(&call.weights), bias.as_ref());
    if first.length() == 0 || second.length() == 0 {
        return match bias {
            Some(bias) => map::copy(job, &call.spread(bias), &call.results),
            None => clear(job, out),
        };
    }
    match wanted {
        Wanted::Result if filters <= FEW => direct::result(job, &call, bias),
        Wanted::Result if patches::suits(job, &call) => patches::result(job, &call, bias),
        Wanted::Result => unfolded::result(job, &call, bias),
        Wanted::Input => match call.reversed() {
            reversed if channels <= FEW => direct::result(job, &reversed, None),
            reversed if patches::suits(job, &reversed) => patches::result(job, &reversed, None),
            _ => unfolded::images(job, &call),
        },
        Wanted::Weight if filters * channels <= FEW * FEW => direct::weights(job, &call),
        Wanted::Weight if is_half(out.dtype) && patches::suits(job, &call) => {
            patches::weights(job, &call)
        }
        Wanted::Weight => unfolded::weights(job, &call),
    }
}
