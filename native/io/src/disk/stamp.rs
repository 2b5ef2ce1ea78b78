//! Notices that an open file has been written to.

use std::fs::{File, Metadata};
use std::path::Path;

use parking_lot::Mutex;
use tandem_base::{Result, ensure};

use crate::fault::Checked;

/// What the file system said of a file when its content was last known to be the same.
pub(crate) struct Stamp(Mutex<Metadata>);

impl Stamp {
    pub fn new(opened: Metadata) -> Self {
        Self(Mutex::new(opened))
    }

    /// Fails if `file`, which was opened at `path`, has been changed in place. One that was replaced
    /// or deleted still has its content.
    pub fn check(&self, file: &File, path: &Path) -> Result<()> {
        let mut known = self.0.lock();
        let now = file.metadata().checked()?;
        ensure!(
            (now.len(), now.modified().ok()) == (known.len(), known.modified().ok())
                && !has_hidden_write(&mut known, &now, path),
            Format,
            "the file has changed since it was opened: open it again"
        );
        Ok(())
    }
}

/// A program can set the time of modification back, as `cp -p` does, but not the time of change.
/// That also moves with the file's name, links, owner and mode, so it counts only if they have not.
#[cfg(unix)]
fn has_hidden_write(known: &mut Metadata, now: &Metadata, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    let changed = |of: &Metadata| (of.ctime(), of.ctime_nsec());
    let status = |of: &Metadata| (of.dev(), of.ino(), of.nlink(), of.uid(), of.gid(), of.mode());
    if changed(now) == changed(known) {
        return false;
    }
    let is_unexplained = path.metadata().is_ok_and(|named| status(&named) == status(known));
    if is_unexplained && known.nlink() > 0 {
        return true;
    }
    *known = now.clone();
    false
}

#[cfg(not(unix))]
fn has_hidden_write(_: &mut Metadata, _: &Metadata, _: &Path) -> bool {
    false
}
