//! Tells titles, the header and rows of numbers apart. It passes over a line only if that cannot
//! be a row.

use tandem_base::{Error, Result, error};

use super::cell::{self, Look};
use super::dialect::{Row, Sample};
use super::records::{BLANKS, Line, Record, Splitter, is_comment};
use super::{Options, shown};

pub struct Survey<'a> {
    rows: &'a [Row],
    text: &'a [u8],
    options: &'a Options,
    delimiter: u8,
    width: usize,
    /// Which columns hold more text than numbers.
    pub is_text: Vec<bool>,
}

impl<'a> Survey<'a> {
    pub fn of(sample: &'a Sample, text: &'a [u8], options: &'a Options) -> Self {
        let (rows, width) = (&sample.rows[..], sample.width());
        let mut lead = vec![0isize; width];
        for row in rows.iter().filter(|row| row.width() == width && row.values() > 0) {
            for (lead, look) in lead.iter_mut().zip(&row.looks) {
                *lead += isize::from(*look == Look::Name)
                    - isize::from(matches!(look, Look::Number | Look::Value));
            }
        }
        let is_text = lead.into_iter().map(|lead| lead > 0).collect();
        Self { rows, text, options, delimiter: sample.delimiter, width, is_text }
    }

    pub fn end_of(&self, row: &Row) -> usize {
        let mut splitter = Splitter::new(self.delimiter, self.options.comment());
        row.start + splitter.split(&self.text[row.start..], &mut Record::default()).1
    }

    /// The first column where a row has a name though the column holds numbers.
    fn stray_name(&self, row: &Row) -> Option<usize> {
        row.looks.iter().zip(&self.is_text).position(|(&look, &text)| look == Look::Name && !text)
    }

    fn could_be_data(&self, row: &Row) -> bool {
        row.width() == self.width && self.stray_name(row).is_none()
    }

    /// Whether a row has a cell for each column, but for a last delimiter or R's row names.
    fn spans_columns(&self, row: &Row) -> bool {
        let mut body = self.rows.iter().filter(|row| row.values() > 0 && self.could_be_data(row));
        let last_is_empty = |row: &Row| row.looks.last() == Some(&Look::Empty);
        row.width() == self.width
            || row.width() == self.width + 1 && last_is_empty(row)
            || row.width() + 1 == self.width
                && (self.is_text[0] && row.width() > 1 || body.all(last_is_empty))
    }

    /// The header, and the index of the first row of numbers.
    pub fn find_header(&self) -> Result<(Option<&'a Row>, usize)> {
        let (rows, wanted) = (self.rows, &self.options.names);
        let has_wanted =
            |row: &Row| wanted.iter().all(|name| row.record.cells().any(|c| c == name.as_bytes()));
        let told = |is_header: &dyn Fn(&Row) -> bool| {
            let index = rows.iter().position(|row| self.spans_columns(row) && is_header(row))?;
            let titles = rows[..index].iter().try_for_each(|row| self.check_title(row, true));
            Some(titles.map(|()| (Some(&rows[index]), index + 1)))
        };
        match self.options.header {
            Some(false) => return Ok((None, 0)),
            _ if !wanted.is_empty() => {
                if let Some(found) = told(&has_wanted) {
                    return found;
                }
            }
            Some(true)
                if rows[0].count(Look::Name) == 0
                    && !self.names_in_comment(&self.text[..rows[0].start]).is_empty() =>
            {
                return Ok((None, 0));
            }
            Some(true) => {
                let is_padded_title =
                    |row: &Row| self.width > 2 && row.count(Look::Empty) + 1 == row.width();
                return told(&|row| !is_padded_title(row))
                    .unwrap_or_else(|| Err(self.doubt(&rows[0])));
            }
            None => {}
        }
        self.guess_header()
    }

