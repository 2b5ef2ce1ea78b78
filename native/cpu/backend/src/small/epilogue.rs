//! A small product, and then an expression over its result in place.

use std::ptr::NonNull;
use std::sync::Arc;

use smallvec::SmallVec;
use tandem_base::Result;
use tandem_base::view::{View, ViewMut};
use tandem_map::Prepared;
use tandem_ops::epilogue::Epilogue;
use tandem_ops::{Args, Operand};

use super::product::Product;
use super::{Refusal, Side, Written};

pub struct AfterProduct {
    epilogue: Arc<Epilogue>,
    product: Product,
    map: Prepared,
    /// The expression's inputs. Between runs they point at nothing that may be read.
    operands: SmallVec<[View<'static>; 4]>,
}

impl AfterProduct {
    /// `views` are those of `inputs`.
    pub fn new(
        epilogue: &Arc<Epilogue>,
        inputs: &[Operand],
        views: &[View<'static>],
        output: &View<'static>,
    ) -> Result<Option<Box<Self>>> {
        let written = Written { dtype: output.dtype(), layout: output.layout() };
        let args = Args::Product(epilogue.product);
        let product = Product::new(&args, &inputs[..epilogue.factors], written);
        let Some(product) = product.filter(|_| epilogue.in_place) else { return Ok(None) };
        let operands = epilogue.operands(views, output.clone());
        let map = Prepared::new(&epilogue.schedule.whole, &operands, output)?;
        Ok(map.map(|map| Box::new(Self { epilogue: Arc::clone(epilogue), product, map, operands })))
    }

    /// # Safety
    /// The views are those that it was made with, moved to the memory of `sides` and of the output.
    pub unsafe fn run(
        &mut self,
        sides: &[Side<'_>],
        inputs: &[View<'_>],
        output: &mut ViewMut<'_>,
    ) -> Result<(), Refusal> {
        let Epilogue { factors, position, .. } = *self.epilogue;
        let bias = if factors > 2 { sides[2] } else { Side::Absent };
        let bytes = output.capacity() * output.dtype().size();
        // SAFETY: these are the output's bytes, which are apart from the inputs.
        let out = unsafe { std::slice::from_raw_parts_mut(output.base_mut(), bytes) };
        self.product.run([sides[0], sides[1], bias], out)?;
        let (before, after) = inputs[factors..].split_at(position);
        let moved = before.iter().chain([&**output]).chain(after);
        // SAFETY: each operand follows the view that it is a copy of, and the map was made for them.
        unsafe {
            for (operand, view) in self.operands.iter_mut().zip(moved) {
                operand.move_to(NonNull::new_unchecked(view.base().cast_mut()));
            }
            self.map.run(&self.operands, output);
        }
        Ok(())
    }
}
