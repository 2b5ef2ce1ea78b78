//! Tells files apart, whatever their names.

use std::fs::File;
use std::io;
use std::path::Path;

/// A volume, and a file's number on it.
pub(super) type Identity = (u64, u64);

#[cfg(unix)]
pub(super) fn of_file(file: &File) -> io::Result<Identity> {
    file.metadata().map(of_metadata)
}

#[cfg(unix)]
pub(super) fn of_path(path: &Path) -> io::Result<Identity> {
    path.metadata().map(of_metadata)
}

#[cfg(unix)]
fn of_metadata(metadata: std::fs::Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(windows)]
pub(super) fn of_file(file: &File) -> io::Result<Identity> {
    use std::os::windows::io::{AsRawHandle, RawHandle};

    /// `BY_HANDLE_FILE_INFORMATION`, which the standard library reads but does not yet hand out.
    #[repr(C)]
    #[derive(Default)]
    struct Information {
        attributes_and_times: [u32; 7],
        volume: u32,
        size_and_links: [u32; 3],
        index_high: u32,
        index_low: u32,
    }

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetFileInformationByHandle(file: RawHandle, information: *mut Information) -> i32;
    }

    let mut found = Information::default();
    // SAFETY: the handle is open, and the structure has the system's layout.
    if unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) } == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((found.volume.into(), (u64::from(found.index_high) << 32) | u64::from(found.index_low)))
}

#[cfg(windows)]
pub(super) fn of_path(path: &Path) -> io::Result<Identity> {
    use std::os::windows::fs::OpenOptionsExt;
    of_file(&File::options().access_mode(0).open(path)?)
}

/// Whether `path` still leads to an open file.
pub(super) fn names(path: &Path, file: &File) -> io::Result<bool> {
    match of_path(path).and_then(|named| Ok(named == of_file(file)?)) {
        // NFS calls a file that another machine has deleted stale.
        Err(cause)
            if matches!(
                cause.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::StaleNetworkFileHandle
            ) =>
        {
            Ok(false)
        }
        outcome => outcome,
    }
}
