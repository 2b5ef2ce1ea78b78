//! Reads one cell as a number.

use memchr::memchr;
use tandem_base::rounding::{nearest_bf16, nearest_f16};
use tandem_base::{DType, Kind};

use super::Options;
use super::records::is_spreadsheet_error;
use super::table::Table;

/// From here on, not every whole number is a float64.
const EXACT_LIMIT: f64 = (1u64 << 53) as f64;

const ROUNDED: &str =
    "would be rounded: use withDType(INT64) to keep it, or withDType(FLOAT64) to round it";

const WORDS_FOR_VALUES: [&str; 8] = ["na", "n/a", "null", "none", "-", "--", "?", "."];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marks {
    /// `None` takes either mark, where the cell leaves no doubt.
    pub decimal: Option<u8>,
    pub thousands: Option<u8>,
}

/// What a cell looks like, before anything is known of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Empty,
    Number,
    /// More like a value than a name: `12 kg`, `$5`, `2024-01-31`, `n/a`.
    Value,
    Name,
}

pub fn look(cell: &[u8], options: &Options) -> Look {
    if cell.is_empty() {
        return Look::Empty;
    }
    if word(cell).is_some() || options.is_missing(cell) || is_number_somewhere(cell) {
        return Look::Number;
    }
    let text = String::from_utf8_lossy(cell);
    let first = text.chars().find(|&c| c.is_alphanumeric() || c == char::REPLACEMENT_CHARACTER);
    let is_word = WORDS_FOR_VALUES.iter().any(|word| text.eq_ignore_ascii_case(word));
    if first.is_some_and(char::is_numeric) || is_word || is_spreadsheet_error(cell) {
        Look::Value
    } else {
        Look::Name
    }
}

/// Whether some country's marks make the cell a number.
pub fn is_number_somewhere(cell: &[u8]) -> bool {
    let styles = [b".,", b". ", b".'", b",.", b", ", b",'"];
    let marks =
        styles.map(|&[point, group]| Marks { decimal: Some(point), thousands: Some(group) });
    fast_float2::parse::<f64, _>(cell).is_ok()
        || cell.iter().any(u8::is_ascii_digit)
            && marks.into_iter().any(|marks| value(cell, marks, &mut Vec::new()).is_some())
}

fn unsigned(number: &[u8]) -> &[u8] {
    number.strip_prefix(b"-").or(number.strip_prefix(b"+")).unwrap_or(number)
}

/// Whether `digits` is a whole number in groups of three, such as `12,345`.
fn is_grouped(digits: &[u8], mark: u8) -> bool {
    let mut groups = digits.split(|&byte| byte == mark);
    let first = groups.next().unwrap_or_default();
    digits.iter().all(|&byte| byte == mark || byte.is_ascii_digit())
        && matches!(first, [b'1'..=b'9', ..] if first.len() <= 3 && first.len() < digits.len())
        && groups.all(|group| group.len() == 3)
}

/// Reads a number, and leaves it in `plain` in ASCII, with a decimal point and no groups.
pub fn value(cell: &[u8], marks: Marks, plain: &mut Vec<u8>) -> Option<f64> {
    plain.clear();
    match cell.is_ascii() {
        true => plain.extend(cell),
        false => plain.extend(str::from_utf8(cell).ok()?.chars().map(|c| match c {
            '\u{2212}' => b'-',
            '\u{a0}' | '\u{2009}' | '\u{202f}' => b' ',
            '\u{2019}' => b'\'',
            _ => u8::try_from(c).unwrap_or(b'?'),
        })),
    }
    let decimal = marks.decimal.unwrap_or(if plain.contains(&b',') { b',' } else { b'.' });
    // In `1,234` or `1.234`, either mark could be the decimal one.
    if marks.decimal.is_none() && is_grouped(unsigned(plain), decimal) {
        return None;
    }
    if let Some(mark) = marks.thousands.filter(|mark| plain.contains(mark)) {
        let digits = unsigned(plain);
        let (whole, fraction) = digits.split_at(memchr(decimal, digits).unwrap_or(digits.len()));
        if !is_grouped(whole, mark) || fraction.contains(&mark) {
            return None;
        }
        plain.retain(|&byte| byte != mark);
    }
    if decimal != b'.' {
        if plain.contains(&b'.') || plain.last() == Some(&decimal) {
            return None;
        }
        plain.iter_mut().filter(|byte| **byte == decimal).for_each(|byte| *byte = b'.');
    }
    fast_float2::parse(plain).ok()
}

