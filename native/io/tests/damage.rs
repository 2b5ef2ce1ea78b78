//! Files with one flaw each, which the libraries below the readers let through.

use tandem_base::view::View;
use tandem_base::view::testing::CONTEXT;
use tandem_base::{Layout, Result};
use tandem_io::archive::Archive;
use tandem_io::{Format, Output, Section, Stream};

fn npz(names: &[&str]) -> Vec<u8> {
    let views = vec![View::of(&[7u8], Layout::vector(0, 1)).unwrap(); names.len()];
    let names: Vec<String> = names.iter().map(|&name| name.into()).collect();
    let mut bytes = Vec::new();
    tandem_io::write(CONTEXT, Format::Npz, &views, &names, &[], Output::Stream(&mut bytes))
        .unwrap();
    bytes
}

fn open(bytes: &[u8]) -> Result<Archive> {
    Archive::open(Format::Npz, Section::spool(CONTEXT, &mut &*bytes, u64::MAX)?)
}

/// Replaces the last `times` of `old`. The directory has the last copy of a name.
fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8], times: usize) -> Vec<u8> {
    for _ in 0..times {
        let at = memchr::memmem::rfind(&bytes, old).unwrap();
        bytes[at..at + old.len()].copy_from_slice(new);
    }
    bytes
}

#[track_caller]
fn refuses<T>(outcome: Result<T>, words: &str) {
    let message = outcome.err().expect("it is accepted").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_name_that_is_damaged_in_the_directory_fails_alone() {
    let archive = open(&replaced(npz(&["bias", "gain"]), b"gain", b"gaim", 1)).unwrap();
    assert!(archive.header(0).is_ok());
    refuses(archive.header(1), "another name for 'gain.npy'");
}

#[test]
fn damage_cannot_hide_a_member() {
    let whole = npz(&["bias", "gain"]);
    refuses(open(&replaced(whole.clone(), b"gain.npy", b"gain.np/", 1)), "another name");
    for count in [0, 1] {
        let end = [b"PK\x05\x06\0\0\0\0", &[count, 0, count, 0][..]].concat();
        let damaged = replaced(whole.clone(), b"PK\x05\x06\0\0\0\0\x02\0\x02\0", &end, 1);
        refuses(open(&damaged), "more members than its directory counts");
    }
}

#[test]
fn two_entries_never_get_one_name() {
    // In code page 437, 0x82 is the letter that UTF-8 spells in two bytes.
    refuses(open(&replaced(npz(&["é", "_"]), b"_.npy", b"\x82.npy", 2)), "same name");
    let suffixes = npz(&["a", "a.npy", "a.npy.npy"]);
    assert_eq!(open(&suffixes).unwrap().names(), ["a", "a.npy", "a.npy.npy"]);
    let suffixes = npz(&["abcde", "abcde.npy", "_"]);
    refuses(open(&replaced(suffixes, b"_.npy", b"abcde", 2)), "same name");
}

#[test]
fn every_64_bit_end_record_is_held_to_the_limit() {
    let record = [&b"PK\x06\x06"[..], &[0; 28], &(1u64 << 30).to_le_bytes(), &[0; 16]].concat();
    let (locator, end) = ([&b"PK\x06\x07"[..], &[0; 16]].concat(), npz(&[]));
    let ending = |parts: &[&[u8]]| open(&[npz(&["a"]), parts.concat()].concat());
    refuses(ending(&[&record, &locator, &end, &end]), "over the limit");
    refuses(ending(&[&record, &[0; 8], &locator, &end]), "64-bit end record is damaged");
}

#[test]
fn an_npy_header_has_no_sum_and_no_size_that_wraps() {
    for (descr, shape, words) in [
        ("|u1", "(4611686018427387904, 1 + 1+1+1)", "arithmetic"),
        ("|u1", "(3-1,)", "arithmetic"),
        ("|u1", "(-1,)", "not valid"),
        ("<f8", "(4611686018427387904,)", "address space"),
    ] {
        let dict = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}\n");
        let file = [b"\x93NUMPY\x01\0", &[dict.len() as u8, 0][..], dict.as_bytes()].concat();
        refuses(Format::Npy.read_header(&mut Stream::new(&file[..], None)), words);
    }
}
