//! Files of one array.

use std::slice;

use tandem_base::DType;
use tandem_base::view::testing::CONTEXT;
use tandem_io::{Format, MapMode, Stream, npy};

use crate::tensor::{TemporaryFile, Tensor, written};

pub fn npy(input: &[u8]) -> bool {
    let Some(tensor) = read_and_write_back(Format::Npy, input) else { return false };
    let file = TemporaryFile::holding(input);
    let mapped = Tensor::read(|target| npy::map(CONTEXT, &file.0, MapMode::ReadOnly, target));
    mapped.expect("what is read can be mapped").assert_is(&tensor);
    true
}

pub fn nd4j(input: &[u8]) -> bool {
    read_and_write_back(Format::Nd4j, input).is_some()
}

/// Knowing the length must not change what is read, and what is read must survive a save.
fn read_and_write_back(format: Format, input: &[u8]) -> Option<Tensor> {
    let read = |bytes: &[u8], length| {
        Tensor::read(|target| format.read(CONTEXT, &mut Stream::new(bytes, length), target))
    };
    let (sized, streamed) = (read(input, Some(input.len() as u64)), read(input, None));
    assert_eq!(sized.is_some(), streamed.is_some());
    let (tensor, streamed) = sized.zip(streamed)?;
    streamed.assert_is(&tensor);
    let saved = written(format, slice::from_ref(&tensor), &[]);
    read(&saved, None).expect("what is written is read").assert_is(&tensor);
    Some(tensor)
}

pub fn npy_seeds() -> Vec<Vec<u8>> {
    let ours = Tensor::samples().into_iter().filter(|tensor| tensor.dtype != DType::BF16);
    let others = [
        (1, "{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L), }\n"),
        (2, "{u'descr': u'=f4', u'shape': (3,), u'fortran_order': False}\n"),
        (3, "{\"descr\": \"|u1\", \"fortran_order\": False, \"shape\": (12,)}\n"),
    ];
    let framed = |(version, dict): (u8, &str)| {
        let length = &(dict.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
        [b"\x93NUMPY", &[version, 0][..], length, dict.as_bytes(), &[7; 12]].concat()
    };
    ours.map(|tensor| written(Format::Npy, &[tensor], &[])).chain(others.map(framed)).collect()
}

pub fn nd4j_seeds() -> Vec<Vec<u8>> {
    let reals = Tensor::samples().into_iter().filter(|tensor| !tensor.dtype.is_complex());
    let ours = reals.map(|tensor| written(Format::Nd4j, &[tensor], &[]));
    // Old streams count in 32 bits, and leave the extras at 0.
    let shape_info = [2, 2, 3, 1, 2, 0, 1, 102].map(i32::to_be_bytes);
    let old = [
        &b"\0\x07JAVACPP\0\0\0\x08\0\x03INT"[..],
        shape_info.as_flattened(),
        b"\0\x04HEAP\0\0\0\x06\0\x05FLOAT",
        &[7; 24],
    ];
    ours.chain([old.concat()]).collect()
}
