//! Reads one cell as a number.

use tandem_base::{DType, Kind, bf16, f16};

use super::Options;
use super::records::is_spreadsheet_error;

/// From here on, not every whole number is a float64.
const EXACT_LIMIT: f64 = (1u64 << 53) as f64;

const WORDS_FOR_VALUES: [&str; 10] =
    ["na", "n/a", "null", "none", "true", "false", "-", "--", "?", "."];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marks {
    /// `None` takes either mark, where the cell leaves no doubt.
    pub decimal: Option<u8>,
    pub thousands: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    NotANumber,
    /// `1,234` or `1.234`, where either mark could be the decimal one.
    Ambiguous,
    OutOfRange,
    NotWhole,
    /// A whole number that float64 would round, though no dtype was asked for.
    Inexact,
    /// NaN in a dtype that has none.
    Missing,
}

/// What a cell looks like, before anything is known of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Empty,
    Number,
    /// More like a value than a name: `12 kg`, `$5`, `2024-01-31`, `NA`.
    Value,
    Name,
}

pub fn look(cell: &[u8], options: &Options) -> Look {
    if cell.is_empty() {
        return Look::Empty;
    }
    let is_truth = options.dtype == Some(DType::Bool) && truth(cell).is_some();
    if is_truth || options.is_missing(cell) || is_number_somewhere(cell) {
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
    let groupings = [None, Some(b','), Some(b'.'), Some(b' '), Some(b'\'')];
    fast_float2::parse::<f64, _>(cell).is_ok()
        || [b'.', b','].into_iter().any(|decimal| {
            (groupings.into_iter().filter(|&thousands| thousands != Some(decimal)))
                .any(|thousands| is_number(cell, Marks { decimal: Some(decimal), thousands }))
        })
}

pub fn is_number(cell: &[u8], marks: Marks) -> bool {
    let mut plain = Vec::new();
    spell_plainly(cell, marks, &mut plain).is_ok() && fast_float2::parse::<f64, _>(&plain).is_ok()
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

/// Respells a number in ASCII, with a decimal point and no groups.
fn spell_plainly(cell: &[u8], marks: Marks, plain: &mut Vec<u8>) -> Result<(), Flaw> {
    plain.clear();
    match str::from_utf8(cell) {
        _ if cell.is_ascii() => plain.extend(cell),
        Ok(text) => plain.extend(text.chars().map(|c| match c {
            '\u{2212}' => b'-',
            '\u{a0}' | '\u{2009}' | '\u{202f}' => b' ',
            '\u{2019}' => b'\'',
            _ => u8::try_from(c).unwrap_or(b'?'),
        })),
        Err(_) => return Err(Flaw::NotANumber),
    }
    let decimal = marks.decimal.unwrap_or(if plain.contains(&b',') { b',' } else { b'.' });
    let once = || plain.iter().filter(|&&byte| byte == decimal).count() == 1;
    if marks.decimal.is_none() && is_grouped(unsigned(plain), decimal) && once() {
        return Err(Flaw::Ambiguous);
    }
    if let Some(mark) = marks.thousands.filter(|mark| plain.contains(mark)) {
        let digits = unsigned(plain);
        let (whole, fraction) =
            digits.split_at(memchr::memchr(decimal, digits).unwrap_or(digits.len()));
        if !is_grouped(whole, mark) || fraction.contains(&mark) {
            return Err(Flaw::NotANumber);
        }
        plain.retain(|&byte| byte != mark);
    }
    if decimal != b'.' {
        if plain.contains(&b'.') || plain.last() == Some(&decimal) {
            return Err(Flaw::NotANumber);
        }
        plain.iter_mut().filter(|byte| **byte == decimal).for_each(|byte| *byte = b'.');
    }
    Ok(())
}

fn truth(cell: &[u8]) -> Option<u64> {
    [&b"false"[..], b"true"]
        .iter()
        .position(|word| cell.eq_ignore_ascii_case(word))
        .map(|t| t as u64)
}

/// The cell as an element's bits. `plain` is working space.
pub fn parse(
    cell: &[u8],
    marks: Marks,
    options: &Options,
    plain: &mut Vec<u8>,
) -> Result<u64, Flaw> {
    let dtype = options.dtype.unwrap_or(DType::F64);
    if cell.is_empty() || options.is_missing(cell) {
        return if dtype.is_float() { float(b"nan", f64::NAN, dtype) } else { Err(Flaw::Missing) };
    }
    if let Some(bits) = truth(cell).filter(|_| dtype == DType::Bool) {
        return Ok(bits);
    }
    spell_plainly(cell, marks, plain)?;
    let value: f64 = fast_float2::parse(&plain).map_err(|_| Flaw::NotANumber)?;
    let digits = || str::from_utf8(plain).ok()?.parse::<i128>().ok();
    if dtype.is_float() {
        let rounds = || value.abs() >= EXACT_LIMIT && digits().is_some_and(|n| n != value as i128);
        return if options.dtype.is_none() && rounds() {
            Err(Flaw::Inexact)
        } else {
            float(plain, value, dtype)
        };
    }
    let whole = match digits() {
        Some(whole) => whole,
        None if value.is_nan() => return Err(Flaw::Missing),
        None if value.abs() >= u64::MAX as f64 => return Err(Flaw::OutOfRange),
        None if value.fract() == 0.0 && value.abs() < EXACT_LIMIT => value as i128,
        None => return Err(Flaw::NotWhole),
    };
    integer(whole, dtype).ok_or(Flaw::OutOfRange)
}

fn float(text: &[u8], value: f64, dtype: DType) -> Result<u64, Flaw> {
    let (bits, infinite) = match dtype {
        DType::F64 => (value.to_bits(), value.is_infinite()),
        DType::F32 => {
            // Rounding the float64 again could be one unit off.
            let single: f32 = fast_float2::parse(text).map_err(|_| Flaw::NotANumber)?;
            (single.to_bits().into(), single.is_infinite())
        }
        DType::F16 => (f16::from_f64(value).to_bits().into(), f16::from_f64(value).is_infinite()),
        _ => (bf16::from_f64(value).to_bits().into(), bf16::from_f64(value).is_infinite()),
    };
    if infinite && text.iter().any(u8::is_ascii_digit) { Err(Flaw::OutOfRange) } else { Ok(bits) }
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
            Some((float(&text[..length], value, dtype).ok()?, length))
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
