//! Writes comma-separated numbers with the fewest digits that read back the same.

use std::io::Write;

use bytemuck::cast_slice;
use parking_lot::Mutex;
use tandem_base::view::{Context, View};
use tandem_base::{DType, Kind, Result, ensure};

use super::Options;
use super::cell::{Look, look};
use crate::elements::for_each_chunk;
use crate::fault::Checked;

const TASK_ELEMENTS: usize = 8192;

/// A vector is one column. `names` is a header, or empty.
pub fn write(
    context: Context<'_>,
    view: &View<'_>,
    names: &[String],
    out: &mut dyn Write,
) -> Result<()> {
    let shape = view.shape();
    ensure!(shape.len() <= 2, Shape, "CSV holds rank 2 at most, not shape {shape:?}: reshape it");
    super::check_dtype(view.dtype())?;
    let columns = shape.get(1).copied().unwrap_or(1);
    let count = names.len();
    ensure!(count == 0 || count == columns, Shape, "{count} names do not fit shape {shape:?}");
    // A header of nothing but empty names would read as a row.
    if names.iter().any(|name| !name.trim().is_empty()) {
        let quoted: Vec<String> = names.iter().map(|name| quote(name)).collect();
        writeln!(out, "{}", quoted.join(",")).checked()?;
    }
    let wide = match view.dtype().kind() {
        Kind::Float | Kind::Complex => view.dtype().promote(DType::F32),
        Kind::Signed => DType::I64,
        Kind::Unsigned | Kind::Bool => DType::U64,
    };
    let mut written = 0;
    let mut texts: Vec<Mutex<Vec<u8>>> = Vec::new();
    for_each_chunk(context, view, wide, &mut |chunk| {
        let parts: Vec<&[u8]> = chunk.chunks(TASK_ELEMENTS * wide.size()).collect();
        texts.resize_with(parts.len(), Mutex::default);
        tandem_copy::pool::run(parts.len(), |index| {
            let (part, text) = (parts[index], &mut *texts[index].lock());
            text.clear();
            let mut column = (written + index * TASK_ELEMENTS) % columns;
            let mut add = |number: &str| {
                text.extend(number.as_bytes());
                column = if column + 1 == columns { 0 } else { column + 1 };
                text.push(if column == 0 { b'\n' } else { b',' });
            };
            let (mut float, mut whole) = (zmij::Buffer::new(), itoa::Buffer::new());
            match wide {
                DType::F32 => cast_slice(part).iter().for_each(|&x: &f32| add(float.format(x))),
                DType::F64 => cast_slice(part).iter().for_each(|&x: &f64| add(float.format(x))),
                DType::I64 => cast_slice(part).iter().for_each(|&x: &i64| add(whole.format(x))),
                DType::U64 => cast_slice(part).iter().for_each(|&x: &u64| add(whole.format(x))),
                narrow => unreachable!("{narrow} was not widened"),
            }
        });
        written += chunk.len() / wide.size();
        texts.iter().try_for_each(|text| out.write_all(&text.lock())).checked()
    })
}

fn quote(name: &str) -> String {
    let is_bare = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && look(name.as_bytes(), &Options::default()) == Look::Name;
    if is_bare { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}
