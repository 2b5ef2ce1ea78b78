//! The first bytes choose the options, and the rest are the text.

use std::slice;

use tandem_base::view::testing::CONTEXT;
use tandem_base::{DType, ErrorKind, Order};
use tandem_io::Format;
use tandem_io::csv::{self, Labels, Options};

use crate::tensor::{Tensor, written};

const OPTION_BYTES: usize = 4;

pub fn check(input: &[u8]) -> bool {
    let Some((&choices, text)) = input.split_first_chunk() else { return false };
    let options = options(choices);
    let Some((table, labels)) = read(text, &options) else { return false };
    let rows = table.layout.shape[0];
    if options.skip_lines == 0 && options.max_rows.is_none() && !text.contains(&b'"') {
        let lines = text.split(|byte| b"\r\n".contains(byte));
        let numeric = lines.filter(|line| line.first().is_some_and(u8::is_ascii_digit)).count();
        assert!(numeric <= rows + usize::from(!labels.names.is_empty()), "a row is lost");
    }
    if rows > 0 {
        let (dtype, delimiter) = (Some(table.dtype), Some(b','));
        let plain = Options { dtype, delimiter, header: Some(false), ..Options::default() };
        let saved = written(Format::Csv, slice::from_ref(&table), &[]);
        let (again, _) = read(&saved, &plain).expect("what is written is read");
        // As text, because that has one NaN.
        assert_eq!(written(Format::Csv, &[again], &[]), saved);
    }
    true
}

fn read(text: &[u8], options: &Options) -> Option<(Tensor, Labels)> {
    let mut labels = Labels::default();
    let table = Tensor::read(|target| {
        labels = csv::read(CONTEXT, &mut &*text, options, target).map_err(|error| {
            // Options may be at odds with each other.
            let blames_options = error.kind() == ErrorKind::Argument;
            if blames_options { tandem_base::Error::new(ErrorKind::Format, error) } else { error }
        })?;
        Ok(())
    })?;
    Some((table, labels))
}

/// Zeros leave everything to the text.
fn options(choices: [u8; OPTION_BYTES]) -> Options {
    let mut choices = u32::from_le_bytes(choices) as usize;
    let mut pick = |count: usize| {
        let choice = choices % count;
        choices /= count;
        choice
    };
    let mut mark = |marks: &[u8]| pick(marks.len() + 1).checked_sub(1).map(|index| marks[index]);
    let strings = |words: &[&str]| words.iter().map(|&word| word.into()).collect();
    Options {
        delimiter: mark(b",; \t|#"),
        decimal: mark(b".,"),
        thousands: mark(b",. '"),
        dtype: DType::ALL.get(pick(DType::ALL.len() + 1).wrapping_sub(1)).copied().map(DType::part),
        comment: [None, Some(""), Some("#"), Some("//")][pick(4)].map(String::from),
        header: [None, Some(true), Some(false)][pick(3)],
        skip_lines: pick(3),
        max_rows: [None, Some(0), Some(2)][pick(3)],
        names: strings([&[][..], &["x"], &["y", "x"]][pick(3)]),
        indices: [&[][..], &[-1], &[1, 0]][pick(3)].to_vec(),
        missing: strings([&[][..], &["NA", "#NV"], &["-999"]][pick(3)]),
        keep_empty_rows: [None, Some(true), Some(false)][pick(3)],
        trailing_delimiter: [None, Some(true), Some(false)][pick(3)],
        values_only: false,
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let ours = [DType::F32, DType::I16, DType::F64].map(|dtype| {
        written(Format::Csv, &[Tensor::dense(dtype, &[4, 2], Order::C)], &["x".into(), "y".into()])
    });
    let dialects = [
        "\u{feff}sep=;\r\nx;y;\r\n1,5;-2;\r\n3;4,0e1;\r\n",
        "Survey, by region\n\nx\ty\n1\t\n3\tnan\n",
        "# x y\n  1.5   -2 # note\n\t3 \t inf\n",
        "\"x\",\"a\n\"\"b\"\r\"1,5\",\u{2212}2\r3,\u{a0}40",
        "x,y\n\u{feff}\n\n1,2\n\u{feff}3,4\n",
        "1|2|3\n\n4|5|6\n",
    ];
    let texts = ours.into_iter().chain(dialects.map(Vec::from));
    texts.map(|text| [&[0; OPTION_BYTES], &text[..]].concat()).collect()
}
