//! Tells the delimiter and the decimal mark from the first rows.

use std::mem::take;
use std::ops::Range;

use memchr::{memchr, memrchr};
use tandem_base::Result;

use super::Options;
use super::cell::{self, Look, Marks, look};
use super::records::{BLANKS, Line, Record, Splitter, is_comment};
use super::text::{Text, count_lines, lines_of};

/// The sample ends at the first of these limits, once it has `FEWEST_ROWS`.
const SAMPLE_BYTES: usize = 128 << 10;
const SAMPLE_ROWS: usize = 500;
const FEWEST_ROWS: usize = 8;

/// In order of preference: the later a mark is, the more often it is also part of a cell.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

pub struct Row {
    /// Its number in the file, and its place in the window.
    pub line: usize,
    pub span: Range<usize>,
    pub record: Record,
    pub looks: Vec<Look>,
}

impl Row {
    pub fn new(line: usize, span: Range<usize>, record: Record, options: &Options) -> Self {
        let looks = record.cells().map(|cell| look(cell, options)).collect();
        Self { line, span, record, looks }
    }

    pub fn width(&self) -> usize {
        self.looks.len()
    }

    pub fn count(&self, look: Look) -> usize {
        self.looks.iter().filter(|&&other| other == look).count()
    }

    pub fn ends_empty(&self) -> bool {
        self.looks.last() == Some(&Look::Empty)
    }

    /// Whether it is one cell and delimiters, as a spreadsheet saves a title.
    pub fn is_padded(&self) -> bool {
        self.width() > 1 && self.count(Look::Empty) + 1 == self.width()
    }

    pub fn is_title(&self) -> bool {
        self.is_padded() && self.ends_empty()
    }

    /// How many cells are numbers, or could be meant as such.
    pub fn values(&self) -> usize {
        self.count(Look::Number) + self.count(Look::Value)
    }
}

/// The first rows that are neither blank nor comments, under one delimiter.
pub struct Sample<'a> {
    pub text: &'a [u8],
    pub options: &'a Options,
    pub delimiter: u8,
    pub rows: Vec<Row>,
    /// Why it ends early: a quote that does not close, or too many columns.
    pub broken: Option<(Line, usize)>,
    /// That of the rows that hold most of the values. A tie goes to the earlier rows.
    pub width: usize,
    /// Which columns hold more text than numbers.
    pub is_text: Vec<bool>,
}

/// Brings the first rows into the window, past all but the end of a long run of comments. Returns
/// the delimiter of the `sep=;` line that Excel understands.
pub fn reach_rows(text: &mut Text, options: &Options) -> Result<Option<u8>> {
    text.fill(SAMPLE_BYTES)?;
    let first = lines_of(text.lines()).next().unwrap_or_default();
    let declared = match first.strip_prefix(b"sep=") {
        Some(&[mark, b'\n'] | &[mark, b'\r', b'\n']) => {
            Some(mark).filter(|mark| b"\t;|, ".contains(mark))
        }
        _ => None,
    };
    text.advance(declared.map_or(0, |_| first.len()), declared.iter().len());
    let skips_empty = options.keep_empty_rows != Some(true);
    let is_row = |line: &&[u8]| {
        !(is_comment(line, options.comment()) || skips_empty && line.iter().all(is_filler))
    };
    while !text.ended
        && lines_of(text.lines()).filter(is_row).nth(FEWEST_ROWS).is_none()
        && (!text.is_full() || text.lines().is_empty())
    {
        let above: usize = lines_of(text.lines()).take_while(|l| !is_row(l)).map(<[u8]>::len).sum();
        let far = memrchr(b'\n', &text.lines()[..above.saturating_sub(SAMPLE_BYTES)]);
        text.pass(far.map_or(0, |end| end + 1));
        text.widen()?;
    }
    Ok(declared)
}

fn is_filler(byte: &u8) -> bool {
    DELIMITERS.contains(byte) || b" \r\n".contains(byte)
}

impl<'a> Sample<'a> {
    pub fn take(text: &'a Text, declared: Option<u8>, options: &'a Options) -> Self {
        let split = |delimiter| Self::split(text, delimiter, options);
        if let Some(delimiter) = options.delimiter.or(declared) {
            return split(delimiter);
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
            return blanks.unwrap_or_else(|| split(b'\t'));
        };
        if !is_free(&BLANKS) || memchr(BLANKS, text.lines()).is_none() {
            return marked;
        }
        // Text has blanks too, so they win only where they leave nothing but numbers.
        let blanks = split(BLANKS);
        let is_clean = |row: &Row| row.count(Look::Number) == row.width();
        let clean = blanks
            .rows
            .iter()
            .position(is_clean)
            .is_some_and(|i| blanks.rows[i..].iter().all(is_clean));
        let (ours, theirs) = (blanks.digits(), marked.digits());
        if ours > theirs && (clean || theirs == 0) { blanks } else { marked }
    }

