#![no_main]

use tandem_fuzz::SAFETENSORS;

libfuzzer_sys::fuzz_target!(init: SAFETENSORS.sow(), |input: &[u8]| {
    SAFETENSORS.run(input);
});
