//! The files that are mapped for writing. If one were replaced, the writes would be lost.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use parking_lot::Mutex;
use tandem_base::Result;

use super::identity::{self, Identity};
#[cfg(target_os = "linux")]
use super::ranges::Byte;
use crate::fault::Checked;

/// For each file, how many mappings it has, and the descriptor whose lock tells other processes.
static MAPPED: Mutex<BTreeMap<Identity, (usize, File)>> = Mutex::new(BTreeMap::new());

/// Registers a file as mapped for writing, until it is dropped.
pub struct WritableMap(Identity);

impl WritableMap {
    pub fn register(path: &Path) -> Result<Self> {
        let file = File::open(path).checked()?;
        let identity = identity::of_file(&file).checked()?;
        let mut mapped = MAPPED.lock();
        let (count, _) = mapped.entry(identity).or_insert_with(|| {
            // Without locks, only this process knows.
            #[cfg(target_os = "linux")]
            let _ = Byte::Mapped.share(&file);
            (0, file)
        });
        *count += 1;
        Ok(Self(identity))
    }
}

impl Drop for WritableMap {
    fn drop(&mut self) {
        let mut mapped = MAPPED.lock();
        let (count, _file) = mapped.get_mut(&self.0).expect("it was registered");
        *count -= 1;
        if *count == 0 {
            #[cfg(target_os = "linux")]
            let _ = Byte::Mapped.unlock(_file);
            let last = mapped.remove(&self.0);
            // Closing a deleted file frees its blocks, which others need not wait for.
            drop(mapped);
            drop(last);
        }
    }
}

/// Whether this process has the file mapped for writing, or on Linux another that uses Tandem.
pub fn is_mapped_for_writing(path: &Path) -> bool {
    let Ok(identity) = identity::of_path(path) else { return false };
    let is_here = MAPPED.lock().contains_key(&identity);
    is_here || is_mapped_elsewhere(path)
}

#[cfg(target_os = "linux")]
fn is_mapped_elsewhere(path: &Path) -> bool {
    File::open(path).and_then(|file| Byte::Mapped.is_locked(&file)).unwrap_or(false)
}

#[cfg(not(target_os = "linux"))]
fn is_mapped_elsewhere(_: &Path) -> bool {
    false
}
