//! Tells titles, the header and rows of numbers apart. It passes over a line only if that cannot
//! be a row.

use std::collections::HashSet;

use memchr::{memchr, memchr_iter, memrchr};
use tandem_base::{Error, Result, ensure, error};

use super::cell::{self, Look};
use super::comments::doubtful_comment;
use super::dialect::{Row, Sample};
use super::records::{BLANKS, Line, Splitter, is_comment};
use super::text::count_lines;
use super::{Options, shown};

impl Sample<'_> {
    /// The first column where a row has a name though the column holds numbers.
    fn stray_name(&self, row: &Row) -> Option<usize> {
        row.looks.iter().zip(&self.is_text).position(|(&look, &text)| look == Look::Name && !text)
    }

    fn could_be_data(&self, row: &Row) -> bool {
        row.width() == self.width && self.stray_name(row).is_none()
    }

    fn is_data(&self, row: &Row) -> bool {
        row.values() > 0 && self.could_be_data(row)
    }

    fn body(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| self.is_data(row))
    }

    /// Whether a row has a cell for each column, but for a last delimiter or R's row names.
    fn spans_columns(&self, row: &Row) -> bool {
        row.width() == self.width
            || row.width() == self.width + 1 && row.ends_empty()
            || row.width() + 1 == self.width
                && (self.body().all(Row::ends_empty) || self.heads_named_rows(row))
    }

    /// Whether the rows just below start with names as R writes them: text, quoted, or 1, 2, 3.
    fn heads_named_rows(&self, header: &Row) -> bool {
        let Some(next) = self.rows.iter().find(|row| row.line > header.line) else { return false };
        let is_quoted = |row: &Row| self.line(row).starts_with(b"\"");
        let is_label = |row| is_quoted(row) && self.quoted(row) < self.width;
        let is_told = self.options.header.is_some() || !self.options.names.is_empty();
        // A comma could be the decimal mark of the first column.
        let is_numbered = self.delimiter != b','
            && (is_told || counts(self.body().map(|row| row.record.cell(0)), 1));
        self.could_be_data(next)
            && (self.is_text[0] && header.width() > 1
                || is_quoted(header) && self.body().all(is_label)
                || is_numbered && !self.is_text[0] && header.line + 1 == next.line)
    }

    /// The header, and the index of the first row of numbers.
    pub fn find_header(&self) -> Result<(Option<&Row>, usize)> {
        let (rows, options) = (&self.rows, self.options);
        let has_wanted = |row: &Row| {
            let cells: HashSet<_> = row.record.cells().collect();
            options.names.iter().all(|name| cells.contains(name.as_bytes()))
        };
        let told = |is_header: &dyn Fn(&Row) -> bool| {
            let index = rows.iter().position(|row| is_header(row) && self.spans_columns(row))?;
            let titles = rows[..index].iter().try_for_each(|row| self.check_title(row, true));
            Some(titles.map(|()| (Some(&rows[index]), index + 1)))
        };
        let comment = self.comment_above(&rows[0]).1.filter(|_| self.is_data(&rows[0]));
        // `# of rooms,2019` could be the header that was asked for.
        let is_doubtful = options.comment.is_none() && self.delimiter != BLANKS;
        match (options.header, comment) {
            (Some(false), _) => Ok((None, 0)),
            _ if !options.names.is_empty() => {
                told(&has_wanted).unwrap_or_else(|| self.guess_header())
            }
            (None, _) => self.guess_header(),
            (_, Some(row)) if row.values() == 0 => Ok((None, 0)),
            (_, Some(row)) if is_doubtful && row.looks[0] == Look::Name => {
                Err(doubtful_comment(row.line))
            }
            _ => told(&|row| self.width < 3 || !row.is_padded())
                .unwrap_or_else(|| Err(self.doubt(&rows[0]))),
        }
    }

    fn guess_header(&self) -> Result<(Option<&Row>, usize)> {
        let rows = &self.rows;
        let Some(mut first) = rows.iter().position(|row| self.is_data(row)) else {
            // With no numbers, whatever follows the first row fails as a row.
            let header = rows.first().filter(|row| row.values() == 0 && row.width() == self.width);
            return Ok((header, header.iter().len()));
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
        let (title, next) = (titles.last(), &rows[titles.len()]);
        let adjacent = title.filter(|title| title.line + 1 == next.line);
        // Two rows of names: the second may be units, or a damaged row of numbers.
        let is_rival = |title: &Row| self.spans_columns(title) && filled(title) >= filled(next);
        // Names that do not match the rows suggest that the rows are split wrongly.
        let has_names = |title| self.delimiter != BLANKS && filled(title) > 1;
        match (title, header) {
            (Some(title), Some(_)) if adjacent.is_some_and(is_rival) => Err(error!(
                Format,
                "lines {} and {} could each be the header: withSkipLines({0}) takes the second, \
                 and withSkipLines({1}) neither",
                title.line,
                next.line
            )),
            (Some(title), None)
                if has_names(title) || adjacent.is_some_and(|t| self.is_tabular(t)) =>
            {
                Err(self.doubt(title))
            }
            (_, None) if self.could_be_names(&rows[first..]) => Err(self.doubt(next)),
            _ => Ok((header, first)),
        }
    }

    fn line(&self, row: &Row) -> &[u8] {
        self.text[row.span.clone()].trim_ascii()
    }

    /// How many of a row's cells are quoted.
    fn quoted(&self, row: &Row) -> usize {
        memchr_iter(b'"', self.line(row)).count() / 2
    }

    /// Whether words between blanks are laid out as columns or are mostly numbers, unlike a title.
    fn is_tabular(&self, row: &Row) -> bool {
        let gaps = self.line(row).split(|byte| !byte.is_ascii_whitespace());
        let wide_gaps = gaps.filter(|gap| gap.len() > 1 || *gap == b"\t").count();
        row.width() > 2 && (wide_gaps + 1 == row.width() || row.values() + 1 >= row.width())
    }

    /// Whether the first row is unlike the next in the way of a header: it is 0, 1, 2 as pandas
    /// names columns, or its cells alone are quoted or are distinct words such as `True` and `NA`.
    fn could_be_names(&self, rows: &[Row]) -> bool {
        let [first, next, ..] = rows else { return false };
        let index = usize::from(first.looks[0] == Look::Empty);
        let differs = match index {
            0 => next.record.cells().all(|cell| cell.contains(&b'.')),
            _ => next.record.cell(0) == b"0",
        };
        let is_word = |cell: &&[u8]| cell::word(cell).is_some() && !self.options.is_missing(cell);
        let words = |row: &Row| row.record.cells().filter(is_word).collect::<HashSet<_>>().len();
        let unusual = |row: &Row| self.quoted(row) + words(row);
        first.width() > 1 && differs && counts(first.record.cells().skip(index), 0)
            || first.values() > 0 && unusual(first) >= first.width() && unusual(next) == 0
    }

    /// Refuses to pass over a line that could be a damaged row of numbers.
    fn check_title(&self, row: &Row, header_follows: bool) -> Result<()> {
        let apart = header_follows || !self.is_text[0] && row.width() != self.width;
        let is_title = row.values() == 0 || row.looks[0] == Look::Name && apart;
        if is_title { Ok(()) } else { Err(self.doubt(row)) }
    }

    fn doubt(&self, row: &Row) -> Error {
        let (line, cells, width) = (row.line, row.width(), self.width);
        let skip = format!("pass over it with withSkipLines({line})");
        let problem = match self.stray_name(row) {
            _ if cells != width => format!(
                " has {cells} cells, but other rows have {width}: use withDelimiter(...) or \
                 withDecimal(...) if they are split wrongly, or {skip}"
            ),
            Some(column) => format!(
                ", column {}: {} is not a number, but others in the line are: use \
                 withHeader(true) if the line is the header, or {skip}",
                column + 1,
                shown(row.record.cell(column))
            ),
            None => " could be numbers or names: use withHeader(true) or withHeader(false)".into(),
        };
        error!(Format, "line {line}{problem}")
    }

    /// Where the empty lines above a row begin. And the line above those, without its prefix, if it
    /// is a comment with a cell for each column: `numpy.savetxt` writes its header so.
    pub fn comment_above(&self, row: &Row) -> (usize, Option<Row>) {
        let (above, prefix) = (&self.text[..row.span.start], self.options.comment());
        let is_filled = |byte: &u8| !byte.is_ascii_whitespace() && *byte != self.delimiter;
        let Some(last) = above.iter().rposition(is_filled) else { return (0, None) };
        let start = memrchr(b'\n', &above[..last]).map_or(0, |end| end + 1);
        let end = memchr(b'\n', &above[last..]).map_or(above.len(), |end| last + end + 1);
        let (text, mut splitter) = (&above[start..end], Splitter::new(self.delimiter, prefix));
        let fits = is_comment(text, prefix)
            && splitter.split_line(&text.trim_ascii_start()[prefix.len()..]) == Line::Cells
            && splitter.record.width() == self.width;
        let line = row.line - count_lines(&above[start..]);
        (end, fits.then(|| Row::new(line, start..end, splitter.record, self.options)))
    }

    /// `1,5` is two columns, unless something suggests one column with a decimal comma. Likewise
    /// `1,234.5` and `12 000`.
    pub fn check_two_columns(&self, body: &[Row], names: usize, first: usize) -> Result<()> {
        let Options { delimiter, decimal, thousands, .. } = self.options;
        let (two, one) = match self.delimiter {
            _ if delimiter.or(*decimal).or(*thousands).is_some() || self.width != 2 => {
                return Ok(());
            }
            b',' => ("withDelimiter(',')", "withDecimal(',') or withThousands(',')"),
            BLANKS => ("withDelimiter(' ')", "withThousands(' ')"),
            _ => return Ok(()),
        };
        let hints = |row: &Row| {
            let cells: Vec<_> = row.record.cells().collect();
            matches!(cells[..], [_] | [b"-0", ..] | [_, [b'0', b'0'..=b'9', ..]])
        };
        let is_doubtful = names != 2
            && (first > 0 && !self.rows[first - 1].is_padded() || body.iter().any(hints))
            && body.iter().all(|row| cell::is_number_somewhere(self.line(row)));
        let Some(row) = body.iter().find(|row| is_doubtful && row.width() == 2) else {
            return Ok(());
        };
        let (line, fix) = (row.line, format!("use {two} for two, or {one} for one"));
        Err(error!(
            Format,
            "line {line}: {} could be two numbers or one: {fix}",
            shown(self.line(row))
        ))
    }

    /// Makes the names one a column, and returns the number of columns.
    pub fn align(&self, names: &mut Vec<&[u8]>, body: &[Row]) -> Result<usize> {
        let (width, options) = (self.width, self.options);
        let is_void = width > 1
            && names.get(width - 1).is_none_or(|name| name.is_empty())
            && body.iter().all(|row| row.width() != width || row.ends_empty());
        // Columns that are counted from the start are the same either way.
        let is_moot = options.indices.iter().min().is_some_and(|&least| least >= 0);
        let told = options.trailing_delimiter.filter(|_| names.len() + 1 != width);
        ensure!(
            !is_void || told.is_some() || !names.is_empty() || is_moot,
            Format,
            "line {}: the last cell is empty, as in the rows below, and no header names it: use \
             withTrailingDelimiter(true) to drop it, or withTrailingDelimiter(false) to keep it",
            body[0].line
        );
        let columns = width - usize::from(is_void && told.unwrap_or(!names.is_empty()));
        if !names.is_empty() && names.len() < columns {
            names.insert(0, b"");
        }
        names.truncate(columns);
        Ok(columns)
    }
}

/// Whether the cells count up from `first`.
fn counts<'a>(cells: impl Iterator<Item = &'a [u8]>, first: usize) -> bool {
    cells.zip(first..).all(|(cell, number)| cell == number.to_string().as_bytes())
}
