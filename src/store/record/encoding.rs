//! A call as bytes: a length of four bytes, and then its fields in order. A number has seven bits to a byte, and a text
//! follows its length. This is on disk, so a new field goes at the end, and must do without in older calls.

use std::io::{self, Read};

use crate::domain::calls::{Entry, Method, Outcome, Payload};

const PREFIX: usize = 4;
/// Far more than the settings allow. A length above it is damage.
const LARGEST: usize = 4 << 20;

pub fn append(call: &Entry, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend([0; PREFIX]);
    let Entry { id, at, micros, outcome, method, child_serial, generation, log_end, is_withheld, .. } = *call;
    for number in [id, at, micros, outcome as u64, method as u64, child_serial, generation, log_end, is_withheld.into()]
    {
        put_number(out, number);
    }
    for text in [call.server, &call.tool, call.kind, call.session, call.cwd, call.allowed_by, call.child] {
        put_text(out, text);
    }
    for payload in [&call.arguments, &call.result] {
        put_text(out, &payload.text);
        put_number(out, payload.bytes);
        put_number(out, payload.is_cut.into());
    }
    put_text(out, &call.error);
    put_text(out, &call.log);
    let length = (out.len() - start - PREFIX) as u32;
    out[start..start + PREFIX].copy_from_slice(&length.to_le_bytes());
}

fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    put_number(out, text.len() as u64);
    out.extend_from_slice(text.as_bytes());
}

/// Hands over each call. One that is damaged is passed over, and one that a crash cut short is the last.
pub fn read(mut source: impl Read, mut visit: impl FnMut(&Entry)) -> io::Result<()> {
    let mut body = Vec::new();
    let mut prefix = [0; PREFIX];
    let mut fill = |buffer: &mut [u8]| match source.read_exact(buffer) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        outcome => outcome.map(|()| true),
    };
    while fill(&mut prefix)? {
        let length = u32::from_le_bytes(prefix) as usize;
        body.resize(length.min(LARGEST), 0);
        if length > LARGEST || !fill(&mut body)? {
            break;
        }
        if let Some(call) = Fields(&body).call() {
            visit(&call);
        }
    }
    Ok(())
}

/// How many bytes the first calls take, of which as many are counted as fit in `room`.
pub(super) fn fitting(calls: &[u8], room: u64) -> usize {
    let mut end = 0;
    while let Some(prefix) = calls[end..].first_chunk() {
        let next = end + PREFIX + u32::from_le_bytes(*prefix) as usize;
        if next as u64 > room {
            break;
        }
        end = next;
    }
    end
}

/// How many bytes the first call takes.
pub(super) fn first_length(calls: &[u8]) -> u64 {
    calls.first_chunk().map_or(0, |prefix| PREFIX as u64 + u64::from(u32::from_le_bytes(*prefix)))
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn call(&mut self) -> Option<Entry<'a>> {
        Some(Entry {
            id: self.number()?,
            at: self.number()?,
            micros: self.number()?,
            outcome: *Outcome::ALL.get(self.number()? as usize)?,
            method: *Method::ALL.get(self.number()? as usize)?,
            child_serial: self.number()?,
            generation: self.number()?,
            log_end: self.number()?,
            is_withheld: self.number()? != 0,
            server: self.text()?,
            tool: self.text()?.into(),
            kind: self.text()?,
            session: self.text()?,
            cwd: self.text()?,
            allowed_by: self.text()?,
            child: self.text()?,
            arguments: self.payload()?,
            result: self.payload()?,
            error: self.text()?.into(),
            log: self.text()?.into(),
        })
    }

    fn payload(&mut self) -> Option<Payload<'a>> {
        Some(Payload { text: self.text()?.into(), bytes: self.number()?, is_cut: self.number()? != 0 })
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = self.number()? as usize;
        str::from_utf8(self.0.split_off(..length)?).ok()
    }

    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASED: &[u8] = b"\x2c\0\0\0\xac\x02\x02\x03\x05\x01\x04\x05\x06\0\
        \x01s\x02\xc3\xa9\x01k\x01i\x01/\x01r\x01c\x02{}\x02\0\x02[1\x09\x01\x04late\x03log";

    fn call() -> Entry<'static> {
        Entry {
            id: 300,
            at: 2,
            micros: 3,
            outcome: Outcome::Timeout,
            method: Method::Prompt,
            child_serial: 4,
            generation: 5,
            log_end: 6,
            is_withheld: false,
            server: "s",
            tool: "é".into(),
            kind: "k",
            session: "i",
            cwd: "/",
            allowed_by: "r",
            child: "c",
            arguments: Payload { text: "{}".into(), bytes: 2, is_cut: false },
            result: Payload { text: "[1".into(), bytes: 9, is_cut: true },
            error: "late".into(),
            log: "log".into(),
        }
    }

    fn count_in(bytes: &[u8]) -> usize {
        let mut count = 0;
        read(bytes, |found| count += usize::from(*found == call())).unwrap();
        count
    }

    #[test]
    fn the_released_form_is_written_and_read() {
        let mut bytes = Vec::new();
        append(&call(), &mut bytes);
        assert_eq!((&bytes[..], count_in(RELEASED)), (RELEASED, 1));
    }

    #[test]
    fn damage_costs_no_earlier_call() {
        let two = RELEASED.repeat(2);
        for at in RELEASED.len()..two.len() {
            let mut changed = two.clone();
            changed[at] = 0xff;
            assert_eq!((count_in(&two[..at]), count_in(&changed)), (1, 1), "{at}");
        }
    }
}
