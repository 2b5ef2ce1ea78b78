//! What the launches of one op share.

use std::sync::Arc;

use std::cell::RefCell;

use smallvec::SmallVec;
use tandem_base::view::Context;
use tandem_base::{DType, Error, Layout, Order, Result, shape};
use tandem_memory::gpu::Gpu;

use super::Tensor;
use super::replay::{Launch, Link, Recorder};
use crate::checks::{Deferred, Explain, STATUS_WORDS};
pub use crate::launch::Grid;
use crate::launch::Template;
use crate::{CudaDevice, Unverified};

pub const WARP: usize = 32;

pub struct Job<'a> {
    pub device: &'static CudaDevice,
    pub context: Context<'a>,
    pub recorder: Option<Recorder>,
    /// The name of an op that writes only new memory, and so may fail later.
    pub deferring: Option<&'static str>,
    pub deferred: RefCell<Deferred>,
    pub unverified: RefCell<Unverified>,
}

/// A kernel's `Arguments`, field by field.
pub struct Arguments {
    /// The axes that each walk has room for.
    room: usize,
    words: SmallVec<[i64; 64]>,
    links: Vec<Link>,
}

/// The room for `rank` axes. It has few values, since each is a kernel to compile.
pub fn room_for(rank: usize) -> usize {
    rank.next_power_of_two().max(4)
}

/// The words of a `Walk` of this many layouts.
pub fn walk_words(room: usize, layouts: usize) -> usize {
    2 + room * (2 + layouts)
}

/// The `Reciprocal` that gives 0 for all that it takes.
const BEYOND_REACH: i64 = 31 << 32;

/// The prelude's `Reciprocal`, by the method of Granlund and Montgomery.
fn reciprocal(size: usize) -> i64 {
    if size > 1 << 31 {
        return BEYOND_REACH;
    }
    let size = size.max(1) as u64;
    let power = size.next_power_of_two();
    (u64::from(power.ilog2()) << 32 | (((power - size) << 32) / size + 1)) as i64
}

impl Default for Arguments {
    /// Starts with no `Walk`.
    fn default() -> Self {
        Self::new(&[])
    }
}

impl Arguments {
    /// Starts with a `Walk` for each group of layouts of one shape.
    pub fn new(walks: &[&[Layout]]) -> Self {
        let room = room_for(walks.iter().map(|layouts| layouts[0].rank()).max().unwrap_or(0));
        Self::with_room(room, walks.iter().copied())
    }

    /// As [`Self::new`], with room for this many axes, which is enough.
    pub fn with_room<'l>(room: usize, walks: impl Iterator<Item = &'l [Layout]>) -> Self {
        let mut words = SmallVec::new();
        for layouts in walks {
            let (first, spare) = (&layouts[0], room - layouts[0].rank());
            words.extend([first.length() as i64, first.rank() as i64]);
            words.extend(first.shape.iter().rev().map(|&size| size as i64));
            words.resize(words.len() + spare, 0);
            for axis in (0..first.rank()).rev() {
                words.extend(layouts.iter().map(|layout| layout.strides[axis] as i64));
            }
            words.resize(words.len() + spare * layouts.len(), 0);
            let end = words.len() + room;
            words.extend(first.shape.iter().skip(1).rev().map(|&size| reciprocal(size)));
            words.resize(end, BEYOND_REACH);
        }
        Self { room, words, links: Vec::new() }
    }

    pub fn operands<'t>(mut self, tensors: impl IntoIterator<Item = &'t Tensor>) -> Self {
        for tensor in tensors {
            self.links.extend(tensor.origin().map(|slot| (self.words.len(), slot)));
            self.words.extend(tensor.operand());
        }
        self
    }

    pub fn words<const N: usize>(mut self, words: [usize; N]) -> Self {
        self.words.extend(words.map(|word| word as i64));
        self
    }

    /// A `Divisor`, of three words. A size of 0 is taken as 1.
    pub fn divisor(mut self, size: usize) -> Self {
        let size = size.max(1);
        let excess = (size.next_power_of_two() - size) as u128;
        let wide_magic = (excess << 64) / size as u128 + 1;
        self.words.extend([reciprocal(size), size as i64, wide_magic as i64]);
        self
    }

    pub fn float(self, value: f64) -> Self {
        self.words([value.to_bits() as usize])
    }
}

