#![no_main]

use tandem_fuzz::SHAPE_INFO;

libfuzzer_sys::fuzz_target!(init: SHAPE_INFO.sow(), |input: &[u8]| {
    SHAPE_INFO.run(input);
});
