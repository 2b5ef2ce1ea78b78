#![no_main]

use tandem_fuzz::NPZ;

libfuzzer_sys::fuzz_target!(init: NPZ.sow(), |input: &[u8]| {
    NPZ.run(input);
});
