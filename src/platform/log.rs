//! What one generation of a child has written, within a fixed size.

use std::borrow::Cow;

use crate::util::secrets::{self, Secret};
use crate::util::text;

/// The most that a log holds.
pub const LIMIT: usize = 1 << 20;
/// What is left when a full log makes room. Dropping a quarter at a time keeps appends cheap.
const AFTER_TRIM: usize = LIMIT / 4 * 3;
/// Enough of stderr for a stack trace and the message above it.
const STDERR_BYTES: usize = 4096;
const STDERR_LINES: usize = 30;
/// How much is shown on either side of a moment.
const EXCERPT_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Stdout,
    Stderr,
    /// Mainstay's own remarks about the child.
    Supervisor,
}

#[derive(Default)]
pub struct Log {
    text: String,
    /// How many older bytes have made room.
    dropped: u64,
    source: Option<Source>,
    stderr: String,
    secrets: Vec<Secret>,
}

impl Log {
    /// Masks these values in all later output, and in the record of calls.
    pub fn conceal(&mut self, values: impl IntoIterator<Item = String>) {
        self.secrets.extend(values.into_iter().filter_map(|value| secrets::learn(&value)));
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.iter().fold(text.into(), |text, secret| {
            if text.contains(&**secret) { text.replace(&**secret, "***").into() } else { text }
        })
    }

    pub fn append(&mut self, source: Source, text: &str) {
        let text = self.mask(text);
        if text.is_empty() {
            return;
        }
        if self.source.replace(source) != Some(source) {
            if !self.text.is_empty() && !self.text.ends_with('\n') {
                self.text.push('\n');
            }
            self.text.push_str(match source {
                Source::Stdout => "[stdout] ",
                Source::Stderr => "[stderr] ",
                Source::Supervisor => "[mainstay] ",
            });
        }
        self.text.push_str(&text);
        if self.text.len() > LIMIT {
            self.keep_last(AFTER_TRIM);
        }
        if source == Source::Stderr {
            self.stderr.push_str(text::tail(&text, STDERR_BYTES));
            self.stderr = text::tail(&self.stderr, STDERR_BYTES).to_owned();
        }
    }

    pub fn keep_last(&mut self, bytes: usize) {
        let kept = text::tail(&self.text, bytes).to_owned();
        self.dropped += (self.text.len() - kept.len()) as u64;
        self.text = kept;
    }

    /// For a log to which nothing more is written.
    pub fn forget_secrets(&mut self) {
        self.secrets = Vec::new();
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_truncated(&self) -> bool {
        self.dropped > 0
    }

    /// The position after the last byte, counted from the first ever written.
    pub fn end(&self) -> u64 {
        self.dropped + self.text.len() as u64
    }

    /// What is still held of the text after an earlier [`Log::end`].
    pub fn since(&self, position: u64) -> &str {
        text::tail(&self.text, self.end().saturating_sub(position) as usize)
    }

    /// How many bytes after an earlier [`Log::end`] are no longer held.
    pub fn dropped_since(&self, position: u64) -> u64 {
        self.dropped.saturating_sub(position)
    }

    /// Whether the text at an earlier [`Log::end`] is still held.
    pub fn holds(&self, position: u64) -> bool {
        position > self.dropped || self.dropped == 0
    }

    /// The last lines up to such a position.
    pub fn before(&self, position: u64) -> &str {
        let all = text::head(&self.text, position.saturating_sub(self.dropped) as usize);
        let last = text::tail(all, EXCERPT_BYTES);
        let whole_lines = last.split_once('\n').map(|(_, lines)| lines);
        whole_lines.filter(|lines| last.len() < all.len() && !lines.is_empty()).unwrap_or(last)
    }

    /// The first lines after it.
    pub fn after(&self, position: u64) -> &str {
        let all = self.since(position);
        let first = text::head(all, EXCERPT_BYTES);
        first.rsplit_once('\n').filter(|_| first.len() < all.len()).map_or(first, |(lines, _)| lines)
    }

    /// The end of the output, short enough to quote.
    pub fn last_words(&self) -> String {
        let lines = text::tail(&self.text, 1000).lines().map(|line| line.trim_start_matches("[stdout] ").trim());
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(10)..].join("\n")
    }

    pub fn last_stderr(&self) -> Option<String> {
        let lines: Vec<_> = self.stderr.trim_end().lines().collect();
        (!lines.is_empty()).then(|| lines[lines.len().saturating_sub(STDERR_LINES)..].join("\n"))
    }
}

/// The line above a generation's output, where several are shown together.
pub fn heading(generation: u64) -> String {
    format!("--- generation {generation} ---")
}

/// The line that stands for output that has made room.
pub fn cut(bytes: u64) -> String {
    format!("--- cut: {bytes} bytes are no longer kept ---")
}

/// Takes the text out of a read buffer, leaving a character that the read cut short for the next one.
pub fn take_text(buffer: &mut Vec<u8>) -> String {
    let unfinished = buffer.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    let whole = buffer.len() - unfinished;
    let text = String::from_utf8_lossy(&buffer[..whole]).into_owned();
    buffer.drain(..whole);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_change_of_source_starts_a_labelled_line() {
        let mut log = Log::default();
        log.conceal(["hunter2-hunter2".to_owned(), "one".to_owned()]);
        log.append(Source::Stdout, "one");
        log.append(Source::Stdout, " two");
        log.append(Source::Stderr, "key hunter2-hunter2\n");
        log.append(Source::Stdout, "three\n");
        assert_eq!(log.text(), "[stdout] one two\n[stderr] key ***\n[stdout] three\n");
        assert_eq!(log.last_stderr().as_deref(), Some("key ***"));
    }

    #[test]
    fn a_flood_keeps_the_newest_text_and_the_last_stderr() {
        let mut log = Log::default();
        log.append(Source::Stderr, "the cause\n");
        for _ in 0..100 {
            log.append(Source::Stdout, &"é".repeat(30_001));
        }
        let position = log.end();
        log.append(Source::Stdout, "newest");
        assert!(log.is_truncated() && log.text().len() <= LIMIT);
        assert_eq!((log.since(position), log.since(0)), ("newest", log.text()));
        assert_eq!(log.last_stderr().as_deref(), Some("the cause"));
    }

    #[test]
    fn a_character_split_between_reads_stays_whole() {
        let mut buffer = b"a\xffb\xf0\x9f".to_vec();
        assert_eq!(take_text(&mut buffer), "a\u{fffd}b");
        buffer.extend(b"\x9a\x80");
        assert_eq!(take_text(&mut buffer), "🚀");
    }
}
