//! Reads the rows, a window of the text at a time.

use std::iter::once;
use std::ops::Range;

use memchr::memchr;
use parking_lot::Mutex;
use tandem_base::view::{Context, Scratch};
use tandem_base::{Result, error};

use super::parser::{Stop, front};
use super::records::BLANKS;
use super::table::Table;
use super::text::Text;

const PIECE_BYTES: usize = 256 << 10;
/// Enough pieces that threads which start late still get a share.
const PIECES_PER_THREAD: usize = 8;
const MAX_WINDOW_BYTES: usize = 32 << 20;

/// The number of rows is not known ahead, so they wait in parts of blocks.
pub struct Block(Scratch<u8>, Vec<Range<usize>>);

impl Block {
    /// Fills the front of `buffer`, and takes that off.
    pub fn copy_to(&self, buffer: &mut &mut [u8]) {
        let Self(bytes, parts) = self;
        let to: Vec<_> = parts.iter().map(|part| Mutex::new(front(buffer, part.len()))).collect();
        tandem_copy::pool::run(to.len(), |i| {
            to[i].lock().copy_from_slice(&bytes[parts[i].clone()])
        });
    }
}

/// The rows, and their number.
pub fn read(context: Context, text: &mut Text, table: &Table) -> Result<(Vec<Block>, usize)> {
    let window =
        (PIECE_BYTES * PIECES_PER_THREAD * tandem_copy::pool::threads()).min(MAX_WINDOW_BYTES);
    let limit = table.options.max_rows.unwrap_or(usize::MAX);
    let (mut blocks, mut rows, mut gap) = (Vec::new(), 0, None);
    // Pieces start at line ends. Once one proves to be inside quotes, there is just one piece.
    let mut piece_bytes = PIECE_BYTES;
    while rows < limit && !(text.ended && text.lines().is_empty()) {
        text.fill(window)?;
        while text.lines().is_empty() && !text.ended {
            text.widen()?;
        }
        let pieces = cut(text.lines(), piece_bytes);
        let whole = pieces.len() == 1;
        let (bytes, outcomes) = table.parse_all(context, &pieces)?;
        let (mut block, mut stop, before) = (Block(bytes, Vec::new()), None, text.line);
        for outcome in outcomes {
            gap = gap.or(outcome.gap.map(|(above, lines)| (rows + above, text.line + lines)));
            let count = outcome.rows.min(limit - rows);
            block.1.push(outcome.position..outcome.position + count * table.row_bytes);
            rows += count;
            text.advance(outcome.bytes, outcome.lines);
            stop = outcome.stop.filter(|_| rows < limit);
            if stop.is_some() {
                break;
            }
        }
        // A block has room for each line, and most lines may have been comments.
        let used = block.1.iter().map(Range::len).sum();
        if used < block.0.len() / 2 {
            let mut tight = context.scratch(used)?;
            block.copy_to(&mut &mut tight[..]);
            block = Block(tight, once(0..used).collect());
        }
        blocks.push(block);
        if let Some((_, line)) = gap.filter(|&(above, _)| above < rows) {
            let fix =
                "withKeepEmptyRows(true) to read it as NaN, or withKeepEmptyRows(false) to skip it";
            return Err(error!(Format, "line {line} is an empty row inside the table: use {fix}"));
        }
        match stop {
            None => {}
            Some(Stop::Open) if !whole => piece_bytes = usize::MAX,
            Some(Stop::Open) if text.line > before => {}
            Some(Stop::Open) if !text.ended && table.delimiter != BLANKS => text.widen()?,
            Some(stop) => return Err(table.explain(stop, text.line, rows)),
        }
    }
    Ok((blocks, rows))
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
