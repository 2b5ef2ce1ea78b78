//! Turns pieces of text into elements, a piece on each thread.

use parking_lot::Mutex;
use tandem_base::{Error, Result, error};
use tandem_view::{Context, Scratch};

use super::cell::{self, Flaw};
use super::comments::doubtful_comment;
use super::dialect::broken_row;
use super::records::{BLANKS, Line, Record, Splitter, is_comment};
use super::table::Table;
use super::text::count_lines;
use super::{Options, shown};

/// Why a piece was not read to its end.
pub enum Stop {
    Broken(Line),
    Ragged(usize),
    Cell(usize, Vec<u8>, Flaw),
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
    pub stop: Option<Stop>,
}

pub struct Parser<'a> {
    table: &'a Table,
    options: &'a Options,
    pub row_bytes: usize,
    /// Whether a plainly spelled number means what it says.
    trusts_plain: bool,
}

impl<'a> Parser<'a> {
    pub fn new(table: &'a Table, options: &'a Options) -> Self {
        let hides_number =
            options.missing.iter().any(|word| cell::is_number_somewhere(word.as_bytes()));
        let trusts_plain =
            table.marks.decimal == Some(b'.') && table.delimiter != b'.' && !hides_number;
        Self { table, options, row_bytes: table.picked * table.dtype.size(), trusts_plain }
    }

    pub fn parse_all(
        &self,
        context: Context<'_>,
        pieces: &[&[u8]],
    ) -> Result<(Scratch<u8>, Vec<Outcome>)> {
        // A row has a line end, and a delimiter or line end for each column. One spare row takes
        // the start of a line that turns out to be no row.
        let room = |piece: &&[u8]| {
            (count_lines(piece).min(piece.len() / self.table.slots.len()) + 1) * self.row_bytes
        };
        let sizes: Vec<usize> = pieces.iter().map(room).collect();
        let mut block = context.scratch::<u8>(sizes.iter().sum())?;
        let (mut rest, mut position) = (&mut block[..], 0);
        let tasks: Vec<_> = (sizes.into_iter())
            .map(|size| {
                let outcome = Outcome { position, ..Outcome::default() };
                position += size;
                Mutex::new((front(&mut rest, size), outcome))
            })
            .collect();
        tandem_pool::run(tasks.len(), |index| {
            let (out, outcome) = &mut *tasks[index].lock();
            outcome.stop = self.parse(pieces[index], out, outcome).err();
        });
        let outcomes = tasks.into_iter().map(|task| task.into_inner().1).collect();
        Ok((block, outcomes))
    }

    fn parse(&self, piece: &[u8], out: &mut [u8], done: &mut Outcome) -> Result<(), Stop> {
        let comment = self.options.comment();
        let mut splitter = Splitter::new(self.table.delimiter, comment);
        let (mut record, mut plain) = (Record::default(), Vec::new());
        while done.bytes < piece.len() {
            let rest = &piece[done.bytes..];
            let row = &mut out[done.rows * self.row_bytes..][..self.row_bytes];
            if self.trusts_plain
                && !is_comment(rest, comment)
                && let Some(length) = self.plain_row(rest, row)
            {
                (done.rows, done.lines, done.bytes) =
                    (done.rows + 1, done.lines + 1, done.bytes + length);
                continue;
            }
            let (kind, length) = splitter.split(rest, &mut record);
            match kind {
                Line::Cells => {
                    self.any_row(&record, row, &mut plain)?;
                    done.rows += 1;
                }
                Line::Comment if self.table.doubts(&rest[..length], true, self.options) => {
                    return Err(Stop::DoubtfulComment);
                }
                Line::Blank | Line::Comment => {}
                Line::Open | Line::TooWide => return Err(Stop::Broken(kind)),
            }
            done.lines += count_lines(&rest[..length]);
            done.bytes += length;
        }
        Ok(())
    }

