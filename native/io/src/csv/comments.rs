//! Lines that start like a comment but could be rows: with a label such as `#f00`, or with a
//! spreadsheet's error in any language, such as `#NV`.

use tandem_base::{Error, error};

use super::cell::{self, Look};
use super::records::{Line, Splitter};
use super::table::Table;

pub fn doubtful_comment(line: usize) -> Error {
    let fix = r##"use withComment("#") or withComment("")"##;
    error!(Format, "line {line} could be a comment or a row: {fix}")
}

impl Table<'_> {
    /// Whether a comment could be a row: its cells suit the columns, and it is not a row of numbers
    /// that was commented out. It `is_inside` the table below a header or a row.
    pub fn doubts(&self, line: &[u8], is_inside: bool, splitter: &mut Splitter<'_>) -> bool {
        let options = self.options;
        if options.comment.is_some() || line.starts_with(b"# ") {
            return false;
        } else if is_inside && self.has_labels {
            return true;
        } else if splitter.split_line(line) != Line::Cells {
            return false;
        }
        let (record, first) = (&splitter.record, splitter.record.cell(0));
        let is_value = |cell| is_error(cell) || cell::look(cell, options) != Look::Name;
        // Above a table, `#RA,DEC` and `#Version 2` are far likelier than rows.
        let mut picked =
            record.cells().zip(&self.slots).filter(|(_, slot)| slot.is_some() || !is_inside);
        let may_be_cell = is_inside || self.has_labels || is_error(first);
        options.is_missing(first)
            || may_be_cell
                && record.spans(self.slots.len())
                && !cell::is_number_somewhere(first.strip_prefix(b"#").unwrap_or(first))
                && (record.cells().any(cell::is_number_somewhere)
                    || is_error(first) && picked.all(|(cell, _)| is_value(cell)))
    }
}

/// Whether a cell is spelled as spreadsheets spell errors: `#`, then one word in capitals.
fn is_error(cell: &[u8]) -> bool {
    let Some(word) = cell.strip_prefix(b"#").map(String::from_utf8_lossy) else { return false };
    word.chars().filter(|c| c.is_uppercase()).count() > 1
        && !word.chars().any(|c| c.is_lowercase() || c.is_whitespace())
}
