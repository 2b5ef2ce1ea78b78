//! Lines that start like a comment but could be rows: with a label such as `#f00`, or with a
//! spreadsheet's error in any language, such as `#NV`.

use tandem_base::{Error, Result, error};

use super::Options;
use super::cell::{self, Look};
use super::records::{Line, Record, Splitter, is_comment};
use super::table::Table;

pub fn doubtful_comment(line: usize) -> Error {
    error!(
        Format,
        "line {line} could be a comment or a row: use withComment(\"#\") or withComment(\"\")"
    )
}

impl Table {
    /// Checks the comments in `lines`, which come before the first row and from line `first` on.
    pub fn check_comments(
        &self,
        lines: &[u8],
        first: usize,
        is_inside: bool,
        options: &Options,
    ) -> Result<()> {
        let doubted = lines.split_inclusive(|&byte| byte == b'\n').position(|line| {
            is_comment(line, options.comment()) && self.doubts(line, is_inside, options)
        });
        doubted.map_or(Ok(()), |index| Err(doubtful_comment(first + index)))
    }

    /// Whether a comment could be a row. It `is_inside` the table below a header or a row.
    pub fn doubts(&self, comment: &[u8], is_inside: bool, options: &Options) -> bool {
        options.comment.is_none()
            && !comment.starts_with(b"# ")
            && (is_inside && self.has_labels || self.fits(comment, is_inside, options))
    }

    /// Whether the cells suit the columns. A row of numbers that was commented out does not.
    fn fits(&self, line: &[u8], is_inside: bool, options: &Options) -> bool {
        let mut record = Record::default();
        if Splitter::new(self.delimiter, b"").split(line, &mut record).0 != Line::Cells {
            return false;
        }
        let first = record.cell(0);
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
