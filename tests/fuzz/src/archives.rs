//! Files of named arrays.

use std::collections::HashSet;
use std::fs;

use tandem_base::view::View;
use tandem_base::view::testing::CONTEXT;
use tandem_base::{DType, Layout, Order};
use tandem_io::archive::Archive;
use tandem_io::{Format, Output, Section, safetensors};

use crate::tensor::{TemporaryFile, Tensor, accepted, written};

pub fn npz(input: &[u8]) -> bool {
    read_members(Format::Npz, input) | read_members(Format::Dl4jModel, input)
}

pub fn safetensors(input: &[u8]) -> bool {
    let index = accepted(safetensors::read_index(&mut &*input)).inspect(|shards| {
        let text = safetensors::encode_index(shards.clone(), 0);
        assert_eq!(safetensors::read_index(&mut text.as_bytes()).as_ref(), Ok(shards));
    });
    read_members(Format::Safetensors, input) || index.is_some()
}

/// Metadata that is read must be written again as it was.
pub fn gguf(input: &[u8]) -> bool {
    let open = |bytes: &[u8]| {
        let spooled = Section::spool(CONTEXT, &mut &*bytes, bytes.len() as u64).unwrap();
        Archive::open(Format::Gguf, spooled)
    };
    if let Some(archive) = accepted(open(input)) {
        assert_eq!(archive.type_names().len(), archive.names().len());
        let again = open(&written_gguf(archive.typed_metadata(), &[], &[])).unwrap();
        assert_eq!(again.typed_metadata(), archive.typed_metadata());
    }
    read_members(Format::Gguf, input)
}

/// A member that is read must be as its header says, and as it is when mapped from a file.
fn read_members(format: Format, input: &[u8]) -> bool {
    let spooled = Section::spool(CONTEXT, &mut &*input, input.len() as u64).unwrap();
    accepted(Format::of(&spooled));
    let Some(archive) = accepted(Archive::open(format, spooled)) else { return false };
    let names = archive.names();
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), names.len(), "{names:?}");
    let file = TemporaryFile::holding(input);
    let on_disk = Archive::open(format, Section::open(&file.0).unwrap()).unwrap();
    let read_member = |index: &usize| {
        let header = accepted(archive.header(*index));
        let mapped = Tensor::read(|target| on_disk.map(CONTEXT, *index, target));
        let Some(tensor) = Tensor::read(|target| archive.read(CONTEXT, *index, target)) else {
            return false;
        };
        let header = header.expect("what is read has a header");
        assert_eq!((header.dtype, &header.layout), (tensor.dtype, &tensor.layout));
        mapped.expect("what is read can be mapped").assert_is(&tensor);
        true
    };
    (0..names.len()).filter(read_member).count() == names.len()
}

fn names(count: usize) -> Vec<String> {
    ["a", "a.npy", "é/w"].into_iter().take(count).map(String::from).collect()
}

pub fn npz_seeds() -> Vec<Vec<u8>> {
    let mut tensors = Tensor::samples();
    tensors.retain(|tensor| tensor.dtype != DType::BF16);
    let mut seeds = vec![written(Format::Npz, &[], &[])];
    for format in [Format::Npz, Format::CompressedNpz] {
        for members in [&tensors[..1], &tensors[4..7], &tensors[11..]] {
            seeds.push(written(format, members, &names(members.len())));
        }
        // A file has its sizes before each member, and a compressed stream after it.
        let file = TemporaryFile::holding(&[]);
        let (views, output) = ([tensors[5].view()], Output::open(&file.0).unwrap());
        tandem_io::write(CONTEXT, format, &views, &names(1), &[], output).unwrap();
        seeds.push(fs::read(&file.0).unwrap());
    }
    seeds.push(zip64("coefficients.bin", &written(Format::Nd4j, &tensors[10..11], &[])));
    seeds.push(zip64("w.npy", &written(Format::Npy, &tensors[10..11], &[])));
    seeds
}

