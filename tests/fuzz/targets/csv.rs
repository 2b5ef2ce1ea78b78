#![no_main]

use tandem_fuzz::CSV;

libfuzzer_sys::fuzz_target!(init: CSV.sow(), |input: &[u8]| {
    CSV.run(input);
});
