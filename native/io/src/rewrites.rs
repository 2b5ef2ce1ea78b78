//! Lets a writer that seeks back to fill in its headers write to a stream, by running it twice.

use std::collections::VecDeque;
use std::io::{self, Seek, SeekFrom, Write};

/// Bytes that were written over earlier ones, each run with its position.
type Rewrites = VecDeque<(u64, Vec<u8>)>;

#[derive(Default)]
struct Cursor {
    position: u64,
    end: u64,
}

impl Cursor {
    /// How many of the next `count` bytes would go over earlier ones.
    fn rewritten(&self, count: usize) -> usize {
        self.end.saturating_sub(self.position).min(count as u64) as usize
    }

    fn advance(&mut self, count: usize) -> usize {
        self.position += count as u64;
        self.end = self.end.max(self.position);
        count
    }

    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = crate::store::sought(to, self.position, self.end)?;
        Ok(self.position)
    }
}

/// The output of the first run, which keeps only the rewrites. They must come in ascending order.
#[derive(Default)]
pub(crate) struct DryRun {
    cursor: Cursor,
    rewrites: Rewrites,
}

impl DryRun {
    /// The output of the second run.
    pub fn replay_to<W>(self, out: W) -> Replay<W> {
        Replay { out, cursor: Cursor::default(), rewrites: self.rewrites }
    }
}

impl Write for DryRun {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (position, count) = (self.cursor.position, self.cursor.rewritten(bytes.len()));
        match self.rewrites.back_mut() {
            _ if count == 0 => {}
            Some((start, run)) if *start + run.len() as u64 == position => {
                run.extend(&bytes[..count]);
            }
            _ => self.rewrites.push_back((position, bytes[..count].to_vec())),
        }
        Ok(self.cursor.advance(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for DryRun {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.cursor.seek(to)
    }
}

/// Sends each byte once, in order, with the value that it ended up with in the first run.
pub(crate) struct Replay<W> {
    out: W,
    cursor: Cursor,
    rewrites: Rewrites,
}

impl<W: Write> Write for Replay<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (position, sent) = (self.cursor.position, self.cursor.rewritten(bytes.len()));
        if sent > 0 {
            return Ok(self.cursor.advance(sent));
        }
        let runs = &mut self.rewrites;
        while runs.front().is_some_and(|(start, run)| start + run.len() as u64 <= position) {
            runs.pop_front();
        }
        let next = match runs.front() {
            Some((start, run)) if *start <= position => &run[(position - start) as usize..],
            Some((start, _)) => &bytes[..(start - position).min(bytes.len() as u64) as usize],
            None => bytes,
        };
        let count = next.len().min(bytes.len());
        self.out.write_all(&next[..count])?;
        Ok(self.cursor.advance(count))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W> Seek for Replay<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.cursor.seek(to)
    }
}