/// One stored member, with the 64-bit records that our writer keeps for archives past 4 GiB.
fn zip64(name: &str, data: &[u8]) -> Vec<u8> {
    let fields = |fields: &[(usize, usize)]| -> Vec<u8> {
        fields.iter().flat_map(|&(value, size)| value.to_le_bytes()[..size].to_vec()).collect()
    };
    let mut crc = flate2::Crc::new();
    crc.update(data);
    let (crc, wide) = (crc.sum() as usize, usize::MAX);
    let common = fields(&[(45, 2), (0, 8), (crc, 4), (wide, 8), (name.len(), 2), (20, 2)]);
    let extra = fields(&[(1, 2), (16, 2), (data.len(), 8), (data.len(), 8)]);
    let local = [b"PK\x03\x04", &common[..], name.as_bytes(), &extra, data].concat();
    let listed = [b"PK\x01\x02\x2d\0", &common[..], &[0; 14], name.as_bytes(), &extra].concat();
    let counts = fields(&[(1, 8), (1, 8), (listed.len(), 8), (local.len(), 8)]);
    let end = [b"PK\x06\x06", &fields(&[(44, 8), (45, 2), (45, 2), (0, 8)])[..], &counts].concat();
    let locator = fields(&[(0, 4), (local.len() + listed.len(), 8), (1, 4)]);
    [&local[..], &listed, &end, b"PK\x06\x07", &locator, b"PK\x05\x06\0\0\0\0", &[255; 12], &[0; 2]]
        .concat()
}

pub fn safetensors_seeds() -> Vec<Vec<u8>> {
    let shards = names(3).into_iter().map(|name| (name, "model-1.safetensors".into())).collect();
    let mut tensors = Tensor::samples();
    tensors.retain(|tensor| tensor.dtype != DType::C128);
    (tensors.chunks(3))
        .map(|members| written(Format::Safetensors, members, &names(members.len())))
        .chain([safetensors::encode_index(shards, 96).into_bytes()])
        .chain(["F8_E4M3", "F8_E5M2"].map(|dtype| {
            let header =
                format!(r#"{{"a":{{"dtype":"{dtype}","shape":[3],"data_offsets":[0,3]}}}}"#);
            [&header.len().to_le_bytes(), header.as_bytes(), b"\x01\x7f\xfc"].concat()
        }))
        .collect()
}

/// `types` are those of the first tensors, which are packed.
fn written_gguf(metadata: &[u8], tensors: &[Tensor], types: &[&str]) -> Vec<u8> {
    let encoded = View::of(metadata, Layout::vector(0, metadata.len())).unwrap();
    let views: Vec<_> = tensors.iter().map(Tensor::view).chain([encoded]).collect();
    let names: Vec<_> = (0..views.len()).map(|index| format!("é.{index}")).collect();
    let packed: Vec<_> = names.iter().cloned().zip(types.iter().map(|&name| name.into())).collect();
    let mut bytes = Vec::new();
    tandem_io::write(CONTEXT, Format::Gguf, &views, &names, &packed, Output::Stream(&mut bytes))
        .unwrap();
    bytes
}

pub fn gguf_seeds() -> Vec<Vec<u8>> {
    let text = |text: &str| [&text.len().to_le_bytes(), text.as_bytes()].concat();
    let array = |code: u32, elements: &[Vec<u8>]| {
        [&code.to_le_bytes()[..], &elements.len().to_le_bytes(), &elements.concat()].concat()
    };
    let pair =
        |key: &str, code: u32, value: &[u8]| [&text(key)[..], &code.to_le_bytes(), value].concat();
    let pairs = [
        pair("general.alignment", 4, &8u32.to_le_bytes()),
        pair("name", 8, &text("é")),
        pair("tokens", 9, &array(8, &[text("a"), text("")])),
        pair("nested", 9, &array(9, &[array(7, &[vec![1], vec![0]]), array(12, &[])])),
        pair("base", 6, &1e4f32.to_le_bytes()),
    ];
    let metadata = |count: usize| [&count.to_le_bytes()[..], &pairs[..count].concat()].concat();
    let mut tensors = Tensor::samples();
    tensors
        .retain(|tensor| tensor.dtype.is_float() || matches!(tensor.dtype, DType::I8 | DType::I32));
    let blocks = [&[2, 18][..], &[144]].map(|shape| Tensor::dense(DType::U8, shape, Order::C));
    vec![
        written_gguf(&metadata(5), &[], &[]),
        written_gguf(&metadata(0), &tensors[..3], &[]),
        written_gguf(&metadata(3), &tensors[3..], &[]),
        written_gguf(&metadata(5), &blocks, &["Q4_0", "Q4_K"]),
    ]
}
