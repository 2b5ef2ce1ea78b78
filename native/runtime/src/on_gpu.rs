//! Runs a call on a GPU. One that uses a kernel for the first time on this machine also runs on the
//! CPU, whose result stands if the two differ.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use parking_lot::Mutex;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{ErrorKind, Result};
use tandem_cuda::{Kernel, Unverified};
use tandem_memory::{Checks, Scratchpad, Space};
use tandem_ops::{Plan, Writes};

use crate::agreement::{Verdict, judge};
use crate::buffers::HOST;
use crate::operands::overlap;
use crate::signature::Signature;
use crate::staging::Staged;

/// The hashes of calls in place whose kernels are all verified, and so need save nothing.
static VERIFIED: LazyLock<Mutex<HashSet<u64>>> = LazyLock::new(Mutex::default);
const MOST_REMEMBERED: usize = 1 << 14;

pub struct Run<'a> {
    pub signature: &'a Signature,
    pub plan: &'a Plan,
    pub pad: Scratchpad<'a>,
    pub inputs: &'a [View<'a>],
}

/// For each input and then each output, what it held before the kernel overwrote that.
type Saved = Vec<Option<Staged>>;

impl Run<'_> {
    /// Gives the checks that its results depend on.
    pub fn queue(&self, kernel: &mut Kernel, outputs: &mut [ViewMut<'_>]) -> Result<Checks> {
        let gpu = self.pad.space.gpu().expect("a kernel runs on a GPU");
        let may_overwrite = self.signature.op.writes != Writes::Dense
            && !self.signature.outputs().is_empty()
            && kernel.may_be_unverified(self.inputs, outputs);
        let hash = may_overwrite.then(|| self.hash(outputs));
        let saved = match hash {
            None => Some(Saved::new()),
            Some(hash) if VERIFIED.lock().contains(&hash) => None,
            Some(_) => unless_memory_is_short(self.save(outputs))?,
        };
        let context = Context { workspace: &self.pad, helpers: self.signature.helpers };
        let (checks, mut unverified) = kernel.run(gpu, context, self.inputs, outputs)?;
        let Some(saved) = saved else { return Ok(checks) };
        if !unverified.is_empty() {
            checks.wait()?;
            unless_memory_is_short(self.verify(&saved, outputs, &mut unverified))?;
        }
        if let Some(hash) = hash.filter(|_| unverified.is_empty()) {
            let mut verified = VERIFIED.lock();
            if verified.len() == MOST_REMEMBERED {
                verified.clear();
            }
            verified.insert(hash);
        }
        Ok(checks)
    }

    fn views<'v>(&'v self, outputs: &'v [ViewMut<'_>]) -> impl Iterator<Item = &'v View<'v>> {
        self.inputs.iter().chain(outputs.iter().map(|output| &**output))
    }

    fn is_number(&self, index: usize) -> bool {
        self.signature.inputs().get(index).is_some_and(|input| input.weak.is_some())
    }

    /// Of all that the choice of kernels depends on.
    fn hash(&self, outputs: &[ViewMut<'_>]) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.signature.hash_arguments(&mut hasher);
        self.pad.space.gpu().hash(&mut hasher);
        for (index, view) in self.views(outputs).enumerate() {
            let (layout, size) = (view.layout(), view.dtype().size());
            let start = view.base().addr().wrapping_add(layout.offset.wrapping_mul(size));
            let phase = if self.is_number(index) { 0 } else { start % tandem_cuda::WIDEST_PACK };
            (view.dtype().code(), &layout.shape, &layout.strides, phase).hash(&mut hasher);
        }
        hasher.finish()
    }

    fn save(&self, outputs: &[ViewMut<'_>]) -> Result<Saved> {
        let extent = |view: &View<'_>| {
            view.base().addr()..view.base().addr() + view.capacity() * view.dtype().size()
        };
        let is_overwritten = |index, view| match self.signature.op.writes {
            Writes::Update => index >= self.inputs.len(),
            _ => index < self.inputs.len() && overlap(&extent(view), &extent(&outputs[0])),
        };
        let copy = |view| Staged::span_of(view, self.pad.space, self.pad);
        (self.views(outputs).enumerate())
            .map(|(index, view)| is_overwritten(index, view).then(|| copy(view)).transpose())
            .collect()
    }

    fn verify(
        &self,
        saved: &Saved,
        outputs: &mut [ViewMut<'_>],
        unverified: &mut Unverified,
    ) -> Result<()> {
        let space = self.pad.space;
        // Other outputs start as the GPU left them, since an op may leave a part unwritten.
        let fetch = |(index, view): (usize, _)| match saved.get(index) {
            Some(Some(before)) => Staged::span_of(&before.view()?, space, HOST),
            _ => {
                Staged::span_of(view, if self.is_number(index) { Space::Host } else { space }, HOST)
            }
        };
        let mut read = self.views(outputs).enumerate().map(fetch).collect::<Result<Vec<_>>>()?;
        let mut expected = read.split_off(self.inputs.len());
        let inputs = read.iter().map(Staged::view).collect::<Result<Vec<_>>>()?;
        let mut written = expected.iter_mut().map(Staged::view_mut).collect::<Result<Vec<_>>>()?;
        let context = Context { workspace: &HOST, helpers: self.signature.helpers };
        tandem_cpu::run(context, &self.plan.args, &inputs, &mut written)?;

        let mut verdict = Verdict::Agrees;
        for (output, expected) in outputs.iter().zip(&written) {
            let ours = Staged::span_of(output, space, HOST)?;
            verdict = verdict.max(judge(&self.plan.args, &inputs, &ours.view()?, expected));
        }
        match verdict {
            // Zeros, as in a warm-up, prove too little to be remembered.
            Verdict::Agrees => {
                let has_values = |view: &ViewMut<'_>| view.bytes().iter().any(|&byte| byte != 0);
                unverified.accept(written.iter().any(has_values));
                return Ok(());
            }
            Verdict::Unclear => {}
            Verdict::Differs => unverified.reject(tandem_ops::id_of(self.signature.op.name)?),
        }
        drop(written);
        (expected.iter().zip(outputs))
            .try_for_each(|(right, output)| right.store(output, space, HOST))
    }
}

/// A call that fits must not fail because its verification does not.
fn unless_memory_is_short<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::Memory => Ok(None),
        outcome => outcome.map(Some),
    }
}