/// The number that a word of R or pandas stands for.
pub fn word(cell: &[u8]) -> Option<&'static [u8]> {
    match cell {
        b"NA" => Some(b"nan"),
        _ if cell.eq_ignore_ascii_case(b"true") => Some(b"1"),
        _ => cell.eq_ignore_ascii_case(b"false").then_some(b"0"),
    }
}

/// The cell as an element's bits, or what is wrong with it if it is a number. `plain` is scratch.
pub fn parse(cell: &[u8], table: &Table, plain: &mut Vec<u8>) -> Result<u64, Option<String>> {
    let Table { dtype, marks, options, ref missing, .. } = *table;
    let word = if cell.is_empty() || options.is_missing(cell) { word(b"NA") } else { word(cell) };
    let value = value(word.unwrap_or(cell), marks, plain).ok_or(None)?;
    let digits = || str::from_utf8(plain).ok()?.parse::<i128>().ok();
    let is_large = value.abs() >= EXACT_LIMIT;
    let rounds = || is_large && digits().is_some_and(|whole| whole != value as i128);
    let flaw = |what: &str| Some(format!("{what} {dtype}: use withDType(...)"));
    let outside = || flaw("is outside the range of");
    // Large integers that differ can share a float64.
    let is_missing = missing.contains(&value) && word.is_none() && (dtype.is_float() || !is_large);
    match dtype.is_float() {
        true if is_missing => float(b"nan", f64::NAN, dtype).ok_or(None),
        true if options.dtype.is_none() && rounds() => Err(Some(ROUNDED.into())),
        true => float(plain, value, dtype).ok_or_else(outside),
        _ if is_missing || value.is_nan() => Err(flaw("is missing, and there is no NaN in")),
        _ => match digits().or((value.fract() == 0.0 && !is_large).then_some(value as i128)) {
            Some(whole) => integer(whole, dtype).ok_or_else(outside),
            None if value.abs() >= u64::MAX as f64 => Err(outside()),
            None => Err(flaw("is not exactly a whole number, as it must be in")),
        },
    }
}

/// `None` if a finite number is out of range.
fn float(text: &[u8], value: f64, dtype: DType) -> Option<u64> {
    let (bits, infinite) = match dtype {
        DType::F64 => (value.to_bits(), value.is_infinite()),
        DType::F32 => {
            // Rounding the float64 again could be one unit off.
            let single: f32 = fast_float2::parse(text).ok()?;
            (single.to_bits().into(), single.is_infinite())
        }
        DType::F16 => (nearest_f16(value).to_bits().into(), nearest_f16(value).is_infinite()),
        _ => (nearest_bf16(value).to_bits().into(), nearest_bf16(value).is_infinite()),
    };
    (!infinite || !text.iter().any(u8::is_ascii_digit)).then_some(bits)
}

#[inline]
fn integer(whole: i128, dtype: DType) -> Option<u64> {
    let bits = 8 * dtype.size();
    let range = match dtype.kind() {
        Kind::Bool => 0..2,
        Kind::Signed => -(1 << (bits - 1))..1 << (bits - 1),
        _ => 0..1 << bits,
    };
    range.contains(&whole).then_some(whole as u64)
}

/// The bits and length of a plain number at the start of `text`. `None` leaves it to [`parse`].
#[inline]
pub fn parse_plain(text: &[u8], dtype: DType) -> Option<(u64, usize)> {
    match dtype {
        DType::F64 => {
            let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
            let spelled = || text[..length].iter().any(|byte| b".nN".contains(byte));
            (value.abs() < EXACT_LIMIT || !value.is_infinite() && spelled())
                .then_some((value.to_bits(), length))
        }
        DType::F32 => {
            let (value, length) = fast_float2::parse_partial::<f32, _>(text).ok()?;
            (!value.is_infinite()).then_some((value.to_bits().into(), length))
        }
        DType::F16 | DType::BF16 => {
            let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
            Some((float(&text[..length], value, dtype)?, length))
        }
        _ => {
            let sign = usize::from(text.first() == Some(&b'-'));
            // 18 digits cannot overflow.
            let digits = text[sign..].iter().take(18).take_while(|byte| byte.is_ascii_digit());
            let (count, size) =
                digits.fold((0, 0i64), |(n, sum), d| (n + 1, 10 * sum + i64::from(d - b'0')));
            let whole = if sign == 1 { -size } else { size };
            Some((integer(whole.into(), dtype).filter(|_| count > 0)?, sign + count))
        }
    }
}
