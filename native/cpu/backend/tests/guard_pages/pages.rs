//! Memory that touches a page which faults.

use std::io::Write;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

use tandem_base::Result;
use tandem_base::view::{ScratchBlock, Workspace};

const ROOM: usize = 32 << 20;
/// A whole number of pages on any system, and more than a row that a kernel could step too far.
const GUARD: usize = 1 << 20;
const CANARY: u8 = 0xa5;

/// The starts of the rooms that nothing uses. None is ever unmapped.
static FREE: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static CASE: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Which end of the memory touches the guard.
#[derive(Clone, Copy, Debug)]
pub enum Edge {
    Start,
    End,
}

pub struct Guarded {
    room: usize,
    start: usize,
    bytes: usize,
    /// Alignment can keep the end from the guard, so the bytes that follow it are watched too.
    canaries: usize,
}

impl Guarded {
    pub fn new(bytes: usize, alignment: usize, edge: Edge) -> Self {
        let padded = bytes.next_multiple_of(alignment);
        assert!(padded < ROOM);
        let room = FREE.lock().unwrap().pop().unwrap_or_else(map_room);
        let start = if matches!(edge, Edge::Start) { room } else { room + ROOM - padded };
        let mut guarded = Self { room, start, bytes, canaries: padded - bytes };
        guarded.padded()[bytes..].fill(CANARY);
        guarded
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let bytes = self.bytes;
        &mut self.padded()[..bytes]
    }

    fn padded(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are inside the room, which is writable and ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.start as *mut u8, self.bytes + self.canaries) }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        let bytes = self.bytes;
        let intact = self.padded()[bytes..].iter().all(|&byte| byte == CANARY);
        assert!(intact, "{} wrote past its scratch space", case());
        FREE.lock().unwrap().push(self.room);
    }
}

// SAFETY: a workspace asks for 64-byte alignment, and the room is ours until the drop.
unsafe impl ScratchBlock for Guarded {
    fn address(&self) -> NonNull<u8> {
        NonNull::new(self.start as *mut u8).unwrap()
    }
}

impl Workspace for Edge {
    fn take(&self, bytes: usize) -> Result<Box<dyn ScratchBlock>> {
        Ok(Box::new(Guarded::new(bytes, 64, *self)))
    }

    fn supplies_small(&self) -> bool {
        true
    }
}

fn map_room() -> usize {
    use libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
    // SAFETY: the mapping is new, and the room lies inside it.
    unsafe {
        let all =
            libc::mmap(null_mut(), ROOM + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
        assert_ne!(all, MAP_FAILED);
        assert_eq!(libc::mprotect(all.add(GUARD), ROOM, PROT_READ | PROT_WRITE), 0);
        all as usize + GUARD
    }
}

pub fn begin_case(case: std::fmt::Arguments<'_>) {
    let mut text = CASE.lock().unwrap();
    text.clear();
    text.write_fmt(case).unwrap();
}

pub fn case() -> String {
    String::from_utf8_lossy(&CASE.lock().unwrap()).into_owned()
}

/// Has a fault print the case that made it before it ends the process.
pub fn report_faults() {
    extern "C" fn report(signal: i32) {
        // SAFETY: both calls may be made in a handler. On its return the access faults again.
        unsafe {
            if let Ok(text) = CASE.try_lock() {
                libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            }
            libc::signal(signal, libc::SIG_DFL);
        }
    }
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the handler has the signature that `signal` wants.
        unsafe { libc::signal(signal, report as *const () as usize) };
    }
}
