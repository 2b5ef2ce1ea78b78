//! Bytes that are read in any order, from any thread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tandem_base::Result;
use tandem_base::view::{Context, Scratch};

use crate::disk::Stamp;
use crate::fault::Checked;
use crate::source::{CACHED_BYTES, Finish, Source, read_up_to};

/// A thread's share of a bulk read: whole huge pages, so that two threads seldom fault on one.
const TASK_BYTES: usize = 4 << 20;

const FIRST_BLOCK_BYTES: usize = 64 << 10;
const LAST_BLOCK_BYTES: usize = 16 << 20;

enum Store {
    File(File, PathBuf, Box<Stamp>),
    /// Blocks, each with the position of its first byte.
    Memory(Vec<(u64, Scratch<u8>)>),
}

impl Store {
    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        match self {
            #[cfg(unix)]
            Self::File(file, ..) => std::os::unix::fs::FileExt::read_at(file, buffer, position),
            #[cfg(windows)]
            Self::File(file, ..) => {
                std::os::windows::fs::FileExt::seek_read(file, buffer, position)
            }
            Self::Memory(blocks) => {
                let (start, block) = &blocks[blocks.partition_point(|b| b.0 <= position) - 1];
                (&block[(position - start) as usize..]).read(buffer)
            }
        }
    }
}

/// A cursor in a file, or in a stream's bytes held in memory. Clones move independently.
#[derive(Clone)]
pub struct Section {
    store: Arc<Store>,
    position: u64,
    end: u64,
}

impl Section {
    pub fn open(path: &Path) -> Result<Self> {
        Self::of(File::open(path).checked()?, path)
    }

    pub(crate) fn of(file: File, path: &Path) -> Result<Self> {
        let metadata = file.metadata().checked()?;
        let end = metadata.len();
        let store = Store::File(file, path.into(), Box::new(Stamp::new(metadata)));
        Ok(Self { store: Arc::new(store), position: 0, end })
    }

    /// Takes up to `limit` bytes of `reader` into counted memory, which grows only as they come.
    pub fn spool(context: Context<'_>, reader: &mut dyn Read, limit: u64) -> Result<Self> {
        let (mut blocks, mut end) = (Vec::new(), 0);
        while end < limit {
            let size = (end as usize).clamp(FIRST_BLOCK_BYTES, LAST_BLOCK_BYTES);
            let mut block = context.scratch::<u8>((limit - end).min(size as u64) as usize)?;
            let count = read_up_to(reader, &mut block)?;
            let ended = count < block.len();
            blocks.push((end, block));
            end += count as u64;
            if ended {
                break;
            }
        }
        Ok(Self { store: Arc::new(Store::Memory(blocks)), position: 0, end })
    }

    /// Another cursor, at `position` from the start of the file.
    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn end(&self) -> u64 {
        self.end
    }

    pub(crate) fn left(&self) -> u64 {
        self.end.saturating_sub(self.position)
    }

    pub(crate) fn file(&self) -> Option<&File> {
        match &*self.store {
            Store::File(file, ..) => Some(file),
            Store::Memory(_) => None,
        }
    }

    /// Fails if the file has been written to since it was opened.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        match &*self.store {
            Store::File(file, path, stamp) => stamp.check(file, path),
            Store::Memory(_) => Ok(()),
        }
    }
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left().min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.store.read_at(&mut buffer[..wanted], self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Section {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = sought(to, self.position, self.end)?;
        Ok(self.position)
    }
}

/// Where a seek from `position` leads.
pub(crate) fn sought(to: SeekFrom, position: u64, end: u64) -> io::Result<u64> {
    let sought = match to {
        SeekFrom::Start(position) => Some(position),
        SeekFrom::End(step) => end.checked_add_signed(step),
        SeekFrom::Current(step) => position.checked_add_signed(step),
    };
    Ok(sought.ok_or(io::ErrorKind::InvalidInput)?)
}

impl Source for Section {
    fn remaining(&self) -> Option<u64> {
        Some(self.left())
    }

    fn measure_again(&mut self) -> Result<()> {
        if let Some(file) = self.file() {
            self.end = file.metadata().checked()?.len();
        }
        Ok(())
    }

    /// Threads share the copy out of the page cache, and the page faults that come with it.
    fn fill(&mut self, buffer: &mut [u8], finish: Finish<'_>) -> Result<usize> {
        let length = self.left().min(buffer.len() as u64) as usize;
        let parts = Mutex::new(buffer[..length].chunks_mut(TASK_BYTES).enumerate());
        let failure = Mutex::new(Ok(()));
        tandem_copy::pool::run(length.div_ceil(TASK_BYTES), |_| {
            let (index, part) = parts.lock().next().expect("there is a part for each task");
            let mut cursor = self.at(self.position + (index * TASK_BYTES) as u64);
            let outcome = (part.chunks_mut(CACHED_BYTES))
                .try_for_each(|piece| cursor.read_exact(piece).map(|()| finish(piece)));
            if outcome.is_err() {
                *failure.lock() = outcome;
            }
        });
        self.position += length as u64;
        failure.into_inner().checked().map(|()| length)
    }
}
