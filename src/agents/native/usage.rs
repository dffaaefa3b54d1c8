//! Reading what a built-in kind's transcripts say was used.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::spend::ledger::Entry;
use crate::util::ids;

/// A longer line is an attachment, and is passed over without being held.
const LINE_LIMIT: u64 = 16 << 20;
const BUFFER: usize = 128 << 10;
const MARKED: u64 = 1 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Takes each entry as it is read. Every response must have an id, since a reading may be repeated from any point.
/// An error ends the reading.
pub type Sink<'a> = &'a mut dyn FnMut(Entry) -> Result<()>;

/// Where a reading has ended.
pub struct End {
    /// Is handed back for the next reading. It is null for the first, and if a file other than a database has not only grown.
    pub cursor: Value,
    /// Why some of the whole transcript's use may be missing, as a phrase whose subject is the transcript.
    pub problem: Option<String>,
}

/// The reader of a transcript that has one JSON value a line. It is stored between readings, and one that cannot be
/// decoded starts the transcript again.
pub trait LineReader: Default + Serialize + DeserializeOwned {
    /// Adds the line's entries.
    fn read(&mut self, line: &[u8], entries: &mut Vec<Entry>) -> Line;

    /// For a line that gave [`Line::Other`], while none has given [`Line::Usage`].
    fn classify(line: &[u8]) -> Sign;
}

pub enum Line {
    /// It is about usage, and was understood.
    Usage,
    /// It is about usage, and was not.
    Unreadable,
    Other,
}

/// What a line says of a transcript in which no usage has been found. The last of these that a line gives counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sign {
    #[default]
    Blank,
    /// The agent writes no such line.
    Foreign,
    Familiar,
    /// A model has answered, so there should be usage.
    Answer,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor<R> {
    offset: u64,
    /// A digest of what stands before the offset. A file can be cut back and grow again between two readings.
    mark: String,
    has_usage: bool,
    sign: Sign,
    unreadable: u64,
    reader: R,
}

impl<R: LineReader> Cursor<R> {
    fn read(&mut self, line: &[u8], entries: &mut Vec<Entry>) {
        self.offset += line.len() as u64;
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        match self.reader.read(line, entries) {
            Line::Usage => self.has_usage = true,
            Line::Unreadable => self.unreadable += 1,
            Line::Other if self.has_usage || line.trim_ascii().is_empty() => {}
            Line::Other => self.sign = self.sign.max(R::classify(line)),
        }
    }

    /// A last line with no end may still be growing. It counts if it can be read, and is read again next time.
    fn read_unfinished(&mut self, file: &File, line: &[u8], entries: &mut Vec<Entry>) -> Result<End> {
        self.mark = mark(file, self.offset)?;
        let (before, known) = (self.end()?, entries.len());
        self.read(line, entries);
        Ok(if entries.len() > known { End { problem: self.end()?.problem, ..before } } else { before })
    }

    fn end(&self) -> Result<End> {
        let problem = match (self.unreadable, self.sign) {
            (1, _) => Some("has a line about usage that cannot be read".to_owned()),
            (lines @ 2.., _) => Some(format!("has {lines} lines about usage that cannot be read")),
            _ if self.has_usage => None,
            (_, Sign::Answer) => Some("has responses, but no count of their tokens".to_owned()),
            (_, Sign::Foreign) => Some("is in a format that Mainstay does not know".to_owned()),
            (_, Sign::Blank | Sign::Familiar) => None,
        };
        Ok(End { cursor: serde_json::to_value(self)?, problem })
    }
}

/// Reads a transcript from a cursor to its end. One whose name ends in `.zst` is compressed, and is read whole.
pub fn read_lines<R: LineReader>(transcript: &Path, cursor: Value, sink: Sink) -> Result<End> {
    let mut file: File = super::open(transcript)?;
    if transcript.extension().is_some_and(|extension| extension == "zst") {
        return read_from(&file, Cursor::<R>::default(), zstd::Decoder::new(&file)?, sink);
    }
    let mut cursor: Cursor<R> = serde_json::from_value(cursor).unwrap_or_default();
    if cursor.mark != mark(&file, cursor.offset)? {
        cursor = Cursor::default();
    }
    file.seek(SeekFrom::Start(cursor.offset))?;
    read_from(&file, cursor, &file, sink)
}

fn mark(file: &File, offset: u64) -> Result<String> {
    let mut before = vec![0; offset.min(MARKED) as usize];
    let length = file.read_at(&mut before, offset.saturating_sub(MARKED))?;
    Ok(ids::digest(&before[..length]))
}

fn read_from<R: LineReader>(file: &File, mut cursor: Cursor<R>, source: impl Read, sink: Sink) -> Result<End> {
    let mut source = BufReader::with_capacity(BUFFER, source);
    let mut entries = Vec::new();
    let mut line = Vec::new();
    loop {
        // Lines that are whole in the buffer are read where they are.
        let buffered = source.fill_buf()?;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', buffered) {
            cursor.read(&buffered[start..=end], &mut entries);
            entries.drain(..).try_for_each(&mut *sink)?;
            start = end + 1;
        }
        source.consume(start);
        line.clear();
        let length = source.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut line)? as u64;
        let mut end = None;
        if line.ends_with(b"\n") {
            cursor.read(&line, &mut entries);
        } else if length == LINE_LIMIT {
            cursor.offset += length + source.skip_until(b'\n')? as u64;
        } else {
            end = Some(cursor.read_unfinished(file, &line, &mut entries)?);
        }
        entries.drain(..).try_for_each(&mut *sink)?;
        if let Some(end) = end {
            return Ok(end);
        }
    }
}

pub fn has(line: &[u8], word: &str) -> bool {
    memchr::memmem::find(line, word.as_bytes()).is_some()
}
