//! What an agent's own parser accepts in its settings.

use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde::de::IgnoredAny;

use crate::util::text::whole_characters;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Strict,
    /// But no trailing commas.
    Comments,
}

impl Syntax {
    pub fn check(self, text: &str) -> serde_json::Result<()> {
        let text = whole_characters(text);
        let spans = if self == Self::Comments { comment_spans(&text) } else { Vec::new() };
        let mut json = text.into_bytes();
        // Blanked and not cut out, so that a complaint has the right line.
        for at in spans.into_iter().flatten() {
            if json[at] != b'\n' {
                json[at] = b' ';
            }
        }
        serde_json::from_slice::<IgnoredAny>(&json).map(drop)
    }
}

pub fn comments(text: &str) -> Vec<String> {
    let text = whole_characters(text);
    comment_spans(&text).into_iter().map(|span| text[span].trim_end().to_owned()).collect()
}

/// As far as the text can be read.
fn comment_spans(text: &str) -> Vec<Range<usize>> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut spans = Vec::new();
    while let Ok(Some(token)) = scanner.scan() {
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            spans.push(scanner.token_start()..scanner.token_end());
        }
    }
    spans
}
