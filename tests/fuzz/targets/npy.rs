#![no_main]

use tandem_fuzz::NPY;

libfuzzer_sys::fuzz_target!(init: NPY.sow(), |input: &[u8]| {
    NPY.run(input);
});
