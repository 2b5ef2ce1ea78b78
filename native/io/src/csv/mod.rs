//! Tables of numbers as text. The start of a file settles its dialect and header, and the rest is
//! parsed in parallel. Messages name the options by their Java names.

mod cell;
mod comments;
mod dialect;
mod parser;
mod records;
mod rows;
mod survey;
mod table;
mod text;
mod write;

use std::io::Read;
use std::str::FromStr;

use tandem_base::view::Context;
use tandem_base::{DType, Order, Result, ensure, error};
pub(crate) use write::write;

use self::table::Table;
use self::text::Text;
use crate::{Format, Header, Target, format};

/// `None` leaves a choice to the file's content.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub dtype: Option<DType>,
    /// Marks are ASCII punctuation. A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    pub decimal: Option<u8>,
    pub thousands: Option<u8>,
    /// `#` unless given. An empty prefix means that there are no comments.
    pub comment: Option<String>,
    pub header: Option<bool>,
    pub skip_lines: usize,
    pub max_rows: Option<usize>,
    /// The columns to read, by name or else by index. With neither, all are read.
    pub names: Vec<String>,
    pub indices: Vec<i64>,
    /// Cells that mean NaN, as an empty one does. A number stands for all its spellings.
    pub missing: Vec<String>,
    pub keep_empty_rows: Option<bool>,
    /// Whether a last column with no name and no values is no column.
    pub trailing_delimiter: Option<bool>,
    /// The caller takes no labels, so their encoding does not matter.
    pub values_only: bool,
}

fn check_dtype(dtype: DType) -> Result<DType> {
    tandem_base::ensure!(
        !dtype.is_complex(),
        DType,
        "CSV has no form for {dtype}: use npy, or two columns for each number"
    );
    Ok(dtype)
}

impl Options {
    /// Takes options by their Java names. A key of a list comes once for each element.
    pub fn parse(settings: Vec<(String, String)>) -> Result<Self> {
        fn parsed<T: FromStr>(key: &str, value: &str) -> Result<T> {
            value.parse().map_err(|_| error!(Argument, "{key} cannot be '{value}'"))
        }
        let mut options = Self::default();
        for (key, value) in settings {
            match key.as_str() {
                "dtype" => {
                    options.dtype = Some(check_dtype(DType::from_code(parsed(&key, &value)?)?)?)
                }
                "delimiter" => options.delimiter = Some(parsed(&key, &value)?),
                "decimal" => options.decimal = Some(parsed(&key, &value)?),
                "thousands" => options.thousands = Some(parsed(&key, &value)?),
                "comment" => options.comment = Some(value),
                "header" => options.header = Some(parsed(&key, &value)?),
                "skipLines" => options.skip_lines = parsed(&key, &value)?,
                "maxRows" => options.max_rows = Some(parsed(&key, &value)?),
                "columns" => options.names.push(value),
                "columnsAt" => options.indices.push(parsed(&key, &value)?),
                "missing" => options.missing.push(value),
                "keepEmptyRows" => options.keep_empty_rows = Some(parsed(&key, &value)?),
                "trailingDelimiter" => options.trailing_delimiter = Some(parsed(&key, &value)?),
                "valuesOnly" => options.values_only = parsed(&key, &value)?,
                _ => return Err(error!(Argument, "CSV has no option {key}")),
            }
        }
        Ok(options)
    }

    fn comment(&self) -> &[u8] {
        self.comment.as_deref().unwrap_or("#").as_bytes()
    }

    fn is_missing(&self, cell: &[u8]) -> bool {
        self.missing.iter().any(|word| word.as_bytes() == cell)
    }
}

/// The text around the numbers.
#[derive(Debug, Default, PartialEq)]
pub struct Labels {
    /// The names of the columns that were read, or none.
    pub names: Vec<String>,
    /// The first of the title and comment lines above the table.
    pub preamble: Vec<String>,
}

/// Reads UTF-8 text into a matrix.
pub fn read(
    context: Context<'_>,
    reader: &mut dyn Read,
    options: &Options,
    target: &mut dyn Target,
) -> Result<Labels> {
    let differ = options.decimal.is_none() || options.decimal != options.thousands;
    ensure!(differ, Argument, "the decimal and thousands marks must be distinct");
    let start = format::sample(&[], reader)?;
    let (what, format) = format::identify(&start);
    let may_be_wide = start.contains(&0) && format.is_none_or(|format| format == Format::Csv);
    let hint = if may_be_wide { "; if it is UTF-16 or UTF-32, use withCharset(...)" } else { "" };
    let is_text = format == Some(Format::Csv) && !may_be_wide;
    ensure!(is_text, Format, "not CSV: it looks like {what}{hint}");

    let mut whole = start.chain(reader);
    let mut text = Text::new(context, &mut whole)?;
    text.skip_lines(options.skip_lines)?;
    let (table, labels) = Table::find(&mut text, options)?;
    let (mut blocks, rows) = rows::read(context, &mut text, &table)?;
    drop(text);

    let header =
        Header::dense(table.dtype, &[rows, table.row_bytes / table.dtype.size()], Order::C)?;
    target.allocate(&header, &mut |mut buffer| {
        // Each block is freed as soon as it is copied.
        blocks.drain(..).for_each(|block| block.copy_to(&mut buffer));
        Ok(())
    })?;
    Ok(labels)
}

/// A cell or a line, cut to fit in a message.
fn shown(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    format!("'{start}{}'", if text.len() > LONGEST { "..." } else { "" })
}
