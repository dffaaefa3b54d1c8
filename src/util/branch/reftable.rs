//! Finding `HEAD` in Git's reftable format: a stack of tables, each with the references that one change has set.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Head;
use crate::util::files;

const LIST_LIMIT: u64 = 64 << 10;
/// Names are sorted, and only a few such as `AUTO_MERGE` come before `HEAD`, so it is near a table's start.
const START_READ: u64 = 8 << 10;
const HEAD: &[u8] = b"HEAD";

pub(super) fn head(folder: &Path) -> Option<Head> {
    // Git deletes tables as it merges them, and the list then names others.
    (0..2).find_map(|_| newest_head(folder))
}

fn newest_head(folder: &Path) -> Option<Head> {
    for name in files::read_text(&folder.join("tables.list"), LIST_LIMIT).ok()?.lines().rev() {
        let path = Some(folder.join(name)).filter(|path| path.is_file())?;
        let mut start = Vec::new();
        File::open(path).ok()?.take(START_READ).read_to_end(&mut start).ok()?;
        if let Some(head) = head_in(&start) {
            return Some(head);
        }
    }
    None
}

fn head_in(table: &[u8]) -> Option<Head> {
    let (mut records, hash_length) = first_records(table)?;
    let mut name = Vec::new();
    while name.as_slice() < HEAD {
        // A name is given as what it does not share with the one before.
        name.truncate(records.number()?);
        let length_and_type = records.number()?;
        name.extend(records.take(length_and_type >> 3)?);
        let _update = records.number()?;
        let value = match length_and_type & 7 {
            0 => None,
            hashes @ (1 | 2) => Some(Head::Detached(hex::encode(&records.take(hashes * hash_length)?[..hash_length]))),
            3 => {
                let length = records.number()?;
                Some(Head::On(String::from_utf8_lossy(records.take(length)?).into_owned()))
            }
            _ => return None,
        };
        if name == HEAD {
            return value;
        }
    }
    None
}

/// The references in a table's first block, and the length of a hash.
fn first_records(table: &[u8]) -> Option<(Bytes<'_>, usize)> {
    let (header, hash_length) = match table.strip_prefix(b"REFT")?.first()? {
        1 => (24, 20),
        2 => (28, if table.get(24..28)? == b"s256" { 32 } else { 20 }),
        _ => return None,
    };
    let block_length = big_endian(table.get(header..header + 4)?.strip_prefix(b"r")?);
    // A block ends with an index of three bytes an entry, and then the number of those.
    let end = match table.get(block_length.checked_sub(2)?..block_length) {
        Some(entries) => block_length.checked_sub(2 + 3 * big_endian(entries))?,
        None => table.len(),
    };
    Some((Bytes(table.get(header + 4..end)?), hash_length))
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    /// Seven bits a byte, with the high bit set on all but the last. Each further byte also adds one.
    fn number(&mut self) -> Option<usize> {
        let mut number = 0usize;
        loop {
            let byte = self.take(1)?[0];
            number |= usize::from(byte & 0x7f);
            if byte < 0x80 {
                return Some(number);
            }
            number = number.checked_add(1)?.checked_mul(0x80)?;
        }
    }
}
