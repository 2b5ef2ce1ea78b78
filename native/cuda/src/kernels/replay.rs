//! The steps of a prepared call, kept so that a later run only puts in its tensors' addresses.
//!
//! A kernel's code does nothing for this. A run is not kept if it asks for an address other than
//! through `Arguments::operands`, as it must to call the driver or a library other
//! than cuBLASLt.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;
use tandem_base::view::{View, Workspace};
use tandem_base::{DType, Layout, Result, ensure};

use crate::checks::{Deferred, Explain};
use crate::device::Current;
use crate::functions::Function;
use crate::gemm::{Addresses, Plan, allows_tf32};
use crate::launch::Grid;

/// In bytes. A launch may depend on an address through its alignment up to this.
pub const WIDEST_PACK: usize = 16;

/// Numbers a run's memory: its operands, inputs first, and then its temporaries.
pub type Slot = usize;

/// The position of a word that is an address, and where that lies.
pub type Link = (usize, Slot);

pub struct Launch {
    pub function: Arc<Function>,
    pub grid: Grid,
    pub words: Vec<i64>,
    pub links: Vec<Link>,
}

/// A call of cuBLASLt.
pub struct Multiplication {
    pub plan: Arc<Plan>,
    pub scale: f64,
    pub addresses: Addresses,
    /// Where each address lies, unless it is 0.
    pub slots: [Option<Slot>; 5],
}

/// Temporaries come and go as they did, so that a later run needs no more memory than the first.
enum Step {
    Take {
        bytes: usize,
    },
    GiveBack(Slot),
    /// Takes a status, which is a slot too.
    Defer(Explain),
    /// Its linked words count from the starts of their slots.
    Launch(Launch),
    /// So do its addresses.
    Multiply(Multiplication),
}

struct Record {
    starts: Vec<usize>,
    steps: Vec<Step>,
    statuses: Vec<Slot>,
    tf32: bool,
}

/// A run so far, unless it cannot be kept.
#[derive(Clone)]
pub struct Recorder(Rc<RefCell<Option<Record>>>);

impl Recorder {
    /// `views` are those of the run, inputs first.
    pub fn new(views: &[&View<'_>]) -> Self {
        let starts = views.iter().map(|view| address_of(view)).collect();
        Self(Rc::new(
            Some(Record { starts, steps: Vec::new(), statuses: Vec::new(), tf32: allows_tf32() })
                .into(),
        ))
    }

    fn note<T>(&self, change: impl FnOnce(&mut Record) -> T) -> Option<T> {
        self.0.borrow_mut().as_mut().map(change)
    }

    pub fn add(&self, mut launch: Launch) {
        self.note(|record| {
            // A status is passed as a bare word, and no size or stride is a device's address.
            for &slot in &record.statuses {
                let is_status = |at: &usize| launch.words[*at] == record.starts[slot] as i64;
                launch.links.extend((0..launch.words.len()).filter(is_status).map(|at| (at, slot)));
            }
            for &(position, slot) in &launch.links {
                let word = &mut launch.words[position];
                *word = word.wrapping_sub(record.starts[slot] as i64);
            }
            record.steps.push(Step::Launch(launch));
        });
    }

    pub fn multiply(&self, mut call: Multiplication) {
        self.note(|record| {
            for (address, slot) in call.addresses.iter_mut().zip(call.slots) {
                *address = address.wrapping_sub(slot.map_or(0, |slot| record.starts[slot]));
            }
            record.steps.push(Step::Multiply(call));
        });
    }

    /// Notes a new temporary at `start`.
    pub fn take(&self, start: usize, bytes: usize) -> Option<Slot> {
        self.note(|record| {
            record.steps.push(Step::Take { bytes });
            record.starts.push(start);
            record.starts.len() - 1
        })
    }

    pub fn defer(&self, status: usize, explain: &Explain) {
        self.note(|record| {
            record.steps.push(Step::Defer(Arc::clone(explain)));
            record.statuses.push(record.starts.len());
            record.starts.push(status);
        });
    }

    pub fn give_back(&self, slot: Slot) {
        self.note(|record| record.steps.push(Step::GiveBack(slot)));
    }

    pub fn give_up(&self) {
        self.0.take();
    }

    /// `views` are those that it was made with.
    pub fn finish(self, views: &[&View<'_>]) -> Option<Replay> {
        let seen = |view: &&View<'_>| Seen {
            dtype: view.dtype(),
            layout: view.layout().clone(),
            phase: address_of(view) % WIDEST_PACK,
        };
        let Record { steps, tf32, .. } = self.0.take()?;
        Some(Replay { steps, tf32, operands: views.iter().map(seen).collect() })
    }
}

/// What must stay loaded for as long as a run's launches can be repeated.
pub enum Needed {
    Function { _kept: Arc<Function> },
    Plan { _kept: Arc<Plan> },
}

/// An operand as the launches have it.
struct Seen {
    dtype: DType,
    layout: Layout,
    phase: usize,
}

pub struct Replay {
    operands: Vec<Seen>,
    /// Whether TF32 was allowed.
    tf32: bool,
    steps: Vec<Step>,
}

impl Replay {
    /// Whether a run on `views` would make the same launches. One that is staged has another layout.
    pub fn suits(&self, views: &[&View<'_>]) -> bool {
        let is_alike = |(seen, view): (&Seen, &&View<'_>)| {
            let Layout { shape, strides, .. } = view.layout();
            (seen.dtype, &seen.layout.shape, &seen.layout.strides) == (view.dtype(), shape, strides)
                && address_of(view) % WIDEST_PACK == seen.phase
        };
        self.tf32 == allows_tf32()
            && self.operands.len() == views.len()
            && self.operands.iter().zip(views).all(is_alike)
    }

    /// Whether a run takes a status, which is at another address each time.
    pub fn defers(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Defer(_)))
    }

