//! Java's paths and streams as sources and outputs.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use jni::{Env, JValue, jni_sig, jni_str};
use tandem_io::{Output, Section, Source, Stream};

use super::arrays::in_context;
use crate::prelude::*;

/// Bytes cross in an array of at most this size, so that a stream never sees native memory.
const TRANSFER_BYTES: usize = 256 << 10;

/// On Unix these are the bytes of the name, in whatever encoding; elsewhere they are UTF-8.
pub fn path_of(env: &Env<'_>, path: &JByteArray<'_>) -> Result<PathBuf> {
    let bytes = env.convert_byte_array(path).checked()?;
    #[cfg(unix)]
    let name = <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes);
    #[cfg(not(unix))]
    let name = String::from_utf8(bytes).map_err(|cause| error!(Argument, "{cause}"))?;
    Ok(name.into())
}

fn as_path(env: &Env<'_>, place: &JObject<'_>) -> Result<Option<PathBuf>> {
    ensure!(!place.is_null(), Argument, "a path or a stream is null");
    match env.as_cast::<JByteArray>(place) {
        Err(jni::errors::Error::WrongObjectType) => Ok(None),
        path => path_of(env, &*path.checked()?).map(Some),
    }
}

/// `length` is that of a stream, or negative if it is not known.
pub fn with_source<R>(
    env: &mut Env<'_>,
    source: &JObject<'_>,
    length: jlong,
    read: impl FnOnce(&mut dyn Source) -> Result<R>,
) -> Result<R> {
    with_source_at(env, source, 0, length, read)
}

/// A file is read from `position` on, and a stream from where it is.
pub fn with_source_at<R>(
    env: &mut Env<'_>,
    source: &JObject<'_>,
    position: u64,
    length: jlong,
    read: impl FnOnce(&mut dyn Source) -> Result<R>,
) -> Result<R> {
    match as_path(env, source)? {
        Some(path) => read(&mut Section::open(&path)?.at(position)),
        None => read(&mut Stream::new(JavaStream::new(env, source), length.try_into().ok())),
    }
}

/// A stream is read to its end, into memory.
pub fn with_section<R>(
    env: &mut Env<'_>,
    source: &JObject<'_>,
    policy: jlong,
    read: impl FnOnce(Section) -> Result<R>,
) -> Result<R> {
    read(match as_path(env, source)? {
        Some(path) => Section::open(&path)?,
        None => in_context(policy, |context| {
            Section::spool(context, &mut JavaStream::new(env, source), u64::MAX)
        })?,
    })
}

pub fn with_output(
    env: &mut Env<'_>,
    sink: &JObject<'_>,
    write: impl FnOnce(Output<'_>) -> Result<()>,
) -> Result<()> {
    match as_path(env, sink)? {
        Some(path) => write(Output::open(&path)?),
        None => write(Output::Stream(&mut JavaStream::new(env, sink))),
    }
}

/// An `InputStream` or an `OutputStream`.
struct JavaStream<'a, 'l> {
    env: &'a mut Env<'l>,
    stream: &'a JObject<'a>,
    transfer: JByteArray<'l>,
    capacity: usize,
}

impl<'a, 'l> JavaStream<'a, 'l> {
    fn new(env: &'a mut Env<'l>, stream: &'a JObject<'a>) -> Self {
        Self { env, stream, transfer: JByteArray::default(), capacity: 0 }
    }

    /// Readies the array for `wanted` bytes, and returns how many it takes.
    fn reserve(&mut self, wanted: usize) -> Result<usize> {
        let count = wanted.clamp(1, TRANSFER_BYTES);
        if count > self.capacity {
            let larger = JByteArray::new(self.env, count.next_power_of_two()).checked()?;
            self.env.delete_local_ref(std::mem::replace(&mut self.transfer, larger));
            self.capacity = count.next_power_of_two();
        }
        Ok(count.min(wanted))
    }

    fn take(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let wanted = self.reserve(buffer.len())?;
        let arguments =
            [JValue::Object(&self.transfer), JValue::Int(0), JValue::Int(wanted as jint)];
        let answer = self.env.call_method(
            self.stream,
            jni_str!("readNBytes"),
            jni_sig!("([BII)I"),
            &arguments,
        );
        let count = answer.and_then(|answer| answer.i()).checked()?;
        ensure!(
            (0..=wanted as jint).contains(&count),
            Io,
            "a stream read {count} of {wanted} bytes"
        );
        let filled = bytemuck::cast_slice_mut(&mut buffer[..count as usize]);
        self.transfer.get_region(self.env, 0, filled).checked().map(|()| count as usize)
    }

    fn give(&mut self, bytes: &[u8]) -> Result<usize> {
        let count = self.reserve(bytes.len())?;
        self.transfer.set_region(self.env, 0, bytemuck::cast_slice(&bytes[..count])).checked()?;
        let arguments =
            [JValue::Object(&self.transfer), JValue::Int(0), JValue::Int(count as jint)];
        self.env
            .call_method(self.stream, jni_str!("write"), jni_sig!("([BII)V"), &arguments)
            .checked()?;
        Ok(count)
    }
}

impl Read for JavaStream<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.take(buffer).map_err(io::Error::other)
    }
}

impl Write for JavaStream<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.give(bytes).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
