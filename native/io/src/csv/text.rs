//! A window that slides over the input, a whole number of lines at a time.

use std::io::Read;

use memchr::{memchr, memchr_iter, memrchr};
use tandem_base::view::{Context, Scratch};
use tandem_base::{Result, ensure};

use crate::source::read_up_to;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

const MAX_ROW_BYTES: usize = 64 << 20;
/// How much of the text above the table is kept, since the table needs none of it.
const PREAMBLE_BYTES: usize = 1 << 20;
const FIRST_BYTES: usize = 16 << 10;

/// Every line that it gives out ends in LF.
pub struct Text<'a> {
    context: Context<'a>,
    reader: &'a mut dyn Read,
    buffer: Scratch<u8>,
    start: usize,
    end: usize,
    /// Whether the window reaches the end of the input.
    pub ended: bool,
    /// The number of the window's first line, from 1.
    pub line: usize,
    pub preamble: Vec<u8>,
}

impl<'a> Text<'a> {
    pub fn new(context: Context<'a>, reader: &'a mut dyn Read) -> Result<Self> {
        let (buffer, preamble) = (context.scratch(FIRST_BYTES)?, Vec::new());
        let mut text =
            Self { context, reader, buffer, start: 0, end: 0, ended: false, line: 1, preamble };
        text.fill(FIRST_BYTES / 2)?;
        if text.buffer[..text.end].starts_with(BYTE_ORDER_MARK) {
            text.start = BYTE_ORDER_MARK.len();
        }
        Ok(text)
    }

    /// The whole lines in the window.
    pub fn lines(&self) -> &[u8] {
        let window = &self.buffer[self.start..self.end];
        &window[..memrchr(b'\n', window).map_or(0, |last| last + 1)]
    }

    pub fn is_full(&self) -> bool {
        self.end - self.start >= MAX_ROW_BYTES
    }

    pub fn advance(&mut self, bytes: usize, lines: usize) {
        self.start += bytes;
        self.line += lines;
    }

    /// Moves whole lines from the window to the preamble.
    pub fn pass(&mut self, bytes: usize) {
        let lines = &self.buffer[self.start..][..bytes];
        self.preamble.extend(lines.iter().take(PREAMBLE_BYTES - self.preamble.len()));
        self.advance(bytes, count_lines(lines));
    }

    /// Passes over the first `count` lines of the input.
    pub fn skip_lines(&mut self, count: usize) -> Result<()> {
        while self.line <= count {
            match memchr(b'\n', &self.buffer[self.start..self.end]) {
                Some(end) => self.advance(end + 1, 1),
                None if self.ended => break,
                None => self.widen()?,
            }
        }
        Ok(())
    }

    /// Doubles the window, for a row that does not end in it.
    pub fn widen(&mut self) -> Result<()> {
        ensure!(
            !self.is_full(),
            Format,
            "line {}: the row is over the limit of {MAX_ROW_BYTES} bytes, or a quote never closes",
            self.line
        );
        self.fill((2 * (self.end - self.start)).clamp(FIRST_BYTES, MAX_ROW_BYTES))
    }

    /// Reads until the window has `bytes` bytes or the input ends.
    pub fn fill(&mut self, bytes: usize) -> Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        while self.end < bytes && !self.ended {
            // One byte stays free for the line end that the last line may lack.
            if self.end + 1 >= self.buffer.len() {
                let mut larger = self.context.scratch((4 * self.buffer.len()).min(bytes + 1))?;
                larger[..self.end].copy_from_slice(&self.buffer[..self.end]);
                self.buffer = larger;
            }
            let (from, to) = (self.end, bytes.min(self.buffer.len() - 1));
            self.end += read_up_to(self.reader, &mut self.buffer[from..to])?;
            self.ended = self.end < to;
            if self.ended && self.buffer[..self.end].last().is_some_and(|&last| last != b'\n') {
                self.buffer[self.end] = b'\n';
                self.end += 1;
            }
            end_lines_with_lf(&mut self.buffer[from.saturating_sub(2)..self.end]);
        }
        Ok(())
    }
}

/// Old Macs end a line with CR alone, and Python on Windows can with CR CR LF. The last bytes wait
/// for those after them.
fn end_lines_with_lf(bytes: &mut [u8]) {
    let mut at = 0;
    while let Some(found) = memchr(b'\r', &bytes[at..]) {
        at += found + 1;
        if !matches!(bytes[at..], [] | [b'\n', ..] | [b'\r'] | [b'\r', b'\n', ..]) {
            bytes[at - 1] = b'\n';
        }
    }
}

pub fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

pub fn count_lines(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count()
}
