use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tandem_base::{Result, error};

use crate::host::{self, Need};

/// A named limit on live and pending bytes. What a child holds counts against its ancestors too.
#[derive(Debug)]
pub struct Budget {
    name: String,
    limit: usize,
    parent: Option<Arc<Budget>>,
    used: AtomicUsize,
    peak: AtomicUsize,
}

/// Tells a budget from all others that exist. It is not 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BudgetId(pub usize);

impl Budget {
    pub fn new(name: String, limit: usize, parent: Option<Arc<Budget>>) -> Arc<Self> {
        Arc::new(Self { name, limit, parent, used: 0.into(), peak: 0.into() })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    /// Whether it is that budget, or lies under it.
    pub fn counts_against(&self, id: BudgetId) -> bool {
        self.lineage().any(|budget| budget.id() == id)
    }

    fn id(&self) -> BudgetId {
        BudgetId(std::ptr::from_ref(self).addr())
    }

    /// Lets the collector make room, unless no room that it could make would do.
    pub(crate) fn insist(self: &Arc<Self>, bytes: usize) -> Result<Charge> {
        if self.lineage().any(|budget| bytes > budget.limit) {
            return self.charge(bytes);
        }
        let full = || self.lineage().find(|budget| budget.used() > budget.limit - bytes);
        // If none is full any more, one of them was just now, and the outermost stands for all.
        let need = || Need::Budget(full().or(self.lineage().last()).unwrap_or(self).id());
        host::insist(need, || self.charge(bytes))
    }

    pub(crate) fn charge(self: &Arc<Self>, bytes: usize) -> Result<Charge> {
        let mut peaks = Vec::new();
        for budget in self.lineage() {
            let fits = |used: usize| used.checked_add(bytes).filter(|&sum| sum <= budget.limit);
            match budget.used.fetch_update(Relaxed, Relaxed, fits) {
                Ok(used) => peaks.push(used + bytes),
                Err(used) => {
                    self.refund(bytes, peaks.len());
                    let Budget { name, limit, .. } = budget;
                    return Err(error!(
                        Memory,
                        "{bytes} bytes do not fit budget \"{name}\": {used} of its {limit} bytes \
                         are in use"
                    ));
                }
            }
        }
        for (budget, peak) in self.lineage().zip(peaks) {
            budget.peak.fetch_max(peak, Relaxed);
        }
        Ok(Charge { budget: self.clone(), bytes })
    }

    fn refund(&self, bytes: usize, generations: usize) {
        for budget in self.lineage().take(generations) {
            budget.used.fetch_sub(bytes, Relaxed);
        }
    }

    fn lineage(&self) -> impl Iterator<Item = &Budget> {
        std::iter::successors(Some(self), |budget| budget.parent.as_deref())
    }
}

/// Bytes counted against a budget until the drop.
pub(crate) struct Charge {
    pub budget: Arc<Budget>,
    bytes: usize,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.refund(self.bytes, usize::MAX);
    }
}