impl<'a> Job<'a> {
    pub fn new(device: &'static CudaDevice, context: Context<'a>) -> Self {
        let (deferred, unverified) = Default::default();
        Self { device, context, recorder: None, deferring: None, deferred, unverified }
    }

    /// Dense, and with unspecified contents.
    pub fn temporary(&self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        let bytes = dtype.bytes(shape::length(shape)?)?;
        let block = self.context.workspace.take(bytes)?;
        Ok(Tensor::over(
            block,
            bytes,
            dtype,
            Layout::dense(shape, Order::C),
            self.recorder.as_ref(),
        ))
    }

    /// Queues `template`, unless there is no work. `definitions` are all that it takes but `RANK`.
    /// The kernel has work for `threads`, and strides over what the grid does not cover.
    pub fn launch(
        &self,
        template: Template,
        definitions: std::fmt::Arguments<'_>,
        threads: usize,
        arguments: Arguments,
    ) -> Result<()> {
        self.launch_grid(template, definitions, self.device.grid_for(threads), arguments)
    }

    /// As [`Self::launch`], on exactly this grid.
    pub fn launch_grid(
        &self,
        template: Template,
        definitions: std::fmt::Arguments<'_>,
        grid: Grid,
        arguments: Arguments,
    ) -> Result<()> {
        if grid.blocks == 0 {
            return Ok(());
        }
        let function = self.device.function(
            template,
            grid.threads,
            format_args!("#define RANK {}\n{definitions}", arguments.room),
        )?;
        self.unverified.borrow_mut().note(&function);
        if let Some(recorder) = &self.recorder {
            let (words, links) = (arguments.words.to_vec(), arguments.links);
            recorder.add(Launch { function: Arc::clone(&function), grid, words, links });
        }
        // SAFETY: this module's kernels stay within the layouts of their tensors, which were checked
        // against their memory, and within the temporaries that are made for them.
        unsafe { self.device.enter()?.launch(&function, grid, &arguments.words) }
    }

    /// Gives `work` the address of a status. If a kernel reports there, `explain` makes the error of
    /// the cause and the value. It waits only if the op cannot fail later.
    pub fn check(
        &self,
        explain: impl Fn(usize, i64) -> Error + Send + Sync + 'static,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        let Some(name) = self.deferring else {
            let failure = self.watch_causes(work)?;
            return failure.map_or(Ok(()), |(cause, value)| Err(explain(cause, value)));
        };
        let explain: Explain = Arc::new(move |cause, value| explain(cause, value).within(name));
        let status = self.deferred.borrow_mut().add(self.device, &explain)?;
        self.recorder.iter().for_each(|recorder| recorder.defer(status, &explain));
        work(status)
    }

    /// Gives `work` the address of a status, waits, and returns what a kernel reported there.
    pub fn watch(&self, work: impl FnOnce(usize) -> Result<()>) -> Result<Option<i64>> {
        Ok(self.watch_causes(work)?.map(|(_, value)| value))
    }

    /// As [`Self::watch`], with the cause before the value.
    pub fn watch_causes(
        &self,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<Option<(usize, i64)>> {
        let (status, mut words) = (self.temporary(DType::I64, &[STATUS_WORDS])?, [0i64; 2]);
        // SAFETY: the status has its words, and the array the first two.
        unsafe {
            self.device.clear(status.address(), 8 * STATUS_WORDS)?;
            work(status.address())?;
            self.device.download(words.as_mut_ptr().cast(), status.address(), 16, false)?;
        }
        Ok((words[0] != 0).then_some((words[0] as usize, words[1])))
    }
}
