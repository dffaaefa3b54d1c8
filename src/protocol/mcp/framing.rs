//! Cutting a stream into messages, one a line, in bounded memory.

use bytes::{Buf, BytesMut};
use tokio_util::codec::Decoder;

use super::jsonrpc::{Error, Invalid, Message};
use crate::util::files::BOM;
use crate::util::text;

/// The most that one message may be, in either direction. A screenshot in base64 is a few MiB.
pub const MESSAGE_LIMIT: usize = 32 << 20;
/// A read buffer that has grown past this is given back when it empties.
const BUFFER_KEPT: usize = 64 << 10;

pub fn too_large(what: &str) -> Error {
    let limit = text::size(MESSAGE_LIMIT as u64);
    Error::new(Error::INVALID_REQUEST, format!("The {what} is too large: the limit for one message is {limit}."))
}

/// What to make of a client's line that was too long: a request is refused, and an answer becomes an error.
pub fn instead_of_too_long(outline: &[u8]) -> Result<Message, Invalid> {
    match Message::parse(outline) {
        Ok(Message::Response { id, .. }) => Ok(Message::Response { id, outcome: Err(too_large("client's answer")) }),
        Ok(Message::Request { id, .. }) => Err(Invalid { id: Some(id), error: too_large("request") }),
        _ => Err(Invalid { id: None, error: too_large("message") }),
    }
}

pub enum Line {
    Whole(BytesMut),
    /// The outline of a line that passed the limit, which is enough to tell whose it was.
    TooLong(Vec<u8>),
}

pub struct Lines {
    limit: usize,
    /// How much of the buffer is known to hold no newline.
    searched: usize,
    outline: Option<Outline>,
}

impl Default for Lines {
    fn default() -> Self {
        Self { limit: MESSAGE_LIMIT, searched: 0, outline: None }
    }
}

impl Lines {
    #[cfg(any(test, fuzzing))]
    pub fn with_limit(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// The next line without its newline, if the buffer holds one.
    pub fn next(&mut self, buffer: &mut BytesMut) -> Option<Line> {
        let newline = memchr::memchr(b'\n', &buffer[self.searched..]).map(|at| at + self.searched);
        let length = newline.unwrap_or(buffer.len());
        if self.outline.is_none() && length <= self.limit && newline.is_none() {
            self.searched = length;
            return None;
        }
        self.searched = 0;
        let taken = buffer.split_to(length);
        buffer.advance(usize::from(newline.is_some()));
        if length > BUFFER_KEPT {
            *buffer = BytesMut::from(&buffer[..]);
        }
        if self.outline.is_none() && length <= self.limit {
            return Some(Line::Whole(taken));
        }
        self.outline.get_or_insert_default().absorb(&taken);
        newline.and_then(|_| self.outline.take()).map(|outline| Line::TooLong(outline.into_json()))
    }
}

impl Decoder for Lines {
    type Item = Line;
    type Error = std::io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Line>, Self::Error> {
        Ok(self.next(buffer))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> Result<Option<Line>, Self::Error> {
        let has_begun_line = !buffer.is_empty() || self.outline.is_some();
        if has_begun_line && !buffer.ends_with(b"\n") {
            buffer.extend_from_slice(b"\n");
        }
        Ok(self.next(buffer))
    }
}

/// The top level of a JSON object, with nested values emptied. The id may come before or after the
/// bulk of a message, so all of it has to be read.
#[derive(Default)]
struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    const LIMIT: usize = 4096;

    fn absorb(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let outer = self.depth;
            match (self.in_string, byte) {
                (true, _) if self.escaped => self.escaped = false,
                (true, b'\\') => self.escaped = true,
                (_, b'"') => self.in_string = !self.in_string,
                (false, b'{' | b'[') => self.depth += 1,
                (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if outer.min(self.depth) <= 1 && self.kept.len() < Self::LIMIT {
                self.kept.push(byte);
            }
        }
    }

    fn into_json(self) -> Vec<u8> {
        self.kept.strip_prefix(BOM.as_bytes()).unwrap_or(&self.kept).to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_outlined_and_its_neighbours_are_whole_however_the_stream_is_cut() {
        let long = r#"{"result":{"id":1,"text":"}]\"\\","list":[[{"id":2}]]},"id":3}"#;
        let stream = format!("first\n{long}\n\nlast\n");
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut rest = stream.as_bytes();
            let mut lines = Lines::with_limit(20);
            let mut buffer = BytesMut::new();
            let mut seen = Vec::new();
            while !rest.is_empty() {
                buffer.extend_from_slice(rest.split_off(..random.usize(1..=rest.len())).unwrap());
                seen.extend(std::iter::from_fn(|| lines.next(&mut buffer)).map(|line| match line {
                    Line::Whole(line) => String::from_utf8_lossy(&line).into_owned(),
                    Line::TooLong(outline) => format!("outline {}", String::from_utf8_lossy(&outline)),
                }));
            }
            assert_eq!(seen, ["first", r#"outline {"result":{},"id":3}"#, "", "last"], "seed {seed}");
        }
    }

    #[test]
    fn a_long_line_keeps_its_id_behind_a_byte_order_mark_and_without_its_newline() {
        let mut lines = Lines::with_limit(20);
        let mut buffer = BytesMut::from(concat!("\u{feff}", r#"{"result":{"text":"long"},"id":3}"#));
        assert!(lines.next(&mut buffer).is_none());
        let Ok(Some(Line::TooLong(outline))) = lines.decode_eof(&mut buffer) else { panic!("the line was lost") };
        assert_eq!(outline, br#"{"result":{},"id":3}"#);
    }
}
