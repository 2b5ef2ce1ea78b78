//! Tells the delimiter and the decimal mark from the first rows.

use memchr::memchr;
use tandem_base::{Result, error};

use super::Options;
use super::cell::{self, Look, Marks, look};
use super::records::{BLANKS, Line, MAX_COLUMNS, Record, Splitter, is_comment};
use super::text::{Text, count_lines};

/// The sample ends at the first of these limits, once it has `FEWEST_ROWS`.
const SAMPLE_BYTES: usize = 128 << 10;
const SAMPLE_ROWS: usize = 500;
const FEWEST_ROWS: usize = 8;

/// In order of preference: the later a mark is, the more often it is also part of a cell.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

pub struct Row {
    /// Its number in the file, and where it starts in the window.
    pub line: usize,
    pub start: usize,
    pub record: Record,
    pub looks: Vec<Look>,
}

impl Row {
    pub fn width(&self) -> usize {
        self.looks.len()
    }

    pub fn count(&self, look: Look) -> usize {
        self.looks.iter().filter(|&&other| other == look).count()
    }

    /// How many cells are numbers, or could be meant as such.
    pub fn values(&self) -> usize {
        self.count(Look::Number) + self.count(Look::Value)
    }
}

/// The first rows that are neither blank nor comments, under one delimiter.
pub struct Sample {
    pub delimiter: u8,
    pub rows: Vec<Row>,
    /// Why it ends early: a quote that does not close, or too many columns.
    pub broken: Option<(Line, usize)>,
}

impl Sample {
    /// Leaves the window at the sample's start, past any `sep=` line.
    pub fn take(text: &mut Text<'_>, options: &Options) -> Result<Self> {
        text.fill(SAMPLE_BYTES)?;
        let is_row =
            |line: &&[u8]| !line.trim_ascii().is_empty() && !is_comment(line, options.comment());
        let enough =
            |lines: &[u8]| lines.split(|&b| b == b'\n').filter(is_row).nth(FEWEST_ROWS).is_some();
        while !text.is_last()
            && !enough(text.lines())
            && (!text.is_full() || text.lines().is_empty())
        {
            text.widen()?;
        }
        let declared = take_declaration(text);
        let split = |delimiter| Self::split(text, delimiter, options);
        if let Some(delimiter) = options.delimiter.or(declared) {
            return Ok(split(delimiter));
        }
        let is_free = |mark: &u8| ![options.decimal, options.thousands].contains(&Some(*mark));
        let marked = (DELIMITERS.into_iter().filter(is_free))
            .filter(|&delimiter| memchr(delimiter, text.lines()).is_some())
            .map(split)
            .filter(Self::splits)
            .reduce(|best, next| if next.digits() > best.digits() { next } else { best });
        let Some(marked) = marked else {
            // One column, unless blanks split it.
            let blanks = Some(BLANKS).filter(is_free).map(split).filter(Self::splits);
            return Ok(blanks.unwrap_or_else(|| split(b'\t')));
        };
        if !is_free(&BLANKS) || memchr(BLANKS, text.lines()).is_none() {
            return Ok(marked);
        }
        // Text has blanks too, so they win only where they leave nothing but numbers.
        let blanks = split(BLANKS);
        let body = || blanks.rows.iter().skip_while(|row| row.count(Look::Number) < row.width());
        let clean =
            body().next().is_some() && body().all(|row| row.count(Look::Number) == row.width());
        let (ours, theirs) = (blanks.digits(), marked.digits());
        Ok(if ours > theirs && (clean || theirs == 0) { blanks } else { marked })
    }

    fn split(text: &Text<'_>, delimiter: u8, options: &Options) -> Self {
        let mut splitter = Splitter::new(delimiter, options.comment());
        let mut sample = Self { delimiter, rows: Vec::new(), broken: None };
        let (lines, mut start, mut line) = (text.lines(), 0, text.line());
        while start < lines.len()
            && sample.rows.len() < SAMPLE_ROWS
            && (start < SAMPLE_BYTES || sample.rows.len() < FEWEST_ROWS)
        {
            let mut record = Record::default();
            let (kind, length) = splitter.split(&lines[start..], &mut record);
            match kind {
                Line::Cells => {
                    let looks = record.cells().map(|cell| look(cell, options)).collect();
                    sample.rows.push(Row { line, start, record, looks });
                }
                Line::Blank | Line::Comment => {}
                Line::Open | Line::TooWide => {
                    sample.broken = Some((kind, line));
                    break;
                }
            }
            line += count_lines(&lines[start..start + length]);
            start += length;
        }
        sample
    }

    /// Whether the delimiter divides the rows, and not just a title.
    fn splits(&self) -> bool {
        self.width() > 1 || matches!(self.broken, Some((Line::TooWide, _)))
    }

    /// How many digits end up in numbers. A wrong delimiter leaves some in text.
    fn digits(&self) -> usize {
        let cells = self.rows.iter().flat_map(|row| row.record.cells().zip(&row.looks));
        (cells.filter(|(_, look)| **look == Look::Number))
            .map(|(cell, _)| cell.iter().filter(|byte| byte.is_ascii_digit()).count())
            .sum()
    }

    /// The width of the rows that hold most of the values. A tie goes to the earlier rows.
    pub fn width(&self) -> usize {
        let weight = |width| {
            let rows = || self.rows.iter().filter(|row| row.width() == width);
            (rows().map(Row::values).sum::<usize>(), rows().count())
        };
        let mut widths: Vec<usize> = self.rows.iter().rev().map(Row::width).collect();
        widths.dedup();
        widths.into_iter().max_by_key(|&width| weight(width)).unwrap_or(0)
    }
}

pub fn broken_row(kind: Line, line: usize) -> tandem_base::Error {
    match kind {
        Line::TooWide => {
            error!(Format, "line {line}: the row is over the limit of {MAX_COLUMNS} columns")
        }
        _ => error!(Format, "line {line}: a quote opens and never closes"),
    }
}

/// Passes over the `sep=;` line that Excel understands.
fn take_declaration(text: &mut Text<'_>) -> Option<u8> {
    let (delimiter, length) = match text.lines() {
        [b's', b'e', b'p', b'=', mark, b'\n', ..] => (*mark, 6),
        [b's', b'e', b'p', b'=', mark, b'\r', b'\n', ..] => (*mark, 7),
        _ => return None,
    };
    (DELIMITERS.contains(&delimiter) || delimiter == BLANKS).then(|| {
        text.advance(length, 1);
        delimiter
    })
}

/// The marks that `cells` use. The first cell that only one decimal mark can explain settles it.
pub fn marks<'a>(
    mut cells: impl Iterator<Item = &'a [u8]>,
    delimiter: u8,
    options: &Options,
) -> Marks {
    let thousands = options.thousands;
    let implied = match thousands {
        Some(b'.') => Some(b','),
        Some(b',') => Some(b'.'),
        _ => None,
    };
    let mut has_commas = false;
    let decimal = options.decimal.or(implied).or_else(|| {
        cells.find_map(|cell| {
            has_commas |= cell.contains(&b',');
            let mark = cell.iter().copied().find(|byte| b".,".contains(byte))?;
            cell::is_number(cell, Marks { decimal: None, thousands }).then_some(mark)
        })
    });
    // Semicolons are the sign of a country where 1.234 can be over a thousand.
    let doubt = delimiter == b';' || has_commas;
    Marks { decimal: decimal.or((!doubt).then_some(b'.')), thousands }
}
