//! A similarity without rounding that makes the eigenvalues easier to find, after Parlett and Reinsch.

use std::ops::Range;

use crate::block::BlockMut;
use crate::field::{Double, room_for_words, take_words};
use crate::vectors::{power_of_two, swap};

/// No scale is further from 1, so that a vector of length 1 stays in range when it is undone.
const MOST_SCALE: f64 = 1e270;

pub struct Balancing<'a> {
    /// The row of the given matrix that each row was.
    pub order: &'a mut [usize],
    /// The power of two that each row was divided by, and its column multiplied by.
    pub scales: &'a mut [f64],
}

impl<'a> Balancing<'a> {
    pub fn room<W: Double>(n: usize) -> usize {
        3 * room_for_words::<W>(n)
    }

    pub fn of<W: Double>(mut a: BlockMut<'_, W>, mut room: &'a mut [W]) -> Self {
        let [n, _] = a.sizes();
        let mut this = Self { order: take_words(&mut room, n), scales: take_words(&mut room, n) };
        this.order.iter_mut().enumerate().for_each(|(index, place)| *place = index);
        this.scales.fill(1.0);
        let (counts, mut core) = (take_words(&mut room, n), 0..n);
        for by_rows in [true, false] {
            this.isolate(&mut a, &mut core, by_rows, counts);
        }
        while core.clone().fold(false, |any, index| any | this.even_out(&mut a, &core, index)) {}
        this
    }

    /// A row or column of the `core` with only its diagonal element shows an eigenvalue. It moves each
    /// such row to the end of the core, or each such column to its start, and out of it.
    fn isolate<W: Double>(
        &mut self,
        a: &mut BlockMut<'_, W>,
        core: &mut Range<usize>,
        by_rows: bool,
        counts: &mut [usize],
    ) {
        let line_of = |i: usize, j: usize| if by_rows { i } else { j };
        counts.fill(0);
        for j in core.clone() {
            for (i, &element) in core.clone().zip(&a.column(j)[core.clone()]) {
                counts[line_of(i, j)] += usize::from(i != j && element != W::ZERO);
            }
        }
        loop {
            let mut alone = core.clone().filter(|&line| counts[line] == 0);
            let Some(line) = (if by_rows { alone.next_back() } else { alone.next() }) else {
                return;
            };
            let end =
                if by_rows { core.next_back() } else { core.next() }.expect("it has the line");
            swap(a, line, end);
            (0..a.sizes()[1]).for_each(|column| a.column(column).swap(line, end));
            self.order.swap(line, end);
            counts.swap(line, end);
            for other in core.clone() {
                let crossing = if by_rows { a[(other, end)] } else { a[(end, other)] };
                counts[other] -= usize::from(crossing != W::ZERO);
            }
        }
    }

    /// Brings the norms of a row and its column together, if that lowers their sum enough. The norms
    /// include the diagonal, or a nearly triangular matrix would be scaled until its vectors suffer.
    fn even_out<W: Double>(
        &mut self,
        a: &mut BlockMut<'_, W>,
        core: &Range<usize>,
        index: usize,
    ) -> bool {
        let (mut column, mut row, all) = (0.0, 0.0, a.read());
        tandem_copy::pool::cancel::progress(64 * core.len());
        for other in core.clone() {
            column += all[(other, index)].size();
            row += all[(index, other)].size();
        }
        let factor = power_of_two::<f64>(std::f64::consts::SQRT_2 * (row.sqrt() / column.sqrt()));
        let scale = self.scales[index] * factor;
        let is_lower = column * factor + row / factor < 0.95 * (column + row);
        if !(is_lower && (1.0 / MOST_SCALE..MOST_SCALE).contains(&scale)) {
            return false;
        }
        // Outside the core, an element could overflow.
        let others = || (0..all.sizes()[0]).filter(|&other| other != index);
        let grown =
            |other| all[(other, index)].size() * factor + all[(index, other)].size() / factor;
        if !others().all(|other| grown(other).is_finite()) {
            return false;
        }
        for other in (0..a.sizes()[0]).filter(|&other| other != index) {
            a[(other, index)] = a[(other, index)].scaled(factor);
            a[(index, other)] = a[(index, other)].scaled(factor.recip());
        }
        self.scales[index] = scale;
        true
    }
}
