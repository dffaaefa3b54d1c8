//! Small rules for text that comes from users and children.

/// The text without anything that could steer a terminal. Newlines and tabs stay.
pub fn printable(text: &str) -> String {
    if !text.contains(is_control) {
        return text.to_owned();
    }
    // Line by line, so that an unterminated escape sequence cannot swallow all that follows.
    text.split_inclusive('\n')
        .flat_map(|line| {
            let body = line.strip_suffix('\n');
            anstream::adapter::strip_str(body.unwrap_or(line)).chain(body.map(|_| "\n"))
        })
        .flat_map(str::chars)
        .filter(|&c| matches!(c, '\n' | '\t') || !is_control(c))
        .collect()
}

/// [`printable`], on a single line.
pub fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Control characters, and those that change the direction of text.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Characters that take no room, with which a text can hold more than it shows.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}'..='\u{206F}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}')
}

/// The text with each character that would hide or reorder a part of it written as its JSON escape.
pub fn reveal(text: &str) -> String {
    let mut revealed = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) || is_control(c) && c != '\n' {
            for unit in c.encode_utf16(&mut [0; 2]) {
                revealed += &format!("\\u{unit:04x}");
            }
        } else {
            revealed.push(c);
        }
    }
    revealed
}

/// JSON text in which each half of a surrogate pair that stands alone has become U+FFFD. JavaScript
/// writes one whenever it cuts a string through an emoji, and no Rust string can hold it.
pub fn whole_characters(json: &str) -> String {
    replace_halves(json, |_| "\\ufffd".into())
}

/// `stand_in` is given the four digits of each such half.
pub fn replace_halves(json: &str, stand_in: impl Fn(&str) -> String) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut whole = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        whole += &rest[..at];
        rest = &rest[at..];
        let (length, other) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, None),
            (Some(0xD800..0xE000), _) => (6, Some(stand_in(&rest[2..6]))),
            _ => (rest.ceil_char_boundary(2), None),
        };
        whole += other.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    whole + rest
}

/// The number of the line that holds a byte, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// An edited text with the line endings of its original, for an editor that writes only `\n`.
pub fn with_line_ends_of(original: &str, edited: String) -> String {
    if original.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited }
}

/// Length as JavaScript counts it, which is how the SDK states its limits.
pub fn utf16_len(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The first `bytes` bytes or fewer, cut on a character boundary.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The last `bytes` bytes or fewer, cut on a character boundary.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The text, or its first `chars` characters ending in an ellipsis.
pub fn shorten(text: &str, chars: usize) -> String {
    if text.chars().nth(chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(chars.saturating_sub(1)).chain(['…']).collect()
}

/// `; did you mean "x"?` when one of the choices is close to the word, else nothing.
pub fn suggestion<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let word = shorten(word, 128).to_lowercase();
    choices
        .into_iter()
        .map(|choice| (strsim::jaro_winkler(&word, &choice.to_lowercase()), choice))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(String::new, |(_, choice)| format!("; did you mean {choice:?}?"))
}

/// A size in the largest binary unit that it fills: `64 KiB`, `1.5 MiB`.
pub fn size(bytes: u64) -> String {
    let (unit, name) = match bytes {
        ..0x400 => return format!("{bytes} bytes"),
        0x400..0x10_0000 => (1 << 10, "KiB"),
        0x10_0000..0x4000_0000 => (1 << 20, "MiB"),
        _ => (1 << 30, "GiB"),
    };
    let decimals = usize::from(!bytes.is_multiple_of(unit));
    format!("{:.decimals$} {name}", bytes as f64 / unit as f64)
}

/// Words as a sentence lists them: `a, b and c`, where `conjunction` is "and".
pub fn listed(words: &[impl AsRef<str>], conjunction: &str) -> String {
    let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    match words.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => words.concat(),
    }
}

/// The text without surrounding whitespace, unless that is all there is.
pub fn unless_blank(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_steers_a_terminal_is_printable() {
        for (raw, shown) in [
            ("\x1b[31mred\x1b[0m", "red"),
            ("\x1b]0;title\x07text", "text"),
            ("\x1b]0;never ends\nnext line", "\nnext line"),
            ("a\rb\x08c\u{9b}d\u{202e}e", "abcde"),
            ("tab\there\nété 🚀", "tab\there\nété 🚀"),
        ] {
            assert_eq!(printable(raw), shown);
        }
    }

    #[test]
    fn only_a_lone_half_of_a_pair_is_replaced() {
        assert_eq!(
            whole_characters(r#""\ud83d\ude80 \ud83d \ude80 \\ud83d \é\"#),
            r#""\ud83d\ude80 \ufffd \ufffd \\ud83d \é\"#
        );
    }

    #[test]
    fn a_tail_starts_on_a_whole_character() {
        assert_eq!(tail("a🚀b", 4), "b");
        assert_eq!(tail("a🚀b", 5), "🚀b");
        assert_eq!(tail("ab", 9), "ab");
    }
}
