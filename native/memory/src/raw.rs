//! Memory that users hold by address. The address is only a key, so a wrong one is an error.

use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use tandem_base::{Result, ensure, error};

use crate::{ALIGNMENT, Block, Budget, Space};

static BLOCKS: LazyLock<DashMap<usize, Block>> = LazyLock::new(DashMap::new);

/// From the space's cache or manager.
pub fn allocate(space: Space, bytes: usize, budget: Option<&Arc<Budget>>) -> Result<usize> {
    // An empty block has no address of its own.
    Block::allocate_as(space, bytes.max(1), budget, true).map(register)
}

/// Straight from the system.
pub fn malloc(bytes: usize, alignment: usize) -> Result<usize> {
    ensure!(
        alignment.is_power_of_two() && (8..=1 << 30).contains(&alignment),
        Argument,
        "an alignment must be a power of two from 8 to 2^30, not {}",
        alignment as isize
    );
    Ok(register(Block::managed(Space::Host, bytes, alignment)?.into_live()))
}

/// Moves host memory to a block of another size. On failure the old block is untouched.
pub fn realloc(address: usize, bytes: usize) -> Result<usize> {
    size_of_block(Space::Host, address)?;
    let new = Block::managed(Space::Host, bytes, ALIGNMENT)?.into_live();
    let old = remove(Space::Host, address)?;
    // SAFETY: both blocks are ours, and hold that many bytes.
    unsafe { new.fill_from(old.address(), Space::Host, bytes.min(old.bytes()))? };
    Ok(register(new))
}

pub fn free(space: Space, address: usize) -> Result<()> {
    remove(space, address).map(drop)
}

pub(crate) fn free_all() {
    BLOCKS.clear();
}

pub fn size_of_block(space: Space, address: usize) -> Result<usize> {
    let block = BLOCKS.get(&address).filter(|block| block.space() == space);
    block.map(|block| block.bytes()).ok_or_else(|| unknown(space, address))
}

fn register(block: Block) -> usize {
    let address = block.address().as_ptr() as usize;
    BLOCKS.insert(address, block);
    address
}

fn remove(space: Space, address: usize) -> Result<Block> {
    let removed = BLOCKS.remove_if(&address, |_, block| block.space() == space);
    removed.map(|(_, block)| block).ok_or_else(|| unknown(space, address))
}

fn unknown(space: Space, address: usize) -> tandem_base::Error {
    error!(Argument, "{address:#x} was not allocated in {space}, or was freed already")
}
