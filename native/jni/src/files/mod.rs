//! Files. A `source` or `sink` is a path as a `byte[]`, or else a Java stream. A list of strings is
//! a `byte[]` too. `NativeFiles` in Java is the other half of these conventions.

mod arrays;
mod disk;
mod streams;
mod strings;

use tandem_base::{Order, shape};
use tandem_io::archive::Archive;
use tandem_io::disk::WritableMap;
use tandem_io::{Format, Header, MapMode, Section, csv, npy, safetensors};
use tandem_runtime::handles::ARCHIVES;

use self::arrays::{describe, receive, with_views};
use self::streams::{path_of, with_output, with_section, with_source, with_source_at};
use self::strings::{new_strings, pairs, read_strings};
use crate::prelude::*;

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_fileFormat(
    env: EnvUnowned,
    _: JClass,
    source: JObject,
) -> jint {
    with_env(env, |env| with_section(env, &source, 0, |file| Ok(Format::of(&file)? as jint)))
}

/// A `length` of -1 says that a stream's is not known.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_fileRead(
    env: EnvUnowned,
    _: JClass,
    format: jint,
    source: JObject,
    length: jlong,
    policy: jlong,
    facts: JLongArray,
) -> jlong {
    with_env(env, |env| {
        let format = Format::from_code(format)?;
        let read = with_source(env, &source, length, |source| {
            receive(policy, |context, target| format.read(context, source, target))
        });
        read?.0.deliver(env, &facts)
    })
}

