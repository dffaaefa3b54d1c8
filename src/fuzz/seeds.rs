//! The tests' own data, as first inputs.

use super::in_checkout;

/// The files that a pattern matches in the checkout.
pub fn files(pattern: &str) -> Vec<String> {
    let checkout = glob::Pattern::escape(in_checkout("").to_str().unwrap());
    let paths = glob::glob(&format!("{checkout}{pattern}")).unwrap();
    let texts: Vec<_> = paths.map(|path| std::fs::read_to_string(path.unwrap()).unwrap()).collect();
    assert!(!texts.is_empty(), "no file matches {pattern}");
    texts
}

/// Those files, a few lines at a time.
pub fn excerpts(pattern: &str) -> Vec<String> {
    let mut excerpts = Vec::new();
    for text in files(pattern) {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        excerpts.extend(lines.chunks(3).map(<[_]>::concat));
    }
    excerpts
}

/// The strings in the unit tests of a source file. So a fault that has become a test is a seed too.
pub fn strings_in_tests(source: &str) -> Vec<String> {
    let code = std::fs::read_to_string(in_checkout(source)).unwrap();
    let (_, mut rest) = code.split_once("mod tests {").unwrap();
    let mut strings = Vec::new();
    while let Some(quote) = rest.find('"') {
        if rest[..quote].ends_with("r#") {
            let (string, after) = rest[quote + 1..].split_once("\"#").unwrap();
            strings.push(string.to_owned());
            rest = after;
        } else {
            let (string, after) = unescaped(&rest[quote + 1..]);
            strings.push(string);
            rest = after;
        }
    }
    strings
}

/// A Rust string up to its closing quote, and what follows that.
fn unescaped(code: &str) -> (String, &str) {
    let mut string = String::new();
    let mut characters = code.chars();
    while let Some(character) = characters.next().filter(|character| *character != '"') {
        string.push(match (character == '\\').then(|| characters.next()).flatten() {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('0') => '\0',
            escaped => escaped.unwrap_or(character),
        });
    }
    (string, characters.as_str())
}

pub fn bytes(texts: impl IntoIterator<Item = String>) -> Vec<Vec<u8>> {
    texts.into_iter().map(String::into_bytes).collect()
}