    fn guess_header(&self) -> Result<(Option<&'a Row>, usize)> {
        let rows = self.rows;
        let Some(mut first) =
            rows.iter().position(|row| row.values() > 0 && self.could_be_data(row))
        else {
            // With no numbers, whatever follows the first row fails as a row.
            return match rows[0].values() {
                0 if rows[0].width() == self.width => Ok((Some(&rows[0]), 1)),
                _ => Ok((None, 0)),
            };
        };
        while first > 0 && self.could_be_data(&rows[first - 1]) {
            first -= 1;
        }
        // Below a header, a row with some numbers is a row, and fails as one if it is damaged.
        let is_damaged = |row: &Row| row.width() == self.width && row.values() > 0;
        if let Some(above) = rows[..first].iter().rposition(|row| !is_damaged(row))
            && rows[above].count(Look::Name) == self.width
        {
            first = above + 1;
        }
        let header =
            rows[..first].last().filter(|row| row.values() == 0 && self.spans_columns(row));
        let titles = &rows[..first - usize::from(header.is_some())];
        titles.iter().try_for_each(|row| self.check_title(row, header.is_some()))?;
        let filled = |row: &Row| row.width() - row.count(Look::Empty);
        match (titles.last(), header) {
            // Two rows of names: the second may be units, or a damaged row of numbers.
            (Some(title), Some(header))
                if title.line + 1 == header.line
                    && self.spans_columns(title)
                    && filled(title) >= filled(header) =>
            {
                Err(error!(
                    Format,
                    "lines {} and {} could each be the header: withSkipLines({0}) takes the second, \
                     and withSkipLines({1}) neither",
                    title.line,
                    header.line
                ))
            }
            // Names that do not match the rows suggest that the rows are split wrongly.
            (Some(title), None) if self.delimiter != BLANKS && filled(title) > 1 => {
                Err(self.doubt(title))
            }
            (Some(title), None) if title.line + 1 == rows[first].line && self.is_tabular(title) => {
                Err(self.doubt(title))
            }
            (_, None)
                if numbers_its_columns(&rows[first..]) || self.alone_is_quoted(&rows[first..]) =>
            {
                Err(self.doubt(&rows[first]))
            }
            _ => Ok((header, first)),
        }
    }

    fn line(&self, row: &Row) -> &[u8] {
        self.text[row.start..].split(|&b| b == b'\n').next().unwrap_or_default().trim_ascii()
    }

    /// Whether words between blanks are laid out as columns, or are mostly numbers, unlike a title's.
    fn is_tabular(&self, row: &Row) -> bool {
        let gaps = self.line(row).split(|byte| !byte.is_ascii_whitespace());
        let wide_gaps = gaps.filter(|gap| gap.len() > 1 || *gap == b"\t").count();
        row.width() > 2 && (wide_gaps + 1 == row.width() || row.values() + 1 >= row.width())
    }

    /// Whether the first row's cells are all quoted and the next row's are not, as names would be.
    fn alone_is_quoted(&self, rows: &[Row]) -> bool {
        let [first, next, ..] = rows else { return false };
        let quotes = |row| self.line(row).iter().filter(|&&byte| byte == b'"').count();
        first.values() > 0 && quotes(first) == 2 * first.width() && quotes(next) == 0
    }

    /// Refuses to pass over a line that could be a damaged row of numbers.
    fn check_title(&self, row: &Row, header_follows: bool) -> Result<()> {
        let apart = header_follows || !self.is_text[0] && row.width() != self.width;
        let is_title = row.values() == 0 || row.looks[0] == Look::Name && apart;
        if is_title { Ok(()) } else { Err(self.doubt(row)) }
    }

