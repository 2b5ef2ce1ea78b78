//! Locks on single bytes past the end of any file, where they hinder no read or write.
//!
//! They belong to an open file, not to the process, so threads exclude each other too. `flock`
//! cannot serve beside them, since NFS and SMB turn it into a lock on every byte.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use super::{retrying, status};

/// The position of a byte, by what a lock on it says.
#[derive(Clone, Copy)]
#[repr(i64)]
pub(super) enum Byte {
    Writing = i64::MAX - 2,
    Mapped = i64::MAX - 4,
}

impl Byte {
    /// Waits until no other open file has it.
    pub fn lock(self, file: &File) -> io::Result<()> {
        // A `FileChannel.lock` around this call covers the byte, and would never be given up.
        if self.holder(file)?.is_some_and(|lock| lock.l_pid as u32 == std::process::id()) {
            return Ok(());
        }
        self.control(file, libc::F_OFD_SETLKW, libc::F_WRLCK).map(drop)
    }

    pub fn share(self, file: &File) -> io::Result<()> {
        self.control(file, libc::F_OFD_SETLK, libc::F_RDLCK).map(drop)
    }

    pub fn unlock(self, file: &File) -> io::Result<()> {
        self.control(file, libc::F_OFD_SETLK, libc::F_UNLCK).map(drop)
    }

    /// Whether another open file has locked just this byte.
    pub fn is_locked(self, file: &File) -> io::Result<bool> {
        Ok(self.holder(file)?.is_some_and(|lock| lock.l_start == self as i64))
    }

    fn holder(self, file: &File) -> io::Result<Option<libc::flock>> {
        let lock = self.control(file, libc::F_OFD_GETLK, libc::F_WRLCK)?;
        Ok((i32::from(lock.l_type) != libc::F_UNLCK).then_some(lock))
    }

    fn control(self, file: &File, command: i32, kind: i32) -> io::Result<libc::flock> {
        let mut lock = libc::flock {
            l_type: kind as i16,
            l_whence: libc::SEEK_SET as i16,
            l_start: self as i64,
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: the descriptor is open, and each of the commands takes a `flock`.
        retrying(|| status(unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) }))?;
        Ok(lock)
    }
}
