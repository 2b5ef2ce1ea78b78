#![no_main]

use tandem_fuzz::ND4J;

libfuzzer_sys::fuzz_target!(init: ND4J.sow(), |input: &[u8]| {
    ND4J.run(input);
});
