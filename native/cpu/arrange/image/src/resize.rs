//! Resizing that blends pixels, and the gradient of any resizing: a pass along each axis, over a
//! band of rows that stays in the cache.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Order, Result};
use tandem_copy::{Axes, Panel, Streams, transfer};

use crate::across::{Across, Interleaving};
use crate::blend::{Blend, LANES, Pixel, Rows};
use crate::rows::{share, sides};
use crate::windows::{Resampling, Windows};

/// What a band holds between the passes, which is to stay in the L2 cache.
const BAND_BYTES: usize = 128 << 10;

#[derive(Clone, Copy)]
pub struct Resize {
    pub resampling: Resampling,
    /// Whether the input is the gradient of a resized image, and the output that of the image.
    pub backward: bool,
    /// Whether the height changes before the width.
    pub down_first: bool,
}

/// Resamples floats or bytes to the output's last two sizes. Bytes are rounded after each pass.
pub fn resize(
    context: Context<'_>,
    input: &View<'_>,
    how: Resize,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    match input.dtype() {
        _ if input.shape() == output.shape() => tandem_copy::copy(context, input, output),
        DType::U8 => resize_as::<u8>(context, input, how, output),
        DType::F64 => resize_as::<f64>(context, input, how, output),
        _ => resize_as::<f32>(context, input, how, output),
    }
}

fn resize_as<P: Pixel>(
    context: Context<'_>,
    input: &View<'_>,
    how: Resize,
    output: &ViewMut<'_>,
) -> Result<()> {
    let found = Interleaving::of(input);
    let Some(interleaving) = found.filter(|_| input.dtype() == P::DTYPE) else {
        // The copy keeps the channels last, if they are.
        let rank = input.shape().len();
        let mut order: Vec<usize> = (0..rank).collect();
        let mut back = order.clone();
        if found.is_some_and(|found| found.channels > 1) {
            order[rank - 3..].rotate_left(1);
            back[rank - 3..].rotate_right(1);
        }
        let stored = input.with_layout(input.layout().select(order))?;
        return context.with_temporary(P::DTYPE, stored.shape(), |dense| {
            tandem_copy::copy(context, &stored, dense)?;
            resize_as::<P>(context, &dense.with_layout(dense.layout().select(back))?, how, output)
        });
    };
    assert!(output.layout().is_dense(Order::C));
    let (from, to) = (sides(input), sides(output));
    let windows = |side: usize| match how.backward {
        false => Windows::<P>::new(context, how.resampling, from[side], to[side]),
        true => Windows::new(context, how.resampling, to[side], from[side])?
            .transposed(context, to[side]),
    };
    let (down, across) = (&windows(0)?, &windows(1)?);
    Bands::new(input, interleaving, how.down_first, [down, across], output).run(context)
}

/// How the work is cut up, which changes no result.
struct Bands<'a, P: Pixel> {
    input: &'a View<'a>,
    output: &'a ViewMut<'a>,
    interleaving: Interleaving,
    down_first: bool,
    down: &'a Windows<P>,
    across: Across<'a, P>,
    /// Where each image starts. It has all the interleaved channels.
    corners: Axes<1>,
    /// From one row of the input to the next.
    pitch: isize,
    /// The most that a band has of each. It has several images only if they are whole.
    images: usize,
    rows: usize,
    channels: usize,
    /// The elements of a band between the passes.
    halfway: usize,
}

/// A part of the output.
struct Band {
    images: Range<usize>,
    rows: Range<usize>,
    channels: Range<usize>,
}

