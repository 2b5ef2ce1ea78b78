//! The steps of a save that Java has no call for.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tandem_io::disk::{self, LockFile, UnnamedFile};

use super::streams::path_of;
use crate::prelude::*;

type Held = Arc<dyn Any + Send + Sync>;

/// The last id, and the files that Java holds from one call to the next. It closes each before the
/// save returns, so they need no owner that the garbage collector could find.
static HELD: Mutex<(jlong, BTreeMap<jlong, Held>)> = Mutex::new((0, BTreeMap::new()));

fn held() -> MutexGuard<'static, (jlong, BTreeMap<jlong, Held>)> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn hold(file: impl Any + Send + Sync) -> jlong {
    let (last, files) = &mut *held();
    *last += 1;
    files.insert(*last, Arc::new(file));
    *last
}

fn unnamed(id: jlong) -> Result<Arc<UnnamedFile>> {
    let file = held().1.get(&id).cloned().and_then(|file| file.downcast().ok());
    file.ok_or_else(|| error!(Argument, "{id} is not the id of an unnamed file"))
}

/// Waits for the lock of a file, which is made if it is missing, and deleted by `diskClose`.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskLock(
    env: EnvUnowned,
    _: JClass,
    path: JByteArray,
) -> jlong {
    with_env(env, |env| LockFile::take(path_of(env, &path)?).map(hold))
}

/// 0 if the folder cannot hold a file without a name.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskCreateUnnamed(
    env: EnvUnowned,
    _: JClass,
    folder: JByteArray,
    secret: jboolean,
) -> jlong {
    with_env(env, |env| Ok(UnnamedFile::create(&path_of(env, &folder)?, secret).map_or(0, hold)))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskUnnamedPath<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    id: jlong,
) -> JString<'l> {
    with_env(env, |env| env.new_string(unnamed(id)?.path().to_string_lossy()).checked())
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskLink(
    env: EnvUnowned,
    _: JClass,
    id: jlong,
    name: JByteArray,
) {
    with_env(env, |env| unnamed(id)?.link(&path_of(env, &name)?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskClose(
    env: EnvUnowned,
    _: JClass,
    id: jlong,
) {
    guard(env, || {
        // It is closed once the table is unlocked.
        let _file = held().1.remove(&id);
        Ok(())
    })
}

/// Syncs a file, and first gives it the permissions and attributes of `old`, unless that is empty.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskFinish(
    env: EnvUnowned,
    _: JClass,
    path: JByteArray,
    old: JByteArray,
) {
    with_env(env, |env| {
        let old = Some(path_of(env, &old)?).filter(|old| !old.as_os_str().is_empty());
        disk::finish(&path_of(env, &path)?, old.as_deref())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskSyncFolder(
    env: EnvUnowned,
    _: JClass,
    path: JByteArray,
) {
    with_env(env, |env| path_of(env, &path).map(|path| disk::sync_folder(&path)))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskIsMappedForWriting(
    env: EnvUnowned,
    _: JClass,
    path: JByteArray,
) -> jboolean {
    with_env(env, |env| Ok(disk::is_mapped_for_writing(&path_of(env, &path)?)))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskWriteToDescriptor(
    env: EnvUnowned,
    _: JClass,
    descriptor: jint,
    bytes: JByteArray,
) {
    with_env(env, |env| {
        disk::write_to_descriptor(descriptor, &env.convert_byte_array(&bytes).checked()?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_diskHostName<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JByteArray<'l> {
    with_env(env, |env| env.byte_array_from_slice(&disk::host_name()).checked())
}