/// Reads elements in C order that have no header: at `position` in a file, or next in a stream.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_elementsRead(
    env: EnvUnowned,
    _: JClass,
    source: JObject,
    position: jlong,
    dtype: jint,
    sizes: JLongArray,
    big_endian: jboolean,
    policy: jlong,
    facts: JLongArray,
) -> jlong {
    with_env(env, |env| {
        ensure!(position >= 0, Argument, "position {position} is before the start of the file");
        let (dtype, sizes) = (DType::from_code(dtype.into())?, read_longs(env, &sizes)?);
        let header = Header::dense(dtype, &shape::parse(&sizes)?, Order::C)?;
        let header = Header { big_endian, ..header };
        // The caller chose the shape, so it is believed before the bytes come.
        let read = with_source_at(env, &source, position as u64, header.bytes() as jlong, |from| {
            receive(policy, |context, to| tandem_io::read_elements(context, &header, from, to))
        });
        read?.0.deliver(env, &facts)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_fileHeader(
    env: EnvUnowned,
    _: JClass,
    format: jint,
    source: JObject,
    facts: JLongArray,
) {
    with_env(env, |env| {
        let format = Format::from_code(format)?;
        let header = with_source(env, &source, -1, |source| format.read_header(source))?;
        describe(env, &header, &facts)
    })
}

/// `tensors` holds the handle and the layout of each.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_fileWrite(
    env: EnvUnowned,
    _: JClass,
    format: jint,
    tensors: JLongArray,
    names: JByteArray,
    metadata: JByteArray,
    sink: JObject,
    policy: jlong,
) {
    with_env(env, |env| {
        let (format, tensors) = (Format::from_code(format)?, read_longs(env, &tensors)?);
        if let Format::Npz | Format::CompressedNpz = format {
            crate::stack::ensure_room_for_zip(env)?;
        }
        let (names, metadata) = (read_strings(env, &names)?, pairs(read_strings(env, &metadata)?));
        with_views(&tensors, policy, |context, views| {
            with_output(env, &sink, |output| {
                tandem_io::write(context, format, views, &names, &metadata, output)
            })
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_npyMap(
    env: EnvUnowned,
    _: JClass,
    path: JByteArray,
    mode: jint,
    policy: jlong,
    facts: JLongArray,
) -> jlong {
    with_env(env, |env| {
        let (path, mode) = (path_of(env, &path)?, MapMode::from_code(mode)?);
        let mapped = receive(policy, |context, target| {
            if mode == MapMode::Writable {
                target.writable = Some(WritableMap::register(&path)?);
            }
            npy::map(context, &path, mode, target)
        });
        mapped?.0.deliver(env, &facts)
    })
}

/// False, with nothing changed, if the file cannot grow in place.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_npyAppend(
    env: EnvUnowned,
    _: JClass,
    path: JByteArray,
    rows: JLongArray,
    policy: jlong,
) -> jboolean {
    with_env(env, |env| {
        let path = path_of(env, &path)?;
        with_views(&read_longs(env, &rows)?, policy, |context, views| match views {
            [rows] => npy::append(context, &path, rows),
            _ => Err(error!(Argument, "one tensor is appended at a time")),
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_archiveOpen(
    env: EnvUnowned,
    _: JClass,
    format: jint,
    source: JObject,
    policy: jlong,
) -> jlong {
    with_env(env, |env| {
        let format = Format::from_code(format)?;
        ARCHIVES.insert(with_section(env, &source, policy, |file: Section| {
            Archive::open(format, file)
        })?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_archiveNames<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    archive: jlong,
) -> JByteArray<'l> {
    with_env(env, |env| new_strings(env, ARCHIVES.pin(archive)?.names()))
}

/// Each key, followed by its value.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_archiveMetadata<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    archive: jlong,
) -> JByteArray<'l> {
    with_env(env, |env| {
        new_strings(
            env,
            ARCHIVES.pin(archive)?.metadata().iter().flat_map(|(key, value)| [key, value]),
        )
    })
}

/// GGUF's metadata, as the file has it.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_archiveTypedMetadata<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    archive: jlong,
) -> JByteArray<'l> {
    with_env(env, |env| {
        env.byte_array_from_slice(ARCHIVES.pin(archive)?.typed_metadata()).checked()
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_archiveTypeNames<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    archive: jlong,
) -> JByteArray<'l> {
    with_env(env, |env| new_strings(env, &ARCHIVES.pin(archive)?.type_names()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_archiveHeader(
    env: EnvUnowned,
    _: JClass,
    archive: jlong,
    index: jint,
    facts: JLongArray,
) {
    with_env(env, |env| describe(env, &ARCHIVES.pin(archive)?.header(index as usize)?, &facts))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_archiveRead(
    env: EnvUnowned,
    _: JClass,
    archive: jlong,
    index: jint,
    map: jboolean,
    policy: jlong,
    facts: JLongArray,
) -> jlong {
    with_env(env, |env| {
        let archive = ARCHIVES.pin(archive)?;
        let read = if map { Archive::map } else { Archive::read };
        receive(policy, |context, target| read(&archive, context, index as usize, target))?
            .0
            .deliver(env, &facts)
    })
}

/// Each tensor's name, followed by that of its shard.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_shardIndexRead<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    source: JObject,
) -> JByteArray<'l> {
    with_env(env, |env| {
        let shards = with_source(env, &source, -1, |source| safetensors::read_index(source))?;
        new_strings(env, shards.iter().flat_map(|(name, shard)| [name, shard]))
    })
}

/// The text of an index, from what `shardIndexRead` would give for it.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_shardIndexEncode<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    shards: JByteArray,
    bytes: jlong,
) -> JByteArray<'l> {
    with_env(env, |env| {
        let text = safetensors::encode_index(pairs(read_strings(env, &shards)?), bytes);
        env.byte_array_from_slice(text.as_bytes()).checked()
    })
}

/// `options` holds keys, each followed by its value. Element 0 of `labels` gets the number of
/// column names, the names and then the preamble.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_csvRead(
    env: EnvUnowned,
    _: JClass,
    source: JObject,
    options: JByteArray,
    policy: jlong,
    facts: JLongArray,
    labels: JObject,
) -> jlong {
    with_env(env, |env| {
        let options = csv::Options::parse(pairs(read_strings(env, &options)?))?;
        let slot = env.cast_local::<JObjectArray>(labels).checked()?;
        let (table, csv::Labels { names, preamble }) = with_source(env, &source, -1, |source| {
            receive(policy, |context, target| csv::read(context, source, &options, target))
        })?;
        let text = new_strings(
            env,
            [&names.len().to_string()].into_iter().chain(&names).chain(&preamble),
        )?;
        slot.set_element(env, 0, text).checked()?;
        table.deliver(env, &facts)
    })
}
