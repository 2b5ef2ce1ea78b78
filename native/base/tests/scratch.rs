use std::cell::Cell;

use tandem_base::view::testing::CONTEXT;
use tandem_base::view::{Context, ScratchBlock, Workspace};
use tandem_base::{DType, Result};

struct Counting {
    supplies_small: bool,
    blocks: Cell<usize>,
}

impl Workspace for Counting {
    fn take(&self, bytes: usize) -> Result<Box<dyn ScratchBlock>> {
        self.blocks.set(self.blocks.get() + 1);
        CONTEXT.workspace.take(bytes)
    }

    fn supplies_small(&self) -> bool {
        self.supplies_small
    }
}

#[test]
fn scratch_is_aligned_apart_and_counted_unless_small() {
    for (bytes, supplies_small, counted) in
        [(0, false, 0), (1, false, 0), (960, false, 0), (961, false, 3), (1, true, 3)]
    {
        let workspace = Counting { supplies_small, blocks: Cell::new(0) };
        let context = Context { workspace: &workspace, helpers: true };
        let mut owned = context.scratch::<u8>(bytes).unwrap();
        owned.fill(1);
        let outcome = context.with_scratch::<u8, _>(bytes, |lent| {
            lent.fill(2);
            context.with_temporary(DType::U8, &[bytes], |tensor| {
                let elements = tensor.as_mut_slice::<u8>().unwrap();
                elements.fill(3);
                for (memory, value) in [(&*owned, 1), (lent, 2), (elements, 3)] {
                    assert_eq!(memory.as_ptr().addr() % 64, 0);
                    assert_eq!(memory, vec![value; bytes]);
                }
                Ok(())
            })
        });
        assert_eq!((outcome, workspace.blocks.get()), (Ok(()), counted), "{bytes} bytes");
    }
}