    fn doubt(&self, row: &Row) -> Error {
        let (line, width) = (row.line, self.width);
        let skip = format!("pass over it with withSkipLines({line})");
        match self.stray_name(row) {
            _ if row.width() != width => error!(
                Format,
                "line {line} has {} cells, but other rows have {width}: use withDelimiter(...) or \
                 withDecimal(...) if they are split wrongly, or {skip}",
                row.width()
            ),
            Some(column) => error!(
                Format,
                "line {line}, column {}: {} is not a number, but others in the line are: use \
                 withHeader(true) if the line is the header, or {skip}",
                column + 1,
                shown(row.record.cell(column))
            ),
            None => error!(
                Format,
                "line {line} could be numbers or the names of columns: use withHeader(true) or withHeader(false)"
            ),
        }
    }

    /// The names in a comment just above the rows, where `numpy.savetxt` puts them.
    pub fn names_in_comment(&self, above: &[u8]) -> Vec<String> {
        let prefix = self.options.comment();
        let last = above.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        if !is_comment(last, prefix) || self.options.header == Some(false) {
            return Vec::new();
        }
        let line = [&last.trim_ascii_start()[prefix.len()..], b"\n"].concat();
        let mut record = Record::default();
        let (kind, _) = Splitter::new(self.delimiter, b"").split(&line, &mut record);
        let is_name = |cell| matches!(cell::look(cell, self.options), Look::Name | Look::Empty);
        let fits =
            kind == Line::Cells && record.width() == self.width && record.cells().all(is_name);
        if fits { record.strings() } else { Vec::new() }
    }

    /// `1,5` is two columns, unless something suggests one column with a decimal comma. Likewise
    /// `1,234.5` and `12 000`.
    pub fn check_two_columns(&self, body: &[Row], names: &[String], first: usize) -> Result<()> {
        let told =
            self.options.delimiter.or(self.options.decimal).or(self.options.thousands).is_some();
        if told || ![b',', BLANKS].contains(&self.delimiter) || self.width != 2 || names.len() == 2
        {
            return Ok(());
        }
        let padded =
            |row: &Row| row.width() == 2 && matches!(row.record.cell(1), [b'0', b'0'..=b'9', ..]);
        let negative_zero = |row: &Row| row.record.cell(0) == b"-0";
        let hinted = first > 0
            || body.iter().any(|row| row.width() == 1 || padded(row) || negative_zero(row));
        match body.iter().find(|row| row.width() == 2) {
            Some(row)
                if hinted && body.iter().all(|row| cell::is_number_somewhere(self.line(row))) =>
            {
                let (two, one) = match self.delimiter {
                    BLANKS => ("withDelimiter(' ')", "withThousands(' ')"),
                    _ => ("withDelimiter(',')", "withDecimal(',') or withThousands(',')"),
                };
                Err(error!(
                    Format,
                    "line {}: {} could be two numbers or one: use {two} for two, or {one} for one",
                    row.line,
                    shown(self.line(row))
                ))
            }
            _ => Ok(()),
        }
    }

    /// Makes the names one a column, and returns the number of columns.
    pub fn align(&self, names: &mut Vec<String>, body: &[Row]) -> usize {
        let width = self.width;
        let ends_empty = |row: &Row| row.width() != width || row.looks[width - 1] == Look::Empty;
        let unnamed = names.get(width - 1).is_none_or(String::is_empty);
        let columns = width - usize::from(width > 1 && unnamed && body.iter().all(ends_empty));
        if !names.is_empty() && names.len() < columns {
            names.insert(0, String::new());
        }
        names.truncate(columns);
        columns
    }
}

/// Whether the first row is 0, 1, 2 as pandas names columns, and unlike the next.
fn numbers_its_columns(rows: &[Row]) -> bool {
    let [first, next, ..] = rows else { return false };
    let index = usize::from(first.looks[0] == Look::Empty);
    let counts = (first.record.cells().skip(index).enumerate())
        .all(|(i, cell)| cell == i.to_string().as_bytes());
    let differs = match index {
        0 => first.width() > 1 && next.record.cells().all(|cell| cell.contains(&b'.')),
        _ => first.width() > 1 && next.record.cell(0) == b"0",
    };
    counts && differs
}
