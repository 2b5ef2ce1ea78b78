//! What a save needs of the file system, beyond reading and writing.

mod attributes;
mod identity;
mod locks;
#[cfg(target_os = "linux")]
mod ranges;
mod stamp;
mod unnamed;
mod writable;

use std::fs::File;
use std::io;
use std::path::Path;

pub use locks::LockFile;
pub(crate) use locks::LockedFile;
pub(crate) use stamp::Stamp;
use tandem_base::Result;
pub use unnamed::UnnamedFile;
pub use writable::{WritableMap, is_mapped_for_writing};

use crate::fault::Checked;

/// Gives a new file the permissions and attributes of the one that it replaces, and syncs it.
pub fn finish(path: &Path, old: Option<&Path>) -> Result<()> {
    let file = File::options().write(true).open(path).checked()?;
    if let Some(old) = old {
        attributes::copy(old, &file).checked()?;
    }
    settle_sync(&file, file.sync_all()).checked()
}

/// Makes a rename last. Where that fails, as on Windows, a power cut leaves the old file or the new.
pub fn sync_folder(path: &Path) {
    let _ = File::open(path).and_then(|folder| settle_sync(&folder, folder.sync_all()));
}

pub(crate) fn sync_data(file: &File) -> io::Result<()> {
    settle_sync(file, file.sync_data())
}

/// On macOS the standard library's sync is `F_FULLFSYNC`, which network shares refuse. They take a
/// plain `fsync`. Where that is refused as well, the volume has no sync to give.
#[cfg(unix)]
fn settle_sync(file: &File, outcome: io::Result<()>) -> io::Result<()> {
    if !outcome.as_ref().is_err_and(is_unsupported) {
        return outcome;
    }
    // SAFETY: the descriptor is open.
    match retrying(|| status(unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) })) {
        Err(cause) if !is_unsupported(&cause) => Err(cause),
        _ => Ok(()),
    }
}

#[cfg(not(unix))]
fn settle_sync(_: &File, outcome: io::Result<()>) -> io::Result<()> {
    outcome
}

/// Writes to a descriptor of this process as its owner would: at its position, or at the end if it
/// appends.
#[cfg(unix)]
pub fn write_to_descriptor(descriptor: i32, mut bytes: &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        // SAFETY: the bytes are readable. A descriptor that is not open gives an error.
        let write =
            || status(unsafe { libc::write(descriptor, bytes.as_ptr().cast(), bytes.len()) });
        match retrying(write) {
            Ok(0) => return Err(io::Error::from(io::ErrorKind::WriteZero)).checked(),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                let mut wanted = libc::pollfd { fd: descriptor, events: libc::POLLOUT, revents: 0 };
                // SAFETY: there is one request. The next write reports whatever is wrong.
                unsafe { libc::poll(&mut wanted, 1, -1) };
            }
            count => bytes = &bytes[count.checked()?..],
        }
    }
    Ok(())
}

#[cfg(not(unix))]
pub fn write_to_descriptor(_: i32, _: &[u8]) -> Result<()> {
    Err(io::Error::other("this system has no descriptors")).checked()
}

/// This machine's name, with no look-up on the network.
#[cfg(unix)]
pub fn host_name() -> Vec<u8> {
    let mut name = [0u8; 256];
    // SAFETY: the buffer has that length. A failure leaves the name empty.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    name.into_iter().take_while(|&byte| byte != 0).collect()
}

#[cfg(not(unix))]
pub fn host_name() -> Vec<u8> {
    std::env::var_os("COMPUTERNAME").unwrap_or_default().into_encoded_bytes()
}

/// The ways in which a volume says that it lacks a feature.
#[cfg(unix)]
fn is_unsupported(cause: &io::Error) -> bool {
    let codes = [libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOTTY, libc::EINVAL, libc::ENOSYS];
    cause.raw_os_error().is_some_and(|code| codes.contains(&code))
}

/// The count that a system call returned, or its error if that is negative.
#[cfg(unix)]
fn status(returned: impl TryInto<usize>) -> io::Result<usize> {
    returned.try_into().map_err(|_| io::Error::last_os_error())
}

#[cfg(target_os = "linux")]
fn c_path(path: &Path) -> io::Result<std::ffi::CString> {
    Ok(std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?)
}

/// Makes a call again if a signal interrupts it.
fn retrying<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}
