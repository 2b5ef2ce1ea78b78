//! Splits lines into cells.

use std::ops::Range;

use csv_core::ReadRecordResult::{self, OutputEndsFull, OutputFull};
use csv_core::{Reader, ReaderBuilder, Terminator};
use memchr::{memchr, memmem};
use tandem_base::{Error, error};

use super::text::BYTE_ORDER_MARK;

/// The delimiter that stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';
const MAX_COLUMNS: usize = 1 << 22;

/// What a spreadsheet writes for a failed formula. It is a cell, though it starts like a comment.
const SPREADSHEET_ERRORS: [&[u8]; 8] =
    [b"#N/A", b"#DIV/0!", b"#VALUE!", b"#REF!", b"#NAME?", b"#NUM!", b"#NULL!", b"#SPILL!"];

pub fn is_spreadsheet_error(text: &[u8]) -> bool {
    SPREADSHEET_ERRORS.iter().any(|error| text.starts_with(error))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Cells,
    /// Nothing, or nothing but delimiters.
    Blank,
    Comment,
    /// A quote that the text does not close.
    Open,
    TooWide,
}

pub fn broken_row(kind: Line, line: usize) -> Error {
    match kind {
        Line::Open => error!(Format, "line {line}: a quote opens and never closes"),
        _ => error!(Format, "line {line}: the row is over the limit of {MAX_COLUMNS} columns"),
    }
}

/// Cells without their quotes and surrounding blanks.
#[derive(Clone, Default)]
pub struct Record {
    bytes: Vec<u8>,
    cells: Vec<Range<usize>>,
}

impl Record {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Whether it has a cell for each column, and at most a trailing delimiter besides.
    pub fn spans(&self, columns: usize) -> bool {
        self.width() == columns || self.width() == columns + 1 && self.cell(columns).is_empty()
    }

    pub fn cell(&self, column: usize) -> &[u8] {
        &self.bytes[self.cells[column].clone()]
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.width()).map(|column| self.cell(column))
    }

    pub fn set_empty(&mut self, width: usize) {
        self.cells.clear();
        self.cells.resize(width, 0..0);
    }
}

pub struct Splitter<'a> {
    /// The cells of the last line that had any.
    pub record: Record,
    reader: Reader,
    delimiter: u8,
    comment: &'a [u8],
    /// A line that had to be changed before it was split.
    edited: Vec<u8>,
    ends: Vec<usize>,
}

impl<'a> Splitter<'a> {
    /// It takes microseconds, so one serves many lines.
    pub fn new(delimiter: u8, comment: &'a [u8]) -> Self {
        let reader =
            ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\n')).build();
        let (record, edited) = Default::default();
        Self { record, reader, delimiter, comment, edited, ends: vec![0; 16] }
    }

