//! Finds the header and the first row, and picks the columns.

use tandem_base::{DType, Error, Result, ensure, error};

use super::cell::{self, Look, Marks};
use super::dialect::{self, Row, Sample, broken_row};
use super::records::{BLANKS, Line, Record, Splitter, is_comment};
use super::text::{Text, count_lines};
use super::{Labels, Options, shown};

pub struct Table {
    pub delimiter: u8,
    pub marks: Marks,
    pub dtype: DType,
    /// For each column of the file, its place in the result.
    pub slots: Vec<Option<usize>>,
    pub picked: usize,
    /// A name for each column of the file, or none.
    pub names: Vec<String>,
    pub first_line: usize,
    /// Whether rows start with text, so that a row could be mistaken for a comment.
    pub has_labels: bool,
    preamble: Vec<String>,
}

impl Table {
    /// Leaves the window at the first row of numbers.
    pub fn find(text: &mut Text<'_>, options: &Options) -> Result<Self> {
        let sample = Sample::take(text, options)?;
        if sample.rows.is_empty() {
            return Err(match sample.broken {
                Some((kind, line)) => broken_row(kind, line),
                None => {
                    error!(Format, "there are no rows: the text is blank, comments, or skipped")
                }
            });
        }
        let survey = Survey::of(&sample, text.lines(), options);
        let (header, first) = survey.find_header()?;
        let body = &sample.rows[first..];
        let start = match body.first() {
            Some(row) => row.start,
            None => survey.end_of(&sample.rows[first - 1]),
        };
        let above = &text.lines()[..header.map_or(start, |row| row.start)];
        let mut names = match header {
            Some(row) => strings(&row.record),
            None => survey.names_in_comment(above),
        };
        survey.check_two_columns(body, &names, first)?;
        let columns = survey.align(&mut names, body);
        let (slots, picked) = pick(&names, columns, options)?;

        let cells = body.iter().flat_map(|row| row.record.cells().zip(&slots));
        let cells = cells.filter(|(_, slot)| slot.is_some()).map(|(cell, _)| cell);
        let marks = dialect::marks(cells, sample.delimiter, options);
        let preamble = (above.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii))
            .filter(|line| line.iter().any(|&byte| byte != sample.delimiter))
            .map(|line| String::from_utf8_lossy(line).into_owned())
            .collect();
        let has_labels = survey.is_text[0];
        text.advance(start, count_lines(&text.lines()[..start]));
        let (delimiter, first_line) = (sample.delimiter, text.line());
        let dtype = options.dtype.unwrap_or(DType::F64);
        Ok(Self { delimiter, marks, dtype, slots, picked, names, first_line, has_labels, preamble })
    }

    pub fn into_labels(self) -> Labels {
        let mut names: Vec<_> = (self.slots.into_iter().zip(self.names))
            .filter_map(|(slot, name)| Some((slot?, name)))
            .collect();
        names.sort_unstable();
        Labels { names: names.into_iter().map(|(_, name)| name).collect(), preamble: self.preamble }
    }
}

fn strings(record: &Record) -> Vec<String> {
    record.cells().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()
}

struct Survey<'a> {
    rows: &'a [Row],
    text: &'a [u8],
    options: &'a Options,
    delimiter: u8,
    width: usize,
    /// Which columns hold more text than numbers.
    is_text: Vec<bool>,
}

impl<'a> Survey<'a> {
    fn of(sample: &'a Sample, text: &'a [u8], options: &'a Options) -> Self {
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

    fn end_of(&self, row: &Row) -> usize {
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
    fn find_header(&self) -> Result<(Option<&'a Row>, usize)> {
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
            (_, None) if numbers_its_columns(&rows[first..]) => Err(self.doubt(&rows[first])),
            _ => Ok((header, first)),
        }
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
    fn names_in_comment(&self, above: &[u8]) -> Vec<String> {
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
        if fits { strings(&record) } else { Vec::new() }
    }

    /// `1,5` is two columns, unless something suggests one column with a decimal comma.
    fn check_two_columns(&self, body: &[Row], names: &[String], first: usize) -> Result<()> {
        let told = self.options.delimiter.or(self.options.decimal).is_some();
        if told || self.delimiter != b',' || self.width != 2 || names.len() == 2 {
            return Ok(());
        }
        let line = |row: &Row| {
            self.text[row.start..].split(|&b| b == b'\n').next().unwrap_or_default().trim_ascii()
        };
        let comma = Marks { decimal: Some(b','), thousands: None };
        let padded =
            |row: &Row| row.width() == 2 && matches!(row.record.cell(1), [b'0', b'0'..=b'9', ..]);
        let negative_zero = |row: &Row| row.record.cell(0) == b"-0";
        let hinted = first > 0
            || body.iter().any(|row| row.width() == 1 || padded(row) || negative_zero(row));
        match body.iter().find(|row| row.width() == 2) {
            Some(row) if hinted && body.iter().all(|row| cell::is_number(line(row), comma)) => {
                Err(error!(
                    Format,
                    "line {}: {} could be two numbers, or one with a decimal comma: use \
                 withDelimiter(',') or withDecimal(',')",
                    row.line,
                    shown(line(row))
                ))
            }
            _ => Ok(()),
        }
    }

    /// Makes the names one a column, and returns the number of columns.
    fn align(&self, names: &mut Vec<String>, body: &[Row]) -> usize {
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

/// Each column's place in the result, and how many have one.
fn pick(
    names: &[String],
    columns: usize,
    options: &Options,
) -> Result<(Vec<Option<usize>>, usize)> {
    let mut by_name = std::collections::HashMap::new();
    for (column, name) in names.iter().enumerate() {
        by_name.entry(name).and_modify(|twice| *twice = None).or_insert(Some(column));
    }
    let named = options.names.iter().map(|name| match by_name.get(name) {
        Some(&Some(column)) => Ok(column),
        Some(None) => Err(error!(Format, "two columns are named '{name}': use withColumnsAt(...)")),
        None if names.is_empty() => Err(error!(Format, "no header names a column '{name}': use withColumnsAt(...)")),
        None => Err(error!(
            Format,
            "no column is named '{name}'; the header starts {:?}, and withCharset(...) sets its encoding",
            &names[..names.len().min(20)]
        )),
    });
    let indexed = options.indices.iter().map(|&index| {
        let column = if index < 0 { index + columns as i64 } else { index };
        ensure!(
            (0..columns as i64).contains(&column),
            Format,
            "index {index} is outside {columns} columns"
        );
        Ok(column as usize)
    });
    let picks: Vec<usize> = named.chain(indexed).collect::<Result<_>>()?;
    if picks.is_empty() {
        return Ok(((0..columns).map(Some).collect(), columns));
    }
    let mut slots = vec![None; columns];
    for (slot, &column) in picks.iter().enumerate() {
        ensure!(
            slots[column].replace(slot).is_none(),
            Argument,
            "the column at {column} is picked twice"
        );
    }
    Ok((slots, picks.len()))
}
