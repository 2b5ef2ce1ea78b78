//! Compiled kernels on disk. A file holds a checksum, the whole key and the image, so neither a
//! damaged file nor a clash of names can run the wrong code.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub fn read(folder: &Path, key: &str) -> Option<Vec<u8>> {
    let file = fs::read(path(folder, key)).ok()?;
    let (checksum, rest) = file.split_first_chunk()?;
    let image = rest.strip_prefix(key.as_bytes())?.strip_prefix(&[0])?;
    (u64::from_le_bytes(*checksum) == hash(rest)).then(|| image.to_vec())
}

/// Other processes see all of the file or none. A failure only costs a compilation next time.
pub fn write(folder: &Path, key: &str, image: &[u8]) {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);
    let rest = [key.as_bytes(), &[0], image].concat();
    let partial =
        folder.join(format!("{}-{}.partial", std::process::id(), SERIAL.fetch_add(1, Relaxed)));
    let written = fs::create_dir_all(folder)
        .and_then(|()| fs::write(&partial, [&hash(&rest).to_le_bytes(), &rest[..]].concat()))
        .and_then(|()| fs::rename(&partial, path(folder, key)));
    if written.is_err() {
        let _ = fs::remove_file(partial);
    }
}

fn path(folder: &Path, key: &str) -> PathBuf {
    folder.join(format!("{:016x}.kernel", hash(key.as_bytes())))
}

fn hash(bytes: &[u8]) -> u64 {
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
}
