//! A list of strings as bytes: each is its length, a big-endian `int`, and then UTF-8.

use jni::Env;

use crate::prelude::*;

pub fn read_strings(env: &Env<'_>, array: &JByteArray<'_>) -> Result<Vec<String>> {
    let bytes = env.convert_byte_array(array).checked()?;
    let (mut rest, mut strings) = (&bytes[..], Vec::new());
    while let Some((length, mut after)) = rest.split_first_chunk() {
        let text = after.split_off(..u32::from_be_bytes(*length) as usize);
        let text = text.and_then(|text| str::from_utf8(text).ok());
        strings
            .push(text.ok_or_else(|| error!(Argument, "a list of strings is malformed"))?.into());
        rest = after;
    }
    Ok(strings)
}

pub fn new_strings<'l, 's>(
    env: &mut Env<'l>,
    strings: impl IntoIterator<Item = &'s String>,
) -> Result<JByteArray<'l>> {
    let mut bytes = Vec::new();
    for text in strings {
        bytes.extend((text.len() as u32).to_be_bytes());
        bytes.extend(text.as_bytes());
    }
    ensure!(bytes.len() <= i32::MAX as usize, Format, "the names take more than 2 GiB");
    env.byte_array_from_slice(&bytes).checked()
}

pub fn pairs(strings: Vec<String>) -> Vec<(String, String)> {
    let mut strings = strings.into_iter();
    std::iter::from_fn(|| strings.next().zip(strings.next())).collect()
}
