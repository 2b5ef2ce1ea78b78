#![no_main]

use tandem_fuzz::LAYOUT;

libfuzzer_sys::fuzz_target!(init: LAYOUT.sow(), |input: &[u8]| {
    LAYOUT.run(input);
});
