//! Which calls can be cancelled, and how Java is asked.

use std::sync::OnceLock;

use tandem_base::{Error, Result};
use tandem_copy::pool::cancel::{self, Cancelled};
use tandem_ops::Args;

/// Both run on the thread of the call.
pub struct Caller {
    pub is_cancelled: fn() -> bool,
    /// What a cancelled call fails with.
    pub error: fn() -> Error,
}

static CALLER: OnceLock<Caller> = OnceLock::new();

pub fn install(caller: Caller) {
    CALLER.get_or_init(|| caller);
}

/// Watches one op, or all the steps of a list.
pub(crate) struct Watch(cancel::Watch);

impl Watch {
    #[inline]
    pub fn new() -> Self {
        Self(cancel::Watch::new(|| CALLER.get().is_some_and(|caller| (caller.is_cancelled)())))
    }

    /// Fails if the call is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.is_cancelled() { Err(error(Cancelled)) } else { Ok(()) }
    }

    /// Runs a kernel of the CPU. One that writes a tensor of the caller's in about one pass is left
    /// to finish, since half an update, or half a step of an optimizer, could not be undone.
    #[inline]
    pub fn run(
        &self,
        args: &Args,
        writes_outside: bool,
        kernel: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if writes_outside && !takes_many_passes(args) {
            kernel()
        } else {
            self.0.run(kernel).map_err(error)?
        }
    }
}

/// Whether it can be ended while it writes a tensor of the caller's.
#[inline]
pub(crate) fn takes_many_passes(args: &Args) -> bool {
    matches!(
        args,
        Args::Product(_)
            | Args::Epilogue(_)
            | Args::Quantized(_)
            | Args::Linalg(_)
            | Args::Sorting(_)
            | Args::Signal(_)
    )
}

#[cold]
fn error(_: Cancelled) -> Error {
    (CALLER.get().expect("only a caller cancels").error)()
}
