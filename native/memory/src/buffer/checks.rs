//! Elements that a GPU computes from indices which it has not checked yet.
//!
//! The checks pass from an op's inputs to its new results, so that nobody waits. Whatever would let
//! such elements out waits for them first: a read on the host, or a write to an older buffer.

use std::sync::Arc;

use tandem_base::Result;

use super::{InteropDataBuffer, State};

/// A check that is queued on a GPU.
pub trait Check: Send + Sync {
    /// Waits for it. If it has failed, it always will.
    fn wait(&self) -> Result<()>;

    /// Whether it is known by now to have passed.
    fn has_passed(&self) -> bool;
}

#[derive(Clone, Default)]
pub struct Checks(Vec<Arc<dyn Check>>);

impl Checks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, check: Arc<dyn Check>) {
        if !self.holds(&check) {
            self.0.push(check);
        }
    }

    fn holds(&self, check: &Arc<dyn Check>) -> bool {
        self.0.iter().any(|own| Arc::ptr_eq(own, check))
    }

    pub fn extend(&mut self, others: Self) {
        others.0.into_iter().for_each(|check| self.add(check));
    }

    pub fn wait(&self) -> Result<()> {
        self.0.iter().try_for_each(|check| check.wait())
    }

    /// Waits for those that `known` lacks.
    pub fn wait_beyond(&self, known: &Self) -> Result<()> {
        self.0.iter().filter(|check| !known.holds(check)).try_for_each(|check| check.wait())
    }
}

impl State {
    pub(super) fn wait_for_checks(&mut self) -> Result<()> {
        self.checks.wait()?;
        self.checks = Checks::default();
        Ok(())
    }
}

impl InteropDataBuffer {
    /// Adds to `checks` those that its elements still depend on.
    pub fn add_checks_to(&self, checks: &mut Checks) {
        let own = &mut self.state.lock().checks.0;
        own.retain(|check| !check.has_passed());
        own.iter().cloned().for_each(|check| checks.add(check));
    }

    /// For a new result.
    pub fn set_checks(&self, checks: &Checks) {
        self.state.lock().checks = checks.clone();
    }
}
