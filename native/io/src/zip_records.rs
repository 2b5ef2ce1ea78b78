//! Checks of a zip archive's records that the `zip` crate leaves out, or makes too late. Its own
//! comparison of a member's two headers is no substitute: it refuses files that NumPy reads.

use memchr::memmem;
use tandem_base::{Result, ensure, error};

use crate::Section;
use crate::archive::check_member_count;
use crate::source::{read_bytes, read_vec};

/// A record's signature, and the bytes of its fixed part.
struct Record(&'static [u8; 4], usize);

const MEMBER: Record = Record(b"PK\x03\x04", 30);
const LISTING: Record = Record(b"PK\x01\x02", 46);
const END_64: Record = Record(b"PK\x06\x06", 56);
const LOCATOR: Record = Record(b"PK\x06\x07", 20);
const END: Record = Record(b"PK\x05\x06", 22);

/// The end records, with the longest comment that can follow them.
const MAX_TAIL_BYTES: u64 = (END_64.1 + LOCATOR.1 + END.1 + 0xffff) as u64;

impl Record {
    /// The record that ends at `end` in `bytes`, if it is of this kind.
    fn ending_at<'a>(&self, bytes: &'a [u8], end: usize) -> Option<&'a [u8]> {
        Some(&bytes[end.checked_sub(self.1)?..end]).filter(|record| record.starts_with(self.0))
    }

    /// The name of the record at `start`, whose length is at `length_at` in it.
    fn name(&self, file: &Section, start: u64, length_at: usize) -> Result<Vec<u8>> {
        let mut cursor = file.at(start);
        let fixed = read_vec(&mut cursor, self.1)?;
        read_vec(&mut cursor, short(&fixed, length_at))
    }
}

fn short(record: &[u8], at: usize) -> usize {
    u16::from_le_bytes([record[at], record[at + 1]]).into()
}

/// Refuses at once what the crate would first search the file for, or reserve memory for. It falls
/// back on earlier end records, so all of them count.
pub(crate) fn check_tail(file: &Section) -> Result<()> {
    let length = file.end().min(MAX_TAIL_BYTES);
    let tail = read_vec(&mut file.at(file.end() - length), length as usize)?;
    let mut ends = memmem::find_iter(&tail, END.0).peekable();
    ensure!(ends.peek().is_some(), Format, "the archive is truncated: its directory is missing");
    for end in ends.filter(|&end| LOCATOR.ending_at(&tail, end).is_some()) {
        let record = (END_64.ending_at(&tail, end - LOCATOR.1))
            .ok_or_else(|| error!(Format, "the archive's 64-bit end record is damaged"))?;
        check_member_count(u64::from_le_bytes(read_bytes(&mut &record[32..])?))?;
    }
    Ok(())
}

/// No checksum covers a name, so its two copies must agree: in the listing, and at the member.
pub(crate) fn check_name(file: &Section, listing: u64, member: u64) -> Result<()> {
    let own = MEMBER.name(file, member, 26)?;
    ensure!(
        own == LISTING.name(file, listing, 28)?,
        Format,
        "the archive is damaged: its directory has another name for '{}'",
        String::from_utf8_lossy(&own)
    );
    Ok(())
}

/// The crate trusts the count of members, so one that is too low would hide the rest. `last` is the
/// position of the last listing that it read.
pub(crate) fn check_all_listed(file: &Section, last: Option<u64>) -> Result<()> {
    let (next, unlisted) = match last {
        None => (0, MEMBER),
        Some(start) => {
            let fixed = read_vec(&mut file.at(start), LISTING.1)?;
            let varying: usize = [28, 30, 32].map(|at| short(&fixed, at)).iter().sum();
            (start + (LISTING.1 + varying) as u64, LISTING)
        }
    };
    ensure!(
        &read_bytes(&mut file.at(next))? != unlisted.0,
        Format,
        "the archive is damaged: it has more members than its directory counts"
    );
    Ok(())
}
