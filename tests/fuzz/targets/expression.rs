#![no_main]

use tandem_fuzz::EXPRESSION;

libfuzzer_sys::fuzz_target!(init: EXPRESSION.sow(), |input: &[u8]| {
    EXPRESSION.run(input);
});
