//! Reads the rows, a window of the text at a time.

use std::ops::Range;

use memchr::memchr;
use parking_lot::Mutex;
use tandem_base::Result;
use tandem_view::{Context, Scratch};

use super::Options;
use super::parser::{Parser, Stop, front};
use super::records::{BLANKS, Line};
use super::table::Table;
use super::text::Text;

const PIECE_BYTES: usize = 256 << 10;
/// Enough pieces that threads which start late still get a share.
const PIECES_PER_THREAD: usize = 8;
const MAX_WINDOW_BYTES: usize = 32 << 20;

/// The rows read so far. Their number is not known ahead, so they wait in blocks.
pub struct Rows {
    blocks: Vec<(Scratch<u8>, Vec<Range<usize>>)>,
    count: usize,
}

impl Rows {
    pub fn read(
        context: Context<'_>,
        text: &mut Text<'_>,
        table: &Table,
        options: &Options,
    ) -> Result<Self> {
        let parser = Parser::new(table, options);
        let window =
            (PIECE_BYTES * PIECES_PER_THREAD * tandem_pool::threads()).min(MAX_WINDOW_BYTES);
        let limit = options.max_rows.unwrap_or(usize::MAX);
        let mut rows = Self { blocks: Vec::new(), count: 0 };
        // Pieces start at line ends. Once one proves to be inside quotes, there is just one piece.
        let mut piece_bytes = PIECE_BYTES;
        while rows.count < limit {
            text.fill(window)?;
            if text.lines().is_empty() {
                match text.is_last() {
                    true => break,
                    false => text.widen()?,
                }
                continue;
            }
            let pieces = cut(text.lines(), piece_bytes);
            let whole = pieces.len() == 1;
            let (block, outcomes) = parser.parse_all(context, &pieces)?;
            let (mut kept, mut stop, before) = (Vec::new(), None, text.line());
            for outcome in outcomes {
                let count = outcome.rows.min(limit - rows.count);
                kept.push(outcome.position..outcome.position + count * parser.row_bytes);
                rows.count += count;
                text.advance(outcome.bytes, outcome.lines);
                stop = outcome.stop.filter(|_| rows.count < limit);
                if stop.is_some() {
                    break;
                }
            }
            if kept.iter().any(|range| !range.is_empty()) {
                rows.blocks.push((block, kept));
            }
            match stop {
                None => {}
                Some(Stop::Broken(Line::Open)) if !whole => piece_bytes = usize::MAX,
                Some(Stop::Broken(Line::Open)) if text.line() > before => {}
                Some(Stop::Broken(Line::Open)) if !text.is_last() && table.delimiter != BLANKS => {
                    text.widen()?;
                }
                Some(stop) => return Err(parser.explain(&stop, text.line(), rows.count)),
            }
        }
        Ok(rows)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Frees each block as soon as it is copied.
    pub fn move_to(&mut self, mut buffer: &mut [u8]) {
        for (block, ranges) in self.blocks.drain(..) {
            let copies: Vec<_> = (ranges.into_iter())
                .map(|range| Mutex::new((front(&mut buffer, range.len()), &block[range])))
                .collect();
            tandem_pool::run(copies.len(), |index| {
                let (to, from) = &mut *copies[index].lock();
                to.copy_from_slice(from);
            });
        }
    }
}

fn cut(mut lines: &[u8], bytes: usize) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while !lines.is_empty() {
        let end = lines.get(bytes..).and_then(|rest| memchr(b'\n', rest));
        let (piece, rest) = lines.split_at(end.map_or(lines.len(), |end| bytes + end + 1));
        pieces.push(piece);
        lines = rest;
    }
    pieces
}
