#![no_main]

use tandem_fuzz::GGUF;

libfuzzer_sys::fuzz_target!(init: GGUF.sow(), |input: &[u8]| {
    GGUF.run(input);
});
