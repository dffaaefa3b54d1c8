//! Taking secrets out of a text, in one pass however many there are.

use std::borrow::Cow;
use std::fmt::Write;

use crate::config::secrets::{KEY_PREFIXES, SHORTEST_KEY};

const STAND_IN: &str = "***";

pub struct Mask {
    /// A bit for each pair of bytes with which something to hide begins. Most of a text goes no further than this.
    beginnings: Box<[u64; 1024]>,
    /// Sorted, so that those which begin alike are together.
    spellings: Vec<String>,
}

impl Mask {
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut spellings: Vec<_> = secrets.into_iter().flat_map(|secret| spellings(secret.as_ref())).collect();
        spellings.retain(|spelling| spelling.len() >= 2);
        spellings.sort_unstable();
        spellings.dedup();
        let mut beginnings = Box::new([0; 1024]);
        for text in spellings.iter().map(String::as_str).chain(KEY_PREFIXES) {
            let (word, bit) = place_of(text.as_bytes());
            beginnings[word] |= bit;
        }
        Self { beginnings, spellings }
    }

    /// A text that `is_cut` may end in the middle of a secret.
    pub fn apply<'a>(&self, text: &'a str, is_cut: bool) -> Cow<'a, str> {
        let mut masked = String::new();
        let mut done = 0;
        for (at, pair) in text.as_bytes().windows(2).enumerate() {
            let (word, bit) = place_of(pair);
            if self.beginnings[word] & bit == 0 {
                continue;
            }
            let (before, rest) = text.as_bytes().split_at(at);
            let Some(length) = self.secret_at(rest, is_cut).max(key_at(before, rest, is_cut)) else { continue };
            // Secrets that overlap get one stand-in.
            if at >= done {
                masked.extend([&text[done..at], STAND_IN]);
            }
            done = done.max(at + length);
        }
        if done == 0 { text.into() } else { (masked + &text[done..]).into() }
    }

    /// The length of the longest secret with which `rest` begins.
    fn secret_at(&self, rest: &[u8], is_cut: bool) -> Option<usize> {
        let pair = &rest[..2];
        let first = self.spellings.partition_point(|spelling| spelling.as_bytes() < pair);
        let alike = self.spellings[first..].iter().map(String::as_bytes).take_while(|it| it.starts_with(pair));
        let found = alike.filter(|secret| rest.starts_with(secret) || is_cut && secret.starts_with(rest));
        found.map(|secret| secret.len().min(rest.len())).max()
    }
}

fn place_of(text: &[u8]) -> (usize, u64) {
    let pair = usize::from(u16::from_be_bytes([text[0], text[1]]));
    (pair / 64, 1 << (pair % 64))
}

/// The length of the word with which `rest` begins, if it has the shape of a well-known kind of key.
fn key_at(before: &[u8], rest: &[u8], is_cut: bool) -> Option<usize> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let follows_escape = matches!(before, [.., b'\\', b'n' | b'r' | b't']);
    if before.last().is_some_and(is_in_word) && !follows_escape {
        return None;
    }
    let prefix = KEY_PREFIXES.iter().find(|prefix| rest.starts_with(prefix.as_bytes()))?;
    // The parts of a JSON web token have dots between them.
    let length = rest.iter().take_while(|byte| is_in_word(byte) || **byte == b'.' && *prefix == "eyJ").count();
    (length >= SHORTEST_KEY || is_cut && length == rest.len()).then_some(length)
}

/// A secret as it is, as JSON's encoders write it, and as it reads in JSON that is itself the text of a result.
fn spellings(secret: &str) -> Vec<String> {
    let secret = secret.strip_prefix("Bearer ").unwrap_or(secret);
    let plain = escape(secret, |_| false);
    let once = [
        escape(secret, |c| !c.is_ascii()),
        escape(secret, |c| matches!(c, '<' | '>' | '&')),
        plain.replace('/', "\\/"),
        plain,
    ];
    let twice = once.each_ref().map(|text| escape(text, |_| false));
    once.into_iter().chain(twice).chain([secret.to_owned()]).collect()
}

/// The inside of a JSON string, from an encoder that writes some characters by their numbers.
fn escape(text: &str, is_numbered: fn(char) -> bool) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    let mut escaped = String::new();
    for c in quoted[1..quoted.len() - 1].chars() {
        if !is_numbered(c) {
            escaped.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_however_json_spells_it() {
        let mask =
            Mask::new(["hunter2-hunter2", "hunter2-hunter2-longer", "r2-overlap", "pä\"ss/wo&rd", "Bearer tok-12345"]);
        for (text, expected) in [
            ("nothing here, hunter", "nothing here, hunter"),
            ("a hunter2-hunter2 b hunter2-hunter2", "a *** b ***"),
            ("hunter2-hunter2-longer!", "***!"),
            ("(hunter2-hunter2-overlap)", "(***)"),
            (r#"é pä\"ss/wo&rd é"#, "é *** é"),
            (r#"p\u00e4\"ss/wo&rd"#, "***"),
            (r#"pä\"ss/wo\u0026rd"#, "***"),
            (r#"pä\"ss\/wo&rd"#, "***"),
            (r#"pä\\\"ss/wo&rd"#, "***"),
            ("token=tok-12345", "token=***"),
        ] {
            assert_eq!(mask.apply(text, false), expected);
        }
    }

    #[test]
    fn a_well_known_kind_of_key_is_masked_without_being_known() {
        let mask = Mask::new([""; 0]);
        for (text, expected) in [
            (r#""ghp_0123456789abcdefghij"."#, r#""***"."#),
            (r"one\nsk-0123456789abcdefghij", r"one\n***"),
            ("Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln ok", "Bearer *** ok"),
            ("task-0123456789abcdefghij sk-SK", "task-0123456789abcdefghij sk-SK"),
        ] {
            assert_eq!(mask.apply(text, false), expected);
        }
    }

    #[test]
    fn a_cut_leaves_no_beginning_of_a_secret() {
        let mask = Mask::new(["hunter2-hunter2"]);
        assert_eq!(mask.apply("key hunter2-hun", true), "key ***");
        assert_eq!(mask.apply("key ghp_01234", true), "key ***");
        assert_eq!(mask.apply("key hunter2-hun", false), "key hunter2-hun");
    }
}
