//! Cuts one parameter into tasks, and those into blocks whose rows have adjacent elements. Weights
//! and gradients that have gaps, or that are float16, pass through the stack.

use std::mem::MaybeUninit;

use smallvec::smallvec;
use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Layout, Order};
use tandem_copy::{Panel, Walk, transfer};
use tandem_ops::optimizer::Rule;

use crate::TASK;
use crate::formulas::Settings;
use crate::pass::{self, Block};

/// Two of these are on the stack.
const STAGE_BYTES: usize = 8 << 10;

/// Shorter rows are joined on the stack, since they would not fill vectors.
const SHORT_ROW: usize = 16;

#[repr(C, align(64))]
struct Stage([u8; STAGE_BYTES]);

pub struct Parameter<'a> {
    weights: &'a ViewMut<'a>,
    gradient: &'a View<'a>,
    state: &'a ViewMut<'a>,
    settings: &'a Settings,
    /// Of the weights, the gradient and the state's first row, unless each is one run.
    walk: Option<Box<Walk>>,
}

impl<'a> Parameter<'a> {
    /// For operands that the op's rule accepted, and that are not empty.
    pub fn new(
        weights: &'a ViewMut<'a>,
        gradient: &'a View<'a>,
        state: &'a ViewMut<'a>,
        settings: &'a Settings,
    ) -> Self {
        let is_dense = weights.layout().is_dense(Order::C) && gradient.layout().is_dense(Order::C);
        let walk = (!is_dense).then(|| {
            // The offset of an empty layout is not checked.
            let offset = if state.length() > 0 { state.layout().offset } else { 0 };
            let row = Layout { offset, ..Layout::dense(weights.shape(), Order::C) };
            // The walk follows the first, so the state's rows have adjacent elements.
            let layouts = smallvec![row, weights.layout().clone(), gradient.layout().clone()];
            Box::new(Walk::new(layouts, TASK, TASK))
        });
        Self { weights, gradient, state, settings, walk }
    }

    pub fn tasks(&self) -> usize {
        match &self.walk {
            None => self.weights.length().div_ceil(TASK),
            Some(walk) => walk.blocks().div_ceil(TASK / walk.block_length()),
        }
    }

    pub fn update(&self, rule: Rule, task: usize) {
        let (views, length) =
            ([&**self.state, &**self.weights, self.gradient], self.weights.length());
        let run = |[moments, weights, gradient]: [Panel; 3], rows, columns| {
            let block = Block { weights, gradient, moments, moment_stride: length, rows, columns };
            // SAFETY: the panels are the same indices of the three views.
            unsafe { self.update_block(rule, block) }
        };
        let Some(walk) = &self.walk else {
            let start = task * TASK;
            let panels = views.map(|view| Panel::first(view).at(0, start));
            return run(panels, 1, TASK.min(length - start));
        };
        let blocks = TASK / walk.block_length();
        walk.visit(task * blocks..walk.blocks().min((task + 1) * blocks), |block| {
            run([0, 1, 2].map(|i| block.panel(i, views[i])), block.rows, block.columns);
        });
    }

    /// # Safety
    /// The block is inside the views. Only its moments need have adjacent elements.
    unsafe fn update_block(&self, rule: Rule, block: Block) {
        let dtype =
            if block.weights.dtype == DType::F16 { DType::F32 } else { block.weights.dtype };
        let is_staged = |panel: Panel| {
            let has_runs = panel.column_stride == 1 && block.columns >= SHORT_ROW;
            panel.dtype != dtype || !(has_runs || panel.is_dense(block.rows, block.columns))
        };
        let staged = [block.weights, block.gradient].map(is_staged);
        if staged == [false; 2] {
            // SAFETY: the caller's promise, and all the rows have adjacent elements.
            return unsafe { pass::run(rule, self.settings, block) };
        }
        let mut stages = [const { MaybeUninit::<Stage>::uninit() }; 2];
        for part in block.parts(STAGE_BYTES / dtype.size()) {
            let Block { rows, columns, .. } = part;
            let [first, second] = stages
                .each_mut()
                .map(|stage| Panel::dense(stage.as_mut_ptr().cast(), dtype, columns));
            // SAFETY: each panel is this part of a view, or else a stage, which holds a part.
            unsafe {
                let mut direct = part;
                if dtype != part.weights.dtype {
                    direct.weights = pass::follow_float16(rule, part, [first, second]);
                } else if staged[0] {
                    transfer(part.weights, first, rows, columns);
                    direct.weights = first;
                }
                if staged[1] {
                    transfer(part.gradient, second, rows, columns);
                    direct.gradient = second;
                }
                pass::run(rule, self.settings, direct);
                if staged[0] {
                    transfer(direct.weights, part.weights, rows, columns);
                }
            }
        }
    }
}
