//! What each fuzz target does with an input, and the inputs that it starts from. libFuzzer drives
//! them through `targets`, and seeded mutations do in `tests`.

mod archives;
mod arrays;
mod csv;
mod expression;
mod heap;
mod layouts;
mod tensor;
mod words;

use std::path::Path;
use std::{env, fs};

pub const NPY: Target = Target { check: arrays::npy, seeds: arrays::npy_seeds };
pub const ND4J: Target = Target { check: arrays::nd4j, seeds: arrays::nd4j_seeds };
pub const NPZ: Target = Target { check: archives::npz, seeds: archives::npz_seeds };
pub const SAFETENSORS: Target =
    Target { check: archives::safetensors, seeds: archives::safetensors_seeds };
pub const GGUF: Target = Target { check: archives::gguf, seeds: archives::gguf_seeds };
pub const CSV: Target = Target { check: csv::check, seeds: csv::seeds };
pub const SHAPE_INFO: Target =
    Target { check: layouts::shape_info, seeds: layouts::shape_info_seeds };
pub const LAYOUT: Target = Target { check: layouts::layout, seeds: layouts::layout_seeds };
pub const EXPRESSION: Target = Target { check: expression::check, seeds: expression::seeds };

/// What a stream of unknown length may claim without proof.
const BELIEVED_BYTES: usize = 16 << 20;
/// Deflate's greatest ratio.
const BYTES_PER_INPUT_BYTE: usize = 1032;

pub struct Target {
    /// Panics on a fault, and says whether the input was accepted.
    check: fn(&[u8]) -> bool,
    /// Valid inputs.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    /// Panics on a fault or an outsized allocation, and says whether the input was accepted.
    pub fn run(&self, input: &[u8]) -> bool {
        let (accepted, largest) = heap::largest_during(|| (self.check)(input));
        let allowed = BELIEVED_BYTES + BYTES_PER_INPUT_BYTE * input.len();
        assert!(largest <= allowed, "{} bytes of input allocated {largest}", input.len());
        accepted
    }

    /// Writes the seeds into the folder that `TANDEM_FUZZ_CORPUS` names, if it is set.
    pub fn sow(&self) {
        let Some(folder) = env::var_os("TANDEM_FUZZ_CORPUS") else { return };
        for (index, seed) in (self.seeds)().into_iter().enumerate() {
            fs::write(Path::new(&folder).join(format!("seed-{index}")), seed).unwrap();
        }
    }
}