    /// Splits the record at the start of `text`, and returns its kind and its length in bytes.
    pub fn split(&mut self, text: &[u8]) -> (Line, usize) {
        // Files that were joined have marks further down. The reader would drop only its first.
        let mut rest = text;
        while let Some(unmarked) = rest.strip_prefix(BYTE_ORDER_MARK) {
            rest = unmarked;
        }
        let line = &rest[..memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)];
        let (kind, length) = match line {
            _ if line.trim_ascii().is_empty() => (Line::Blank, line.len()),
            _ if is_comment(line, self.comment) => (Line::Comment, line.len()),
            _ => match without_comment(line, self.comment) {
                whole if whole.len() == line.len() && self.delimiter != BLANKS => {
                    self.parse(rest, true)
                }
                content => (self.split_line(content), line.len()),
            },
        };
        (kind, text.len() - rest.len() + length)
    }

    /// Splits one line, even a comment.
    pub fn split_line(&mut self, line: &[u8]) -> Line {
        let mut edited = std::mem::take(&mut self.edited);
        edited.clear();
        let blanks = self.delimiter == BLANKS;
        let line = if blanks { line.trim_ascii() } else { line };
        edited.extend(line.iter().map(|&b| if blanks && b == b'\t' { BLANKS } else { b }));
        // Once runs of blanks are single, the only empty cell is `""`.
        let has_quotes = blanks && memchr(b'"', line).is_some();
        if has_quotes {
            let mut is_quoted = line[0] == b'"';
            edited.dedup_by(|next, last| {
                is_quoted ^= *next == b'"';
                *next == BLANKS && *last == BLANKS && !is_quoted
            });
        }
        edited.push(b'\n');
        let (kind, _) = self.parse(&edited, !blanks || has_quotes);
        self.edited = edited;
        kind
    }

    fn parse(&mut self, text: &[u8], keeps_empty: bool) -> (Line, usize) {
        let (record, mut taken, mut written, mut count) = (&mut self.record, 0, 0, 0);
        loop {
            let (bytes, ends) = (&mut record.bytes[written..], &mut self.ends[count..]);
            let (result, input, output, ends) =
                self.reader.read_record(&text[taken..], bytes, ends);
            (taken, written, count) = (taken + input, written + output, count + ends);
            match result {
                ReadRecordResult::Record => break,
                OutputFull if taken < text.len() => record.bytes.resize(2 * written + 64, 0),
                OutputEndsFull if taken < text.len() && count <= MAX_COLUMNS => {
                    self.ends.resize(2 * count, 0)
                }
                _ => {
                    self.reader.reset();
                    return (if count > MAX_COLUMNS { Line::TooWide } else { Line::Open }, taken);
                }
            }
        }
        record.cells.clear();
        let mut start = 0;
        for &end in &self.ends[..count] {
            let cell = trimmed(&record.bytes, start..end);
            if !cell.is_empty() || keeps_empty {
                record.cells.push(cell);
            }
            start = end;
        }
        // A lone `""` is how one column of NaN is saved.
        let lone = count == 1 && text.starts_with(b"\"");
        let kind = match record.cells.iter().all(Range::is_empty) {
            _ if record.width() > MAX_COLUMNS => Line::TooWide,
            true if !lone || record.cells.is_empty() => Line::Blank,
            _ => Line::Cells,
        };
        (kind, taken)
    }
}

/// Drops blanks, no-break spaces, and the quotes that a blank before them kept in the cell.
fn trimmed(bytes: &[u8], mut cell: Range<usize>) -> Range<usize> {
    loop {
        let (front, back) = match &bytes[cell.clone()] {
            [first, ..] if first.is_ascii_whitespace() => (1, 0),
            [.., last] if last.is_ascii_whitespace() => (0, 1),
            [0xc2, 0xa0, ..] => (2, 0),
            [.., 0xc2, 0xa0] => (0, 2),
            [b'"', inner @ .., b'"'] if !inner.contains(&b'"') => (1, 1),
            _ => return cell,
        };
        cell = cell.start + front..cell.end - back;
    }
}

#[inline]
pub fn is_comment(text: &[u8], prefix: &[u8]) -> bool {
    let text = &text[text.iter().take_while(|&&byte| byte == b' ').count()..];
    !prefix.is_empty() && text.starts_with(prefix) && !is_spreadsheet_error(text)
}

/// Cuts a comment that follows numbers and a blank. After text it could be part of a cell.
fn without_comment<'a>(line: &'a [u8], prefix: &[u8]) -> &'a [u8] {
    let Some(at) = memmem::find(line, prefix).filter(|_| !prefix.is_empty()) else { return line };
    let before = line[..at].trim_ascii_end();
    let numeric = |byte: &u8| byte.is_ascii_digit() || b".,;|+-eE \t".contains(byte);
    let follows_number =
        line[..at].ends_with(b" ") && before.last().is_some_and(u8::is_ascii_digit);
    if follows_number && before.iter().all(numeric) && !is_spreadsheet_error(&line[at..]) {
        before
    } else {
        line
    }
}
