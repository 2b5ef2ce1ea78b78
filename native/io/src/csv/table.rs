//! What the start of a file says of its table, and which columns are read.

use std::collections::HashMap;

use tandem_base::{DType, Result, ensure, error};

use super::cell::Marks;
use super::dialect::{self, Sample, broken_row};
use super::survey::Survey;
use super::text::{Text, count_lines};
use super::{Labels, Options};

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
            Some(row) => row.record.strings(),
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
        let (delimiter, has_labels) = (sample.delimiter, survey.is_text[0]);
        let line_at = |position| text.line() + count_lines(&text.lines()[..position]);
        let (dtype, first_line) = (options.dtype.unwrap_or(DType::F64), line_at(start));
        let table = Self {
            delimiter,
            marks,
            dtype,
            slots,
            picked,
            names,
            first_line,
            has_labels,
            preamble,
        };
        let top = header.map_or(0, |row| survey.end_of(row));
        table.check_comments(&text.lines()[top..start], line_at(top), header.is_some(), options)?;
        text.advance(start, first_line - text.line());
        Ok(table)
    }

    pub fn into_labels(self) -> Labels {
        let mut names: Vec<_> = (self.slots.into_iter().zip(self.names))
            .filter_map(|(slot, name)| Some((slot?, name)))
            .collect();
        names.sort_unstable();
        Labels { names: names.into_iter().map(|(_, name)| name).collect(), preamble: self.preamble }
    }
}

/// Each column's place in the result, and how many have one.
fn pick(
    names: &[String],
    columns: usize,
    options: &Options,
) -> Result<(Vec<Option<usize>>, usize)> {
    let mut by_name = HashMap::new();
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