impl<'a, P: Pixel> Bands<'a, P> {
    fn new(
        input: &'a View<'a>,
        interleaving: Interleaving,
        down_first: bool,
        [down, across]: [&'a Windows<P>; 2],
        output: &'a ViewMut<'a>,
    ) -> Self {
        let (layout, [height, width], [new_height, new_width]) =
            (input.layout(), sides(input), sides(output));
        let outer = layout.rank() - 2 - usize::from(interleaving.channels > 1);
        let mut corners = Axes::new([layout.offset as isize]);
        layout.axes().take(outer).for_each(|(size, stride)| corners.push(size, [stride]));
        let pitch = layout.strides[layout.rank() - 2];

        let channels = interleaving.channels.min(if down_first { usize::MAX } else { LANES });
        let line =
            if down_first { interleaving.length(width) } else { channels * padded::<P>(new_width) };
        let fitting = (BAND_BYTES / size_of::<P>() / line).max(1);
        let shares = corners.length() * interleaving.channels.div_ceil(channels);
        let threads = tandem_copy::pool::threads();
        // The rows that a band would like, and the fewest that more threads are worth.
        let (wanted, fewest) = if down_first {
            let block = interleaving.block();
            (fitting.next_multiple_of(block), block)
        } else {
            // Neighbouring bands both need some rows, and each works them out.
            let overlap = ((down.widest() - 1) * new_height).div_ceil(height).max(1);
            ((fitting.saturating_mul(new_height) / height).max(12 * overlap), 3 * overlap)
        };
        let mut count = new_height.div_ceil(wanted);
        if shares < threads {
            count = count.next_multiple_of(threads).min(new_height / fewest).max(count);
        }
        let rows = new_height.div_ceil(count);

        // Small planes go together, to fill the lanes of the pass along their rows.
        let mut lined_up = layout.axes().take(outer).rev().filter(|&(size, _)| size > 1);
        let follow = lined_up
            .try_fold(pitch.wrapping_mul(height as isize), |next, (size, stride)| {
                (stride == next).then(|| next.wrapping_mul(size as isize))
            })
            .is_some();
        let held = if down_first { rows } else { down.longest_reach(rows) };
        let images = match rows == new_height && interleaving.channels == 1 {
            true if down_first || follow => {
                let each = if down_first { rows } else { height };
                (fitting.min(4 * LANES) / each).clamp(1, corners.length())
            }
            _ => 1,
        };
        let held = (images - 1) * if down_first { rows } else { height } + held;
        let across = Across::new(across, [width, new_width], interleaving, channels, held);
        let halfway = held.saturating_mul(line);
        Self {
            input,
            output,
            interleaving,
            down_first,
            down,
            across,
            corners,
            pitch,
            images,
            rows,
            channels,
            halfway,
        }
    }

    fn run(&self, context: Context<'_>) -> Result<()> {
        let [height, width] = sides(self.output);
        let all = [self.corners.length(), height, self.interleaving.channels];
        let most = [self.images, self.rows, self.channels];
        let counts = [0, 1, 2].map(|axis| all[axis].div_ceil(most[axis]));
        let length = self.input.length().max(self.output.length());
        let stage =
            if self.down_first || self.output.dtype() == P::DTYPE { 0 } else { self.rows * width };
        let halfway = self.halfway.next_multiple_of(LANES);
        let room = halfway.saturating_add(self.across.room().max(stage));
        share(context, counts.iter().product(), length, room, &|units, room: &mut [P]| {
            let (halfway, room) = room.split_at_mut(halfway);
            for unit in units {
                let at = [
                    unit / (counts[1] * counts[2]),
                    unit / counts[2] % counts[1],
                    unit % counts[2],
                ];
                let [images, rows, channels] = [0, 1, 2]
                    .map(|axis| at[axis] * most[axis]..all[axis].min((at[axis] + 1) * most[axis]));
                let band = Band { images, rows, channels };
                match self.down_first {
                    true => self.down_then_across(band, halfway, room),
                    false => self.across_then_down(band, halfway, room),
                }
            }
        })
    }

    fn down_then_across(&self, band: Band, halfway: &mut [P], room: &mut [P]) {
        let Band { images, rows, channels } = band;
        let length = self.interleaving.length(sides(self.input)[1]);
        let count = images.len() * rows.len();
        let parts = halfway[..count * length].chunks_exact_mut(rows.len() * length);
        for (image, part) in images.clone().zip(parts) {
            let job =
                Blend::new(self.source(image), self.down, rows.clone(), length, part.as_mut_ptr());
            // SAFETY: the windows hold rows of the image, and the part has room.
            unsafe { P::blend(job) };
        }
        let (source, area) = (Rows::dense(halfway.as_mut_ptr(), length), self.area());
        let target = self.target(images.start, 0, rows.start);
        // SAFETY: the rows were just written. The band's place in the output is its own, and its
        // rows follow each other there, since several images are whole and have one channel.
        unsafe { self.across.run(source, count, channels.len(), target, area, room) };
    }

    fn across_then_down(&self, band: Band, halfway: &mut [P], room: &mut [P]) {
        let Band { images, rows, channels } = band;
        let (height, width) = (sides(self.input)[0], sides(self.output)[1]);
        let reach = self.down.reach(rows.clone());
        let count = (images.len() - 1) * height + reach.len();
        let pitch = padded::<P>(width);
        let halfway = halfway[..channels.len() * count * pitch].as_mut_ptr();
        let source = self.source(images.start).at(reach.start, channels.start);
        let planes = Panel::dense(halfway.cast(), P::DTYPE, pitch);
        // SAFETY: the rows are the input's, as several images follow each other, and they fit.
        unsafe { self.across.run(source, count, channels.len(), planes, count * pitch, room) };

        let may_stream = Streams::pay_for(self.output.length() * size_of::<P>());
        let _fence = may_stream.then(Streams::default);
        for (i, image) in images.enumerate() {
            for (c, channel) in channels.clone().enumerate() {
                let source = Rows::dense(halfway, pitch).at(c * count + i * height, 0);
                let source = source.numbered_from(reach.start);
                let target = self.target(image, channel, rows.start);
                let is_cast = target.dtype != P::DTYPE;
                let out = match is_cast {
                    true => room[..rows.len() * width].as_mut_ptr(),
                    false => target.address.cast(),
                };
                let job = Blend::new(source, self.down, rows.clone(), width, out);
                // SAFETY: the reach of these rows was written, and their place is the band's.
                unsafe {
                    P::blend(Blend { may_stream: may_stream && !is_cast, ..job });
                    if is_cast {
                        transfer(
                            Panel::dense(out.cast(), P::DTYPE, width),
                            target,
                            rows.len(),
                            width,
                        );
                    }
                }
            }
        }
    }

    fn area(&self) -> usize {
        sides(self.output).iter().product()
    }

    fn source(&self, image: usize) -> Rows<P> {
        let [corner] = self.corners.offsets_at(image);
        let start = self.input.base().cast::<P>().cast_mut().wrapping_offset(corner);
        Rows { start, pitch: self.pitch }
    }

    /// The output from a row of a plane on.
    fn target(&self, image: usize, channel: usize, row: usize) -> Panel {
        let (plane, width) = (image * self.interleaving.channels + channel, sides(self.output)[1]);
        let offset = self.output.layout().offset + plane * self.area() + row * width;
        Panel::of(self.output, offset as isize, width as isize, 1)
    }
}

/// The pitch at which each row starts a vector.
fn padded<P>(length: usize) -> usize {
    length.next_multiple_of(32 / size_of::<P>())
}
