//! Locks between processes. The system drops them when a process dies.

use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use tandem_base::Result;

use super::identity;
#[cfg(target_os = "linux")]
use super::ranges::Byte;
use crate::fault::Checked;

/// An open file that other processes wait to lock.
pub(crate) struct LockedFile(File);

impl LockedFile {
    /// Opens a file for reading and writing, and waits for its lock.
    pub fn open(path: &Path) -> Result<Self> {
        Self::current(path, || File::options().read(true).write(true).open(path))
    }

    /// The file may be replaced or deleted during the wait, and its lock then excludes nobody.
    fn current(path: &Path, open: impl Fn() -> io::Result<File>) -> Result<Self> {
        loop {
            let file = Self(open().checked()?);
            #[cfg(target_os = "linux")]
            let locked = Byte::Writing.lock(&file);
            #[cfg(not(target_os = "linux"))]
            let locked = super::retrying(|| file.lock());
            // Some network file systems have no locks. One process at a time is then the user's care.
            if locked.is_err() || identity::names(path, &file).checked()? {
                return Ok(file);
            }
        }
    }
}

impl Deref for LockedFile {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for LockedFile {
    /// Closing is not enough while a child process that is starting has a copy of the descriptor.
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        let _ = Byte::Writing.unlock(&self.0);
        #[cfg(not(target_os = "linux"))]
        let _ = self.0.unlock();
    }
}

/// An empty file that is locked in place of one that does not exist yet, or is about to be replaced.
pub struct LockFile {
    path: PathBuf,
    _file: LockedFile,
}

impl LockFile {
    pub fn take(path: PathBuf) -> Result<Self> {
        let file = LockedFile::current(&path, || open_or_create(&path))?;
        Ok(Self { path, _file: file })
    }
}

impl Drop for LockFile {
    /// It is deleted while it is locked, so whoever waits for it sees that and makes another.
    fn drop(&mut self) {
        // If it stays, the next writer uses it.
        let _ = fs::remove_file(&self.path);
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW);
    loop {
        match options.clone().create_new(true).open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.inspect(open_to_all),
        }
        match options.open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            opened => return opened,
        }
    }
}

/// Other users who write to the folder must be able to lock it, whatever the umask.
fn open_to_all(_file: &File) {
    // Some volumes keep no permissions.
    #[cfg(unix)]
    let _ = _file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
}
