//! Files that have no name until they are whole, so that a killed process leaves nothing behind.

use std::fs::File;
use std::path::{Path, PathBuf};

use tandem_base::Result;

pub struct UnnamedFile {
    path: PathBuf,
    _file: File,
}

impl UnnamedFile {
    /// Where this process can open it again.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[cfg(target_os = "linux")]
impl UnnamedFile {
    /// None if the folder's file system has no such files. Any other cause of a failure meets the
    /// named file that is made instead. Only its owner may open a `private` one.
    pub fn create(folder: &Path, private: bool) -> Option<Self> {
        use std::os::fd::AsRawFd;
        use std::os::unix::fs::OpenOptionsExt;

        let mode = if private { 0o600 } else { 0o666 };
        let file = File::options()
            .write(true)
            .custom_flags(libc::O_TMPFILE)
            .mode(mode)
            .open(folder)
            .ok()?;
        let path = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        super::identity::names(&path, &file).ok()?.then_some(Self { path, _file: file })
    }

    /// Gives it a name that no file has.
    pub fn link(&self, name: &Path) -> Result<()> {
        use libc::{AT_FDCWD, AT_SYMLINK_FOLLOW};

        use super::{c_path, status};
        use crate::fault::Checked;

        let (from, to) = (c_path(&self.path).checked()?, c_path(name).checked()?);
        // SAFETY: both are C strings.
        let linked = unsafe {
            libc::linkat(AT_FDCWD, from.as_ptr(), AT_FDCWD, to.as_ptr(), AT_SYMLINK_FOLLOW)
        };
        status(linked).map(drop).checked()
    }
}

#[cfg(not(target_os = "linux"))]
impl UnnamedFile {
    pub fn create(_: &Path, _: bool) -> Option<Self> {
        None
    }

    pub fn link(&self, _: &Path) -> Result<()> {
        unreachable!("only Linux makes them")
    }
}
