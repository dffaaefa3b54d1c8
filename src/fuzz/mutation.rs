//! Changes to an input that mostly leave it well formed. A change of random bytes seldom gets past a JSON parser.

use std::ops::Range;

use fastrand::Rng;

/// Values at the edges of what a field can hold.
const VALUES: &[&str] = &[
    "null",
    "true",
    "0",
    "-1",
    "0.5",
    "256",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "1.7e308",
    "1e999",
    "[]",
    "{}",
    r#""""#,
    r#"" ""#,
    r#""\ud83d""#,
    r#""\u0000""#,
    r#""}]\"\\""#,
    r#""0000-01-01T00:00:00Z""#,
    r#""9999-12-30T22:00:00Z""#,
];
/// What one syntax or another gives a meaning to.
const MARKS: &[&str] =
    &["\n", "\r", "\t", " ", "\0", "\u{feff}", "\u{2028}", "é", "🚀", "\\", "\"", "'", "#", "$", "${", ": ", "---"];

pub fn mutate(input: &[u8], seed: u64) -> Vec<u8> {
    let mut random = Rng::with_seed(seed);
    let tokens = tokens(input);
    let token = random.choice(&tokens).cloned().unwrap_or_default();
    let other = random.choice(&tokens).cloned().unwrap_or_default();
    let lines: Vec<_> = input.split_inclusive(|byte| *byte == b'\n').collect();
    let at = random.usize(..=input.len());
    let (replaced, new): (Range<usize>, Vec<u8>) = match random.u8(..8) {
        0..3 => (token, random.choice(VALUES).unwrap().as_bytes().to_vec()),
        3 => (token, input[other].to_vec()),
        4 => (token.clone(), [b"\"", &input[token], b"\""].concat()),
        5 => (at..at, random.choice(MARKS).unwrap().as_bytes().to_vec()),
        6 => (0..0, random.choice(lines).unwrap_or_default().to_vec()),
        _ => (at..input.len(), Vec::new()),
    };
    [&input[..replaced.start], &new, &input[replaced.end..]].concat()
}

/// Where the quoted strings are, and the words and numbers between them.
fn tokens(input: &[u8]) -> Vec<Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = input.get(start) {
        let mut end = start + 1;
        if *first == b'"' {
            while input.get(end).is_some_and(|byte| *byte != b'"') {
                end += if input[end] == b'\\' { 2 } else { 1 };
            }
            end = input.len().min(end + 1);
            tokens.push(start..end);
        } else if is_in_word(first) {
            end += input[end..].iter().take_while(|byte| is_in_word(byte)).count();
            tokens.push(start..end);
        }
        start = end;
    }
    tokens
}
