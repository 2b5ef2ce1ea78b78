//! Turns pieces of text into elements, a piece on each thread.

use memchr::memchr_iter;
use parking_lot::Mutex;
use tandem_base::view::{Context, Scratch};
use tandem_base::{Error, Result, Width, error};

use super::comments::doubtful_comment;
use super::records::{BLANKS, Line, Record, Splitter, broken_row, is_comment};
use super::table::Table;
use super::text::count_lines;
use super::{cell, shown};

/// Why a piece was not read to its end.
pub enum Stop {
    Open,
    TooWide,
    Ragged(usize),
    Cell(usize, Vec<u8>, Option<String>),
    DoubtfulComment,
}

#[derive(Default)]
pub struct Outcome {
    /// Where the piece's rows are in the block.
    pub position: usize,
    pub rows: usize,
    /// What was read, up to the row that stopped it.
    pub bytes: usize,
    pub lines: usize,
    /// The rows and the lines above the first empty row that no option settles.
    pub gap: Option<(usize, usize)>,
    pub stop: Option<Stop>,
}

impl Table<'_> {
    pub fn parse_all(
        &self,
        context: Context,
        pieces: &[&[u8]],
    ) -> Result<(Scratch<u8>, Vec<Outcome>)> {
        // A row has a line end, and a delimiter or line end for each column. One spare row takes
        // the start of a line that turns out to be no row.
        let room = |piece: &[u8]| count_lines(piece).min(piece.len() / self.slots.len()) + 1;
        let sizes: Vec<usize> = pieces.iter().map(|piece| room(piece) * self.row_bytes).collect();
        let mut block = context.scratch::<u8>(sizes.iter().sum())?;
        let (mut rest, mut position) = (&mut block[..], 0);
        let tasks: Vec<_> = (sizes.into_iter())
            .map(|size| {
                let outcome = Outcome { position, ..Outcome::default() };
                position += size;
                Mutex::new((front(&mut rest, size), outcome))
            })
            .collect();
        tandem_copy::pool::run(tasks.len(), |index| {
            let (out, outcome) = &mut *tasks[index].lock();
            outcome.stop = self.parse(pieces[index], out, outcome).err();
        });
        let outcomes = tasks.into_iter().map(|task| task.into_inner().1).collect();
        Ok((block, outcomes))
    }

    fn parse(&self, piece: &[u8], out: &mut [u8], done: &mut Outcome) -> Result<(), Stop> {
        let Self { delimiter, ref slots, options, .. } = *self;
        let comment = options.comment();
        // A plainly spelled number may not mean what it says.
        let trusts_plain = self.marks.decimal == Some(b'.') && self.missing.is_empty();
        let (mut splitter, mut plain) = (Splitter::new(delimiter, comment), Vec::new());
        while done.bytes < piece.len() {
            let rest = &piece[done.bytes..];
            let row = &mut out[done.rows * self.row_bytes..][..self.row_bytes];
            if trusts_plain
                && !is_comment(rest, comment)
                && let Some(length) = self.plain_row(rest, row)
            {
                (done.rows, done.lines, done.bytes) =
                    (done.rows + 1, done.lines + 1, done.bytes + length);
                continue;
            }
            let (mut kind, length) = splitter.split(rest);
            let line = &rest[..length];
            if kind == Line::Blank && options.keep_empty_rows != Some(false) {
                // A row of NaN is a blank line in one column, and otherwise it has delimiters.
                let cells = (memchr_iter(delimiter, line).count() + 1).min(slots.len() + 1);
                let is_row =
                    slots.len() == 1 || cells == slots.len() || cells > 1 && delimiter != BLANKS;
                if is_row && options.keep_empty_rows.is_some() {
                    splitter.record.set_empty(cells);
                    kind = Line::Cells;
                } else if is_row {
                    done.gap.get_or_insert((done.rows, done.lines));
                }
            }
            match kind {
                Line::Cells => {
                    self.any_row(&splitter.record, row, &mut plain)?;
                    done.rows += 1;
                }
                Line::Comment if self.doubts(line, true, &mut splitter) => {
                    return Err(Stop::DoubtfulComment);
                }
                Line::Blank | Line::Comment => {}
                Line::Open => return Err(Stop::Open),
                Line::TooWide => return Err(Stop::TooWide),
            }
            done.lines += count_lines(line);
            done.bytes += length;
        }
        Ok(())
    }

    /// Reads a line of bare numbers in one pass, and returns its length. `text` ends in LF.
    #[inline]
    fn plain_row(&self, text: &[u8], row: &mut [u8]) -> Option<usize> {
        let Self { delimiter, dtype, ref slots, .. } = *self;
        let ends_cell = |byte: u8| byte == delimiter || delimiter == BLANKS && byte == b'\t';
        let past_blanks = |mut at: usize| {
            while text[at] == b' ' || delimiter == BLANKS && text[at] == b'\t' {
                at += 1;
            }
            at
        };
        let comment = self.options.comment().first().copied().unwrap_or(b'"');
        let mut at = 0;
        for (column, slot) in slots.iter().enumerate() {
            if column > 0 {
                ends_cell(text[at]).then_some(())?;
                at += 1;
            }
            at = past_blanks(at);
            at += match *slot {
                Some(slot) => {
                    let (bits, length) = cell::parse_plain(&text[at..], dtype)?;
                    store(row, slot, dtype.width(), bits);
                    length
                }
                None => (text[at..].iter())
                    .position(|&byte| {
                        ends_cell(byte) || [b'\r', b'\n', b'"', comment].contains(&byte)
                    })
                    .filter(|&length| length > 0 || delimiter != BLANKS)?,
            };
        }
        at = past_blanks(at);
        at += usize::from(text[at] == delimiter);
        at += text[at..].iter().take_while(|&&byte| byte == b'\r').count();
        (text[at] == b'\n').then_some(at + 1)
    }

    fn any_row(&self, record: &Record, row: &mut [u8], plain: &mut Vec<u8>) -> Result<(), Stop> {
        if !record.spans(self.slots.len()) {
            return Err(Stop::Ragged(record.width()));
        }
        for (column, (cell, slot)) in record.cells().zip(&self.slots).enumerate() {
            if let Some(slot) = *slot {
                let bits = cell::parse(cell, self, plain)
                    .map_err(|flaw| Stop::Cell(column, cell.to_vec(), flaw))?;
                store(row, slot, self.dtype.width(), bits);
            }
        }
        Ok(())
    }

    pub fn explain(&self, stop: Stop, line: usize, rows: usize) -> Error {
        let header = if self.names.is_empty() { "withHeader(true) or " } else { "" };
        let around = match line == self.first_line {
            true => format!("{header}withSkipLines({line}) if the line is no row"),
            false => format!("withMaxRows({rows}) if the table ends above the line"),
        };
        match stop {
            Stop::Open => broken_row(Line::Open, line),
            Stop::TooWide => broken_row(Line::TooWide, line),
            Stop::DoubtfulComment => doubtful_comment(line),
            Stop::Ragged(width) => error!(
                Format,
                "line {line} has {width} cells, but the table has {} columns: use \
                 withDelimiter(...) if they are split wrongly, or {around}",
                self.slots.len()
            ),
            Stop::Cell(column, cell, flaw) => {
                let flaw = flaw.unwrap_or_else(|| self.no_number(&cell, &around));
                let name = self.names.get(column).filter(|name| !name.is_empty());
                let name = name.map(|name| format!(" ({})", shown(name))).unwrap_or_default();
                error!(Format, "line {line}, column {}{name}: {} {flaw}", column + 1, shown(&cell))
            }
        }
    }

    fn no_number(&self, cell: &[u8], around: &str) -> String {
        let marks = "use withDecimal(...) or withThousands(...)";
        let charset = str::from_utf8(cell).map_or("withCharset(...) if it is not UTF-8, ", |_| "");
        match (cell::is_number_somewhere(cell), self.marks.decimal) {
            (true, None) => format!("could have a decimal mark or a thousands mark: {marks}"),
            (true, _) => format!("is not a number with the marks that the table uses: {marks}"),
            (false, _) => format!(
                "is not a number: use {charset}withMissing(...) to read it as NaN, \
                 withColumns(...) or withColumnsAt(...) to leave the column out, or {around}"
            ),
        }
    }
}

#[inline]
fn store(row: &mut [u8], slot: usize, width: Width, bits: u64) {
    match width {
        Width::Eight => row.as_chunks_mut().0[slot] = bits.to_le_bytes(),
        Width::Four => row.as_chunks_mut().0[slot] = (bits as u32).to_le_bytes(),
        Width::Two => row.as_chunks_mut().0[slot] = (bits as u16).to_le_bytes(),
        Width::One => row[slot] = bits as u8,
        Width::Sixteen => unreachable!("CSV holds real numbers"),
    }
}

/// Takes the first `length` bytes off `buffer`.
pub fn front<'a>(buffer: &mut &'a mut [u8], length: usize) -> &'a mut [u8] {
    buffer.split_off_mut(..length).expect("the buffer was sized for its parts")
}
