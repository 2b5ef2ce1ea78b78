use std::ops::Range;

use tandem_gemm::{Matrix, Target};

use crate::attention::Head;
use crate::scores::mask_terms;
use crate::vector::Float;

/// What the masks add to the scores of one block of keys, with a row for each key.
pub struct Terms<'a, T> {
    room: &'a mut [T],
    pitch: usize,
    /// How many keys of a mask that all queries share are in the room, and whether it adds anything.
    kept: Option<(usize, bool)>,
}

impl<'a, T: Float> Terms<'a, T> {
    pub fn new(room: &'a mut [T], pitch: usize) -> Self {
        Self { room, pitch, kept: None }
    }

    /// Gives nothing if all terms are 0.
    pub fn of(
        &mut self,
        head: &Head<'_, T>,
        queries: Range<usize>,
        keys: Range<usize>,
    ) -> Option<Matrix<'_>> {
        let (pitch, count) = (self.pitch, keys.len());
        let room = &mut self.room[..count * pitch];
        let adds = match (head.mask, self.kept) {
            (None, _) => false,
            (Some(_), Some((kept, adds))) if count <= kept => adds,
            (Some(mask), _) if mask.row_distance() == 0 => {
                Target::dense(room, 1, count).assign(mask.block(0..1, keys.clone()));
                mask_terms(mask, &mut room[..count]);
                let adds = room[..count].iter().fold(false, |any, &term| any | (term != T::ZERO));
                for key in (0..if adds { count } else { 0 }).rev() {
                    let term = room[key];
                    room[key * pitch..][..pitch].fill(term);
                }
                self.kept = Some((count, adds));
                adds
            }
            (Some(mask), _) => {
                room.fill(T::ZERO);
                let to = Target::dense(room, count, pitch).block(0..count, 0..queries.len());
                to.assign(mask.block(queries.clone(), keys.clone()).transposed());
                mask_terms(mask, room);
                true
            }
        };
        let seen = head.seen_by(queries.start);
        if let Some(diagonal) = head.diagonal.filter(|_| seen < keys.end) {
            if !adds {
                room.fill(T::ZERO);
            }
            for key in seen.max(keys.start)..keys.end {
                let blind = (key as isize - diagonal) as usize - queries.start;
                room[(key - keys.start) * pitch..][..blind.min(pitch)].fill(-T::INFINITY);
            }
            self.kept = None;
        } else if !adds {
            return None;
        }
        Some(Matrix::dense(room, count, pitch))
    }
}