    /// The bytes of each.
    pub fn temporaries(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().filter_map(|step| match *step {
            Step::Take { bytes } => Some(bytes),
            _ => None,
        })
    }

    pub fn needed(&self) -> impl Iterator<Item = Needed> {
        self.steps.iter().filter_map(|step| match step {
            Step::Launch(launch) => Some(Needed::Function { _kept: launch.function.clone() }),
            Step::Multiply(call) => Some(Needed::Plan { _kept: call.plan.clone() }),
            _ => None,
        })
    }

    /// # Safety
    /// It [suits](Self::suits) the views. They and the workspace are in the memory of the device
    /// that it was made on.
    pub unsafe fn run(
        &self,
        current: &Current<'_>,
        workspace: &dyn Workspace,
        views: &[&View<'_>],
        deferred: &mut Deferred,
    ) -> Result<()> {
        let mut starts: SmallVec<[_; 12]> = views.iter().map(|view| address_of(view)).collect();
        let mut temporaries = SmallVec::<[_; 4]>::new();
        for step in &self.steps {
            match step {
                &Step::Take { bytes } => {
                    let block = workspace.take(bytes)?;
                    starts.push(block.address().addr().get());
                    temporaries.push(Some(block));
                }
                Step::Defer(explain) => {
                    starts.push(deferred.add(current.device, explain)?);
                    temporaries.push(None);
                }
                Step::GiveBack(slot) => temporaries[slot - views.len()] = None,
                Step::Multiply(Multiplication { plan, scale, addresses, slots }) => {
                    let moved = std::array::from_fn(|index| {
                        addresses[index].wrapping_add(slots[index].map_or(0, |slot| starts[slot]))
                    });
                    // SAFETY: the product stayed within its tensors, and has moved with them.
                    let ran = unsafe { plan.run_on(current, *scale, moved) }?;
                    ensure!(ran, Device, "cuBLASLt refused a product that it had run before");
                }
                Step::Launch(Launch { function, grid, words, links }) => {
                    let mut words = SmallVec::<[_; 128]>::from_slice(words);
                    for &(position, slot) in links {
                        words[position] = words[position].wrapping_add(starts[slot] as i64);
                    }
                    // SAFETY: the launch stayed within its tensors, and has moved with them.
                    unsafe { current.launch(function, *grid, &words) }?;
                }
            }
        }
        Ok(())
    }
}

/// That of its first element. It wraps because nothing checks the offset of an empty layout.
fn address_of(view: &View<'_>) -> usize {
    view.base().addr().wrapping_add(view.layout().offset.wrapping_mul(view.dtype().size()))
}
