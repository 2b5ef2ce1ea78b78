//! What the start of a file says of its table, and which columns are read.

use std::collections::HashMap;

use tandem_base::{DType, Result, ensure, error};

use super::cell::{self, Marks};
use super::comments::doubtful_comment;
use super::dialect::{self, Row, Sample};
use super::records::{Splitter, broken_row, is_comment};
use super::text::{Text, count_lines, lines_of};
use super::{Labels, Options, shown};

const PREAMBLE_LINES: usize = 10_000;

pub struct Table<'a> {
    pub options: &'a Options,
    pub delimiter: u8,
    pub marks: Marks,
    /// The numbers that mean NaN.
    pub missing: Vec<f64>,
    pub dtype: DType,
    /// For each column of the file, its place in the result.
    pub slots: Vec<Option<usize>>,
    pub row_bytes: usize,
    /// A name for each column of the file, or none.
    pub names: Vec<Vec<u8>>,
    pub first_line: usize,
    /// Whether rows start with text, so that a row could be mistaken for a comment.
    pub has_labels: bool,
}

impl<'a> Table<'a> {
    /// Leaves the window where the rows start.
    pub fn find(text: &mut Text<'_>, options: &'a Options) -> Result<(Self, Labels)> {
        let declared = dialect::reach_rows(text, options)?;
        let sample = Sample::take(text, declared, options);
        if sample.rows.is_empty() {
            let none = error!(Format, "there are no rows: the text is blank, comments, or skipped");
            return Err(sample.broken.map_or(none, |(kind, line)| broken_row(kind, line)));
        }
        let (header, first) = sample.find_header()?;
        let body = &sample.rows[first..];
        let (gap, comment) = body.first().map_or((0, None), |row| sample.comment_above(row));
        let comment = comment
            .filter(|row| row.values() == 0 || !options.names.is_empty())
            .filter(|row| header.is_none_or(|above| above.is_title() && !row.is_title()))
            .filter(|_| options.header != Some(false));
        let is_told = options.header.is_some() || !options.names.is_empty();
        let stands_apart = |row: &Row| !is_told && row.span.end == gap && gap < body[0].span.start;
        let header =
            header.filter(|row| comment.is_none() && !(row.is_title() && stands_apart(row)));
        let mut names: Vec<_> =
            header.or(comment.as_ref()).iter().flat_map(|row| row.record.cells()).collect();
        sample.check_two_columns(body, names.len(), first)?;
        let columns = sample.align(&mut names, body)?;
        let picks = pick(&names, columns, comment.is_some(), options)?;
        let mut slots = vec![None; columns];
        for (slot, &column) in picks.iter().enumerate() {
            let is_new = slots[column].replace(slot).is_none();
            ensure!(is_new, Argument, "the column at {column} is picked twice");
        }
        let cells = body.iter().flat_map(|row| row.record.cells().zip(&slots));
        let cells = cells.filter(|(_, slot)| slot.is_some()).map(|(cell, _)| cell);
        let (marks, dtype) = (dialect::marks(cells, &sample), options.dtype.unwrap_or(DType::F64));
        let value =
            |word: &String| cell::value(word.as_bytes(), marks, &mut vec![]).or(word.parse().ok());
        let table = Self {
            options,
            delimiter: sample.delimiter,
            marks,
            missing: options.missing.iter().filter_map(value).collect(),
            dtype,
            slots,
            row_bytes: picks.len() * dtype.size(),
            names: names.iter().map(|name| name.to_vec()).collect(),
            first_line: body.first().map_or(0, |row| row.line),
            has_labels: sample.is_text[0],
        };

        // Empty rows below a header are in the table. A blank line below a comment is not.
        let takes_gap = options.keep_empty_rows == Some(true) || comment.is_some() && columns > 1;
        let top = match header {
            Some(row) => row.span.clone(),
            None if takes_gap => gap..gap,
            None => body[0].span.start..body[0].span.start,
        };
        let mut splitter = Splitter::new(table.delimiter, b"");
        let is_doubted =
            |line| is_comment(line, options.comment()) && table.doubts(line, false, &mut splitter);
        let above = header.map_or(&text.lines()[..top.start], |_| b"");
        if let Some(index) = lines_of(above).position(is_doubted) {
            return Err(doubtful_comment(text.line + index));
        }
        text.pass(top.start);
        text.advance(top.len(), count_lines(&text.lines()[..top.len()]));
        let labels = (!options.values_only).then(|| table.labels(&picks, &text.preamble));
        Ok((table, labels.transpose()?.unwrap_or_default()))
    }

    fn labels(&self, picks: &[usize], preamble: &[u8]) -> Result<Labels> {
        let fault =
            |text: &[u8]| error!(Format, "{} is not UTF-8: use withCharset(...)", shown(text));
        let decode = |text: &[u8]| String::from_utf8(text.to_vec()).map_err(|_| fault(text));
        let mut names = self.options.names.clone();
        if names.is_empty() && !self.names.is_empty() {
            names =
                picks.iter().map(|&column| decode(&self.names[column])).collect::<Result<_>>()?;
        }
        let lines = lines_of(preamble).filter(|line| line.ends_with(b"\n")).map(<[u8]>::trim_ascii);
        let lines = lines.filter(|line| line.iter().any(|&byte| byte != self.delimiter));
        let preamble = lines.take(PREAMBLE_LINES).map(decode).collect::<Result<_>>()?;
        Ok(Labels { names, preamble })
    }
}

/// The columns to read. If the names were `marked` as a comment, the first may own the prefix.
fn pick(names: &[&[u8]], columns: usize, marked: bool, options: &Options) -> Result<Vec<usize>> {
    if options.names.is_empty() && options.indices.is_empty() {
        return Ok((0..columns).collect());
    }
    let mut by_name = HashMap::new();
    for (column, &name) in names.iter().enumerate() {
        by_name.entry(name).and_modify(|twice| *twice = None).or_insert(Some(column));
    }
    let is_first = |name: &[u8]| {
        marked && name.strip_prefix(options.comment()).map(<[u8]>::trim_ascii) == Some(names[0])
    };
    let named = options.names.iter().map(|name| match by_name.get(name.as_bytes()) {
        Some(&Some(column)) => Ok(column),
        None if is_first(name.as_bytes()) => Ok(0),
        Some(None) => Err(error!(Format, "two columns are named '{name}': use withColumnsAt(...)")),
        None if names.is_empty() => {
            Err(error!(Format, "no header names a column '{name}': use withColumnsAt(...)"))
        }
        None => {
            let start = names.iter().take(20).map(|name| String::from_utf8_lossy(name));
            let (start, fix) = (Vec::from_iter(start), "withCharset(...) sets its encoding");
            Err(error!(Format, "no column is named '{name}'; the header starts {start:?}; {fix}"))
        }
    });
    let indexed = options.indices.iter().map(|&index| {
        let column = usize::try_from(if index < 0 { index + columns as i64 } else { index }).ok();
        let outside = || error!(Format, "index {index} is outside {columns} columns");
        column.filter(|&column| column < columns).ok_or_else(outside)
    });
    named.chain(indexed).collect()
}