    /// Reads a line of bare numbers in one pass, and returns its length. `text` ends in LF.
    #[inline]
    fn plain_row(&self, text: &[u8], row: &mut [u8]) -> Option<usize> {
        let Table { delimiter, dtype, ref slots, .. } = *self.table;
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
                    store(row, slot, dtype.size(), bits);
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
        at += usize::from(text[at] == b'\r');
        (text[at] == b'\n').then_some(at + 1)
    }

    fn any_row(&self, record: &Record, row: &mut [u8], plain: &mut Vec<u8>) -> Result<(), Stop> {
        let Table { ref slots, marks, dtype, .. } = *self.table;
        if !record.spans(slots.len()) {
            return Err(Stop::Ragged(record.width()));
        }
        for (column, (cell, slot)) in record.cells().zip(slots).enumerate() {
            if let Some(slot) = *slot {
                let bits = cell::parse(cell, marks, self.options, plain)
                    .map_err(|flaw| Stop::Cell(column, cell.to_vec(), flaw))?;
                store(row, slot, dtype.size(), bits);
            }
        }
        Ok(())
    }

    pub fn explain(&self, stop: &Stop, line: usize, rows: usize) -> Error {
        let Table { ref slots, ref names, dtype, first_line, .. } = *self.table;
        let around = match line == first_line {
            true if names.is_empty() => {
                format!("withHeader(true) or withSkipLines({line}) if the line is no row")
            }
            true => format!("withSkipLines({line}) if the line is no row"),
            false => format!("withMaxRows({rows}) if the table ends above the line"),
        };
        let (column, cell, flaw) = match stop {
            Stop::Cell(column, cell, flaw) => (*column, cell, flaw),
            Stop::Broken(kind) => return broken_row(*kind, line),
            Stop::DoubtfulComment => return doubtful_comment(line),
            Stop::Ragged(width) => {
                return error!(
                    Format,
                    "line {line} has {width} cells, but the table has {} columns: use withDelimiter(...) if \
                     they are split wrongly, or {around}",
                    slots.len()
                );
            }
        };
        let problem = match flaw {
            Flaw::Ambiguous => "could have a decimal mark or a thousands mark: use withDecimal(...) or withThousands(...)".into(),
            Flaw::NotANumber if cell::is_number_somewhere(cell) => {
                "is not a number with the marks that the table uses: use withDecimal(...) or withThousands(...)".into()
            }
            Flaw::NotANumber => format!(
                "is not a number: use withMissing(...) to read it as NaN, withColumns(...) or withColumnsAt(...) to \
                 leave the column out, or {around}"
            ),
            Flaw::OutOfRange => format!("is outside the range of {dtype}: use withDType(...)"),
            Flaw::NotWhole => format!("is not exactly a whole number, as {dtype} needs: use withDType(...)"),
            Flaw::Inexact => "would be rounded: use withDType(INT64) to keep it, or withDType(FLOAT64) to round it".into(),
            Flaw::Missing => format!("is missing, and {dtype} has no NaN: use withDType(...)"),
        };
        let name = names.get(column).filter(|name| !name.is_empty());
        let name = name.map(|name| format!(" ({})", shown(name.as_bytes()))).unwrap_or_default();
        error!(Format, "line {line}, column {}{name}: {} {problem}", column + 1, shown(cell))
    }
}

#[inline]
fn store(row: &mut [u8], slot: usize, size: usize, bits: u64) {
    match size {
        8 => row.as_chunks_mut().0[slot] = bits.to_le_bytes(),
        4 => row.as_chunks_mut().0[slot] = (bits as u32).to_le_bytes(),
        2 => row.as_chunks_mut().0[slot] = (bits as u16).to_le_bytes(),
        _ => row[slot] = bits as u8,
    }
}

/// Takes the first `length` bytes off `buffer`.
pub fn front<'a>(buffer: &mut &'a mut [u8], length: usize) -> &'a mut [u8] {
    buffer.split_off_mut(..length).expect("the buffer was sized for its parts")
}
