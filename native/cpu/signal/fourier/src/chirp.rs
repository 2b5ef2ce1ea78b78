//! A long line with a large prime factor, by Bluestein's method: as a convolution with a chirp, at
//! a length that has small factors.

use num_complex::Complex;
use tandem_base::Result;
use tandem_base::view::{Context, Scratch};
use tandem_copy::pool::run_chunks;

use crate::float::Float;
use crate::roots::Roots;
use crate::split::Split;
use crate::vector::{Multiply, dispatch};

/// The elements in a task.
const GRAIN: usize = 4096;

pub struct Chirp<T> {
    /// The square of each position, as a root of twice the length.
    chirp: Scratch<Complex<T>>,
    /// Of the chirp's conjugate on both sides of 0, divided by its length.
    spectrum: Scratch<Complex<T>>,
    forward: Split<T>,
    backward: Split<T>,
}

impl<T: Float> Chirp<T> {
    /// The length is at most 2^32.
    pub fn new(context: Context<'_>, length: usize, inverse: bool) -> Result<Self> {
        let sizes = [1, 3, 5, 9].map(|odd| odd * (2 * length).div_ceil(odd).next_power_of_two());
        let padded = sizes.into_iter().fold(usize::MAX, usize::min);
        let (mut chirp, mut spectrum) = (context.scratch(length)?, context.scratch(padded)?);
        let split = |inverse| -> Result<Split<T>> {
            Ok(Split::new(context, padded, inverse)?.expect("it is nearly a power of two"))
        };
        let (forward, backward) = (split(false)?, split(true)?);
        let mut scratch = context.scratch::<Complex<T>>(padded + forward.scratch_length())?;
        let (taps, scratch) = scratch.split_at_mut(padded);

        let roots = Roots::new(context, 2 * length, inverse)?;
        run_chunks(&mut chirp, GRAIN, |start, values| {
            let mut square = start * start % (2 * length);
            for (position, value) in (start..).zip(values) {
                *value = roots.at(square);
                square += 2 * position + 1;
                square -= if square < 2 * length { 0 } else { 2 * length };
            }
        });
        let scale = T::of(1.0 / padded as f64);
        run_chunks(taps, GRAIN, |start, values| {
            for (position, value) in (start..).zip(values) {
                let tap: Option<&Complex<T>> = chirp.get(position.min(padded - position));
                *value = tap.map_or_else(Complex::default, |tap| tap.conj() * scale);
            }
        });
        forward.run(taps, &mut spectrum, scratch);
        Ok(Self { chirp, spectrum, forward, backward })
    }

    pub fn scratch_length(&self) -> usize {
        2 * self.spectrum.len() + self.forward.scratch_length().max(self.backward.scratch_length())
    }

    pub fn run(&self, from: &[Complex<T>], to: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        let (signal, scratch) = scratch.split_at_mut(self.spectrum.len());
        let (spectrum, scratch) = scratch.split_at_mut(self.spectrum.len());
        let (head, tail) = signal.split_at_mut(from.len());
        self.modulate(from, head);
        run_chunks(tail, GRAIN, |_, values| values.fill(Complex::default()));
        self.forward.run(signal, spectrum, scratch);
        run_chunks(spectrum, GRAIN, |at, values| dispatch(Multiply(values, &self.spectrum[at..])));
        self.backward.run(spectrum, signal, scratch);
        self.modulate(signal, to);
    }

    fn modulate(&self, from: &[Complex<T>], to: &mut [Complex<T>]) {
        run_chunks(to, GRAIN, |start, values| {
            values.copy_from_slice(&from[start..][..values.len()]);
            dispatch(Multiply(values, &self.chirp[start..]));
        });
    }
}
