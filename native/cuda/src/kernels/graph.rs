//! The recorded launches of several calls as one CUDA graph.

use std::cell::Cell;
use std::ptr::{NonNull, null_mut};

use cudarc::driver::sys::{self, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};
use parking_lot::MutexGuard;
use tandem_base::view::{ScratchBlock, View, Workspace};
use tandem_base::{ErrorKind, Result, ensure};

use super::replay::Needed;
use super::{History, Kernel};
use crate::checks::Deferred;
use crate::device::{Current, Handle, call};
use crate::{CudaDevice, System, allows_tf32};

/// That of the driver's own blocks.
const ALIGNMENT: usize = 256;

/// It has a stream of its own, since the device's would capture other threads' work too.
pub struct Capture {
    current: Current<'static>,
    _alone: MutexGuard<'static, Option<Handle<sys::CUstream>>>,
    has_ended: bool,
    needed: Vec<Needed>,
    tf32: bool,
}

pub struct Graph {
    device: &'static CudaDevice,
    executable: Handle<sys::CUgraphExec>,
    _needed: Vec<Needed>,
    tf32: bool,
}

impl Kernel {
    /// The bytes of scratch space that it needs in a graph, if it can be in one.
    pub fn scratch_in_graph(&self) -> Option<usize> {
        let History::Recorded(replay) = &self.history else { return None };
        let room = |bytes: usize| bytes.next_multiple_of(ALIGNMENT);
        (!replay.defers()).then(|| replay.temporaries().map(room).sum())
    }
}

impl Capture {
    pub fn begin(ordinal: u8) -> Result<Self> {
        let device = System::device(ordinal.into())?;
        let (mut current, mut stream) = (device.enter()?, device.capturing.lock());
        if stream.is_none() {
            let (mut made, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING);
            // SAFETY: it only fills its first argument.
            unsafe { call!(current, cuStreamCreate(&mut made, flags as u32)) }?;
            *stream = Some(Handle(made));
        }
        current.stream = stream.expect("it was just made").0;
        // In this mode, other threads may allocate and wait meanwhile.
        let mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the stream is this context's, and the lock keeps other captures off it.
        unsafe { call!(current, cuStreamBeginCapture_v2(current.stream, mode)) }?;
        let (needed, tf32) = (Vec::new(), allows_tf32());
        Ok(Self { current, _alone: stream, has_ended: false, needed, tf32 })
    }

    /// Adds what the kernel would launch on `views`, inputs first, or gives false if it has no record
    /// of that. The views and the vector `scratch` are in the memory of the kernel's GPU.
    pub fn add(&mut self, kernel: &Kernel, views: &[View<'_>], scratch: &View<'_>) -> Result<bool> {
        let views: Vec<_> = views.iter().collect();
        let History::Recorded(replay) = &kernel.history else { return Ok(false) };
        if replay.defers() || !replay.suits(&views) {
            return Ok(false);
        }
        self.needed.extend(replay.needed());
        let workspace = Stack { room: scratch, taken: Cell::new(0) };
        // SAFETY: it suits the views, and nothing runs before the graph's own launch.
        let added =
            unsafe { replay.run(&self.current, &workspace, &views, &mut Deferred::default()) };
        unless_memory_is_short(added).map(|added| added.is_some())
    }

    /// `None` if the driver has no room for it.
    pub fn finish(mut self) -> Result<Option<Graph>> {
        let (graph, mut executable) = (self.end()?, null_mut());
        // SAFETY: the graph is live, and the executable one does not need it.
        let made = unsafe {
            let made = call!(self.current, cuGraphInstantiateWithFlags(&mut executable, graph, 0));
            let _ = call!(self.current, cuGraphDestroy(graph));
            made
        };
        Ok(unless_memory_is_short(made)?.map(|()| Graph {
            device: self.current.device,
            executable: Handle(executable),
            _needed: std::mem::take(&mut self.needed),
            tf32: self.tf32,
        }))
    }

    fn end(&mut self) -> Result<sys::CUgraph> {
        let mut graph = null_mut();
        self.has_ended = true;
        // SAFETY: this thread began the capture.
        unsafe { call!(self.current, cuStreamEndCapture(self.current.stream, &mut graph)) }?;
        Ok(graph)
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if !self.has_ended
            && let Ok(graph) = self.end()
        {
            // SAFETY: nothing else has the graph.
            let _ = unsafe { call!(self.current, cuGraphDestroy(graph)) };
        }
    }
}

impl Graph {
    /// Whether the settings that chose its kernels still hold.
    pub fn is_current(&self) -> bool {
        self.tf32 == allows_tf32()
    }

    /// Queues it on the device's stream.
    ///
    /// # Safety
    /// The caller holds the memory of the views that it was captured with.
    pub unsafe fn launch(&self) -> Result<()> {
        let current = self.device.enter()?;
        // SAFETY: the caller's promise.
        self.device.with_room(|| unsafe {
            call!(current, cuGraphLaunch(self.executable.0, current.stream))
        })
    }
}

impl Drop for Graph {
    /// A device that has failed destroys nothing.
    fn drop(&mut self) {
        // SAFETY: nothing can launch it any more, and the driver lets a queued launch finish.
        let _ = (self.device.enter())
            .and_then(|current| unsafe { call!(current, cuGraphExecDestroy(self.executable.0)) });
    }
}

/// The calls can still run one by one.
fn unless_memory_is_short<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::Memory => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Scratch space at fixed addresses, for one call.
struct Stack<'a> {
    room: &'a View<'a>,
    taken: Cell<usize>,
}

struct Piece(Handle<*mut u8>);

impl Workspace for Stack<'_> {
    fn take(&self, bytes: usize) -> Result<Box<dyn ScratchBlock>> {
        let start = self.taken.get();
        self.taken.set(start + bytes.next_multiple_of(ALIGNMENT));
        ensure!(self.taken.get() <= self.room.length(), Memory, "a graph is out of scratch space");
        let address = self.room.base().wrapping_add(self.room.layout().offset + start);
        Ok(Box::new(Piece(Handle(address.cast_mut()))))
    }
}

// SAFETY: the room is aligned, and a graph is launched only while it is held.
unsafe impl ScratchBlock for Piece {
    fn address(&self) -> NonNull<u8> {
        NonNull::new(self.0.0).expect("no block is at address 0")
    }
}
