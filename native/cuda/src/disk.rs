//! Compiled kernels on disk. A file holds a checksum, the whole key and the image, so neither a
//! damaged file nor a clash of names can run the wrong code.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

/// Past this, the files that were used longest ago are deleted.
const MOST_BYTES: u64 = 256 << 20;
/// A process measures the folder at its first write, and again after this many.
const WRITES_BETWEEN_TRIMS: usize = 64;

pub fn read(folder: &Path, key: &str) -> Option<Vec<u8>> {
    let path = path(folder, key);
    let file = fs::read(&path).ok()?;
    // Many file systems do not keep the time of a read.
    let _ = File::options()
        .write(true)
        .open(path)
        .and_then(|file| file.set_modified(SystemTime::now()));
    let (checksum, rest) = file.split_first_chunk()?;
    let image = rest.strip_prefix(key.as_bytes())?.strip_prefix(&[0])?;
    (u64::from_le_bytes(*checksum) == hash(rest)).then(|| image.to_vec())
}

/// Other processes see all of the file or none. A failure only costs a compilation next time.
pub fn write(folder: &Path, key: &str, image: &[u8]) {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);
    let rest = [key.as_bytes(), &[0], image].concat();
    let serial = SERIAL.fetch_add(1, Relaxed);
    let partial = folder.join(format!("{}-{serial}.partial", std::process::id()));
    let written = fs::create_dir_all(folder)
        .and_then(|()| fs::write(&partial, [&hash(&rest).to_le_bytes(), &rest[..]].concat()))
        .and_then(|()| fs::rename(&partial, path(folder, key)));
    if written.is_err() {
        let _ = fs::remove_file(partial);
    }
    if serial.is_multiple_of(WRITES_BETWEEN_TRIMS) {
        trim(folder, MOST_BYTES);
    }
}

/// Keeps the newest files that fit in `room` bytes. A killed process may have left a partial one.
fn trim(folder: &Path, mut room: u64) {
    let describe = |entry: fs::DirEntry| {
        let (path, facts) = (entry.path(), entry.metadata().ok()?);
        let is_ours = matches!(path.extension()?.to_str()?, "kernel" | "partial");
        is_ours.then_some((facts.modified().ok()?, facts.len(), path))
    };
    let mut files: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().filter_map(describe).collect();
    files.sort_unstable();
    for (_, bytes, path) in files.into_iter().rev() {
        if bytes > room {
            let _ = fs::remove_file(path);
        }
        room = room.saturating_sub(bytes);
    }
}

fn path(folder: &Path, key: &str) -> PathBuf {
    folder.join(format!("{:016x}.kernel", hash(key.as_bytes())))
}

pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_back_only_a_whole_file_of_the_same_key() {
        let folder = std::env::temp_dir().join(format!("tandem-kernels-{}", std::process::id()));
        write(&folder, "key", b"image");
        assert_eq!(read(&folder, "key").as_deref(), Some(&b"image"[..]));
        fs::copy(path(&folder, "key"), path(&folder, "ke")).unwrap();
        assert_eq!(read(&folder, "ke"), None);
        let whole = fs::read(path(&folder, "key")).unwrap();
        fs::write(path(&folder, "key"), &whole[..whole.len() - 1]).unwrap();
        assert_eq!(read(&folder, "key"), None);
        fs::remove_dir_all(folder).unwrap();
    }

    #[test]
    fn deletes_the_kernels_that_were_used_longest_ago() {
        let folder = std::env::temp_dir().join(format!("tandem-trimmed-{}", std::process::id()));
        let keys = ["a", "b", "c", "d"];
        for (second, key) in (1..).zip(keys) {
            write(&folder, key, &[0; 990]);
            let file = File::options().write(true).open(path(&folder, key)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(second))
                .unwrap();
        }
        fs::write(folder.join("notes.txt"), [0; 5000]).unwrap();
        read(&folder, "a").unwrap();
        trim(&folder, 2500);
        assert_eq!(keys.map(|key| read(&folder, key).is_some()), [true, false, false, true]);
        assert!(folder.join("notes.txt").exists());
        fs::remove_dir_all(folder).unwrap();
    }
}