    fn split(text: &'a Text, delimiter: u8, options: &'a Options) -> Self {
        let mut splitter = Splitter::new(delimiter, options.comment());
        let (mut line, text, mut start) = (text.line, text.lines(), 0);
        let (mut rows, mut broken) = (Vec::new(), None);
        while start < text.len()
            && rows.len() < SAMPLE_ROWS
            && (start < SAMPLE_BYTES || rows.len() < FEWEST_ROWS)
            && broken.is_none()
        {
            let (kind, length) = splitter.split(&text[start..]);
            let span = start..start + length;
            match kind {
                Line::Cells => rows.push(Row::new(line, span, take(&mut splitter.record), options)),
                Line::Blank | Line::Comment => {}
                Line::Open | Line::TooWide => broken = Some((kind, line)),
            }
            (line, start) = (line + count_lines(&text[start..][..length]), start + length);
        }
        name_truth_words(&mut rows);
        let of = |width| rows.iter().filter(move |row| row.width() == width);
        let weight =
            |&width: &usize| (of(width).map(Row::values).sum::<usize>(), of(width).count());
        let mut widths: Vec<usize> = rows.iter().rev().map(Row::width).collect();
        widths.dedup();
        let width = widths.into_iter().max_by_key(weight).unwrap_or(0);
        let data: Vec<_> = of(width).filter(|row| row.values() > 0).collect();
        let count =
            |column: usize, look| data.iter().filter(|row| row.looks[column] == look).count();
        let is_text = |c| count(c, Look::Name) > count(c, Look::Number) + count(c, Look::Value);
        let is_text = (0..width).map(is_text).collect();
        Self { text, options, delimiter, rows, broken, width, is_text }
    }

    /// Whether the delimiter divides the rows, and not just a title.
    fn splits(&self) -> bool {
        self.width > 1 || matches!(self.broken, Some((Line::TooWide, _)))
    }

    /// How many digits end up in numbers. A wrong delimiter leaves some in text.
    fn digits(&self) -> usize {
        let cells = self.rows.iter().flat_map(|row| row.record.cells().zip(&row.looks));
        (cells.filter(|(_, look)| **look == Look::Number))
            .map(|(cell, _)| cell.iter().filter(|byte| byte.is_ascii_digit()).count())
            .sum()
    }
}

/// In `true,predicted` above numbers, `true` is a name. A row of truth values is like those below.
fn name_truth_words(rows: &mut [Row]) {
    let first = rows.iter().position(|row| row.values() > 0).unwrap_or(rows.len());
    let (above, [row, below @ ..]) = rows.split_at_mut(first) else { return };
    let is_truth = |cell: &[u8]| cell != b"NA" && cell::word(cell).is_some();
    let is_unlike = |(column, cell): (usize, &[u8])| {
        let numbers = below.iter().filter(|row| row.looks.get(column) == Some(&Look::Number));
        let mut cells = numbers.map(|row| row.record.cell(column)).filter(|&cell| cell != b"NA");
        !cell.is_empty()
            && cells.clone().next().is_some()
            && !(is_truth(cell) && cells.any(is_truth))
    };
    if above.last().is_none_or(|header| header.width() < row.width() || header.is_title())
        && row.record.cells().filter(|cell| is_truth(cell)).count() == row.values()
        && row.record.cells().enumerate().any(is_unlike)
    {
        row.looks.iter_mut().filter(|it| **it == Look::Number).for_each(|it| *it = Look::Name);
    }
}

/// The marks that `cells` use. The first cell that only one decimal mark can explain settles it.
pub fn marks<'a>(mut cells: impl Iterator<Item = &'a [u8]>, sample: &Sample) -> Marks {
    let Sample { options, delimiter, .. } = *sample;
    let thousands = options.thousands;
    let implied = thousands.and_then(|mark| memchr(mark, b".,")).map(|index| b",."[index]);
    let mut has_commas = false;
    let decimal = options.decimal.or(implied).or_else(|| {
        cells.find_map(|cell| {
            has_commas |= cell.contains(&b',');
            let mark = cell.iter().copied().find(|byte| b".,".contains(byte))?;
            cell::value(cell, Marks { decimal: None, thousands }, &mut Vec::new()).map(|_| mark)
        })
    });
    // Semicolons are the sign of a country where 1.234 can be over a thousand.
    let doubt = delimiter == b';' || has_commas;
    Marks { decimal: decimal.or((!doubt).then_some(b'.')), thousands }
}
