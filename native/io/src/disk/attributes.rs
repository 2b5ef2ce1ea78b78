//! Carries a file's owner, permissions, ACL and extended attributes over to its replacement.

use std::fs::File;
use std::io;
use std::path::Path;

/// `new` starts out private, and at no step is it open to anyone whom `old` shuts out.
#[cfg(unix)]
pub(super) fn copy(old: &Path, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let metadata = match old.metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        metadata => metadata?,
    };
    // Only root and its members may give a file to a group. Another group gets no more than anyone.
    let keeps_group =
        fchown(new, None, Some(metadata.gid())).is_ok() || new.metadata()?.gid() == metadata.gid();
    let most_for_group = if keeps_group { 0o7 } else { metadata.mode() & 0o7 };
    let mode = metadata.mode() & (0o707 | (most_for_group << 3));
    #[cfg(target_os = "linux")]
    linux::copy(old, new, mode, most_for_group as u8)?;
    #[cfg(target_os = "macos")]
    macos::copy(old, new, mode)?;
    // Only root can give a file away.
    let _ = fchown(new, Some(metadata.uid()), None);
    Ok(())
}

/// Java has the views of Windows' ACLs and streams, and copies them.
#[cfg(not(unix))]
pub(super) fn copy(_: &Path, _: &File) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
fn set_mode(file: &File, mode: u32) {
    // Some volumes keep no permissions.
    let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
}

/// Passes over what the volume does not keep, and what this user may not read or set.
#[cfg(unix)]
fn where_allowed<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    match outcome {
        Err(cause)
            if super::is_unsupported(&cause) || cause.kind() == io::ErrorKind::PermissionDenied =>
        {
            Ok(T::default())
        }
        outcome => outcome,
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::CStr;
    use std::os::fd::AsRawFd;

    use super::super::{c_path, status};
    use super::*;

    const ACL: &CStr = c"system.posix_acl_access";
    /// They vouch for the old content, and a write in place would drop or renew them too.
    const OF_CONTENT: [&CStr; 3] = [c"security.capability", c"security.ima", c"security.evm"];
    /// The kernel's limit for a value, and for the list of names.
    const MAX_BYTES: usize = 64 << 10;

    pub fn copy(old: &Path, new: &File, mode: u32, most_for_group: u8) -> io::Result<()> {
        let old = c_path(old)?;
        // SAFETY: the path is a C string, and the buffer has that length.
        let list = filled(|to| unsafe { libc::listxattr(old.as_ptr(), to.cast(), MAX_BYTES) });
        let list = where_allowed(list)?.unwrap_or_default();
        let names = list.split_inclusive(|&byte| byte == 0).flat_map(CStr::from_bytes_with_nul);
        let (acls, others): (Vec<_>, Vec<_>) = names
            .filter(|name| !OF_CONTENT.contains(name))
            .partition(|name| name.to_bytes().starts_with(b"system."));
        let carry = |name: &CStr| match where_allowed(get(&old, name))? {
            Some(value) => where_allowed(set(new, name, &value)),
            None => Ok(()),
        };
        // These need the right to write, which the old permissions may not give to the new owner.
        others.into_iter().try_for_each(carry)?;
        if acls.contains(&ACL) {
            // The group's bits in the mode are the ACL's mask, so the mode alone would widen access.
            let Some(mut acl) = get(&old, ACL)? else { return Ok(()) };
            limit_group(&mut acl, most_for_group);
            return set(new, ACL, &acl).map_err(|cause| {
                io::Error::other(format!("its ACL cannot be given to the new file: {cause}"))
            });
        }
        // The folder's default ACL may have given it one. If not, this fails.
        // SAFETY: the descriptor is open, and the name is a C string.
        unsafe { libc::fremovexattr(new.as_raw_fd(), ACL.as_ptr()) };
        set_mode(new, mode);
        // A change of mode would rewrite an ACL of NFS.
        acls.into_iter().try_for_each(carry)
    }

    /// After 4 bytes of version, each entry has a 16-bit tag, 16 bits of rights and a 32-bit id.
    fn limit_group(acl: &mut [u8], most: u8) {
        const OWNING_GROUP: [u8; 2] = [4, 0];
        let entries = acl.get_mut(4..).unwrap_or_default().chunks_exact_mut(8);
        entries.filter(|entry| entry.starts_with(&OWNING_GROUP)).for_each(|entry| entry[2] &= most);
    }

    fn get(path: &CStr, name: &CStr) -> io::Result<Option<Vec<u8>>> {
        // SAFETY: both are C strings, and the buffer has that length.
        filled(|to| unsafe { libc::getxattr(path.as_ptr(), name.as_ptr(), to.cast(), MAX_BYTES) })
    }

    fn set(file: &File, name: &CStr, value: &[u8]) -> io::Result<()> {
        let (descriptor, bytes) = (file.as_raw_fd(), value.as_ptr().cast());
        // SAFETY: the descriptor is open, the name is a C string, and the value has that length.
        status(unsafe { libc::fsetxattr(descriptor, name.as_ptr(), bytes, value.len(), 0) })
            .map(drop)
    }

    /// What `read` puts in a buffer of `MAX_BYTES`, or none if it has been removed meanwhile.
    fn filled(read: impl FnOnce(*mut u8) -> isize) -> io::Result<Option<Vec<u8>>> {
        let mut buffer = vec![0; MAX_BYTES];
        match status(read(buffer.as_mut_ptr())) {
            Err(cause) if matches!(cause.raw_os_error(), Some(libc::ENODATA | libc::ENOENT)) => {
                Ok(None)
            }
            length => Ok(Some(buffer[..length?].to_vec())),
        }
    }
}

#[cfg(target_os = "macos")]
mod macos {
    use std::os::fd::AsRawFd;

    use super::super::status;
    use super::*;

    pub fn copy(old: &Path, new: &File, mode: u32) -> io::Result<()> {
        where_allowed(File::open(old).and_then(|old| {
            let (from, to) = (old.as_raw_fd(), new.as_raw_fd());
            let what = libc::COPYFILE_ACL | libc::COPYFILE_XATTR;
            // SAFETY: both descriptors are open, and the state may be null.
            status(unsafe { libc::fcopyfile(from, to, std::ptr::null_mut(), what) })
        }))?;
        set_mode(new, mode);
        Ok(())
    }
}
