//! A server's `env_file`: lines of `NAME=value`, quoted and filled in much as a shell would.
//!
//! Not `dotenvy`, which ends a `$NAME` at its first `_` and prefers this process's variables to the file's own.

use std::ffi::OsStr;

use crate::platform::Environment;
use crate::util::text;

/// Of all values together. References can double a value with each line.
const VALUES_LIMIT: usize = 2 << 20;
const BLANKS: [char; 2] = [' ', '\t'];

/// Adds the file's variables, and returns their values. No complaint quotes the text, which holds secrets.
pub fn apply(text: &str, environment: &mut Environment) -> Result<Vec<String>, String> {
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let mut rest = text.trim_start();
    let mut values = Vec::new();
    let mut room = VALUES_LIMIT;
    while !rest.is_empty() {
        if !rest.starts_with('#') {
            let start = text.len() - rest.len();
            let (name, value) = assignment(&mut rest, environment, room)
                .map_err(|what| format!("line {} {what}", text::line_at(text, start)))?;
            room -= value.len();
            environment.insert(name.into(), (&value).into());
            values.push(value);
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next.trim_start());
    }
    Ok(values)
}

/// What `NAME` or `NAME:-default` stands for.
pub fn look_up<'a>(reference: &'a str, environment: &'a Environment) -> Option<&'a str> {
    let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
    let value = environment.get(OsStr::new(name)).and_then(|value| value.to_str());
    value.filter(|value| !value.is_empty()).or(default).or(value)
}

/// Leaves `rest` at the end of the line, or at its comment.
fn assignment<'a>(rest: &mut &'a str, known: &Environment, room: usize) -> Result<(&'a str, String), &'static str> {
    let (left, right) = rest.split_once('=').unwrap_or_default();
    let name = left.strip_prefix("export").filter(|name| name.starts_with(BLANKS)).unwrap_or(left).trim_matches(BLANKS);
    if !is_name(name) {
        return Err("is not NAME=value");
    }
    *rest = right.trim_start_matches(BLANKS);
    let value = if rest.starts_with('#') { String::new() } else { word(rest, known, room)? };
    if value.contains('\0') {
        return Err("has a NUL character, which no variable can hold");
    }
    *rest = rest.trim_start_matches(BLANKS);
    match rest.chars().next() {
        None | Some('\n' | '#') => Ok((name, value)),
        Some(_) => Err("has a value with spaces, which needs quotes"),
    }
}

/// Reads up to the first space outside quotes.
fn word(rest: &mut &str, known: &Environment, room: usize) -> Result<String, &'static str> {
    let mut value = String::new();
    let mut quote = None;
    while let Some(next) = rest.chars().next().filter(|next| quote.is_some() || !matches!(next, ' ' | '\t' | '\n')) {
        *rest = &rest[next.len_utf8()..];
        match (quote, next) {
            (None, '\'' | '"') => quote = Some(next),
            (Some(open), _) if open == next => quote = None,
            (Some('\''), _) => value.push(next),
            (_, '\\') if rest.starts_with(['\\', '\'', '"', '$', ' ', 'n']) => {
                value += if rest.starts_with('n') { "\n" } else { &rest[..1] };
                *rest = &rest[1..];
            }
            (_, '$') if rest.starts_with('{') => {
                let (reference, after) = rest[1..]
                    .split_once('}')
                    .filter(|(reference, _)| is_reference(reference))
                    .ok_or("has a ${ that is not ${NAME} or ${NAME:-text}")?;
                value += look_up(reference, known).unwrap_or_default();
                *rest = after;
            }
            (_, '$') if rest.starts_with(begins_name) => {
                let (name, after) = rest.split_at(rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()));
                value += look_up(name, known).unwrap_or_default();
                *rest = after;
            }
            _ => value.push(next),
        }
        if value.len() > room {
            return Err("brings the values to more than 2 MiB");
        }
    }
    quote.map_or(Ok(value), |_| Err("has a quote that is not closed"))
}

fn is_reference(text: &str) -> bool {
    let (name, default) = text.split_once(":-").unwrap_or((text, ""));
    is_name(name) && !default.contains(['\n', '$'])
}

fn is_name(text: &str) -> bool {
    text.starts_with(begins_name) && text.chars().all(|c| is_in_name(c) || c == '.')
}

fn begins_name(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_value(text: &str) -> Result<String, String> {
        let mut environment = Environment::from_iter([("USER".into(), "ada".into())]);
        apply(text, &mut environment).map(|mut values| values.pop().unwrap())
    }

    #[test]
    fn a_value_is_what_its_writer_meant() {
        for (text, value) in [
            ("DB_HOST=here\nA=$DB_HOST:5432", "here:5432"),
            ("A=\"$USER\"", "ada"),
            ("USER=app\nA=pg://${USER}@db", "pg://app@db"),
            ("A=${NONE:-some}$NONE.", "some."),
            ("A='$USER \\n'", "$USER \\n"),
            ("A=\"one\\ntwo \\\"\\$USER\"", "one\ntwo \"$USER"),
            ("A=\"one\n# two\" # three\n\n# four", "one\n# two"),
            ("A=5$#$1\\d", "5$#$1\\d"),
            ("  export a.b = é=  \n", "é="),
            ("export=1", "1"),
            ("A= # none", ""),
        ] {
            assert_eq!(last_value(text).as_deref(), Ok(value), "{text}");
        }
    }

    #[test]
    fn a_complaint_gives_the_line_and_the_cause() {
        let doubling = format!("A=xx\n{}", "A=$A$A\n".repeat(60));
        for (text, complaint) in [
            ("A=1\n\nsecret\nB=2", "line 3 is not NAME=value"),
            ("A=1\r\nB=a\0b", "line 2 has a NUL character, which no variable can hold"),
            ("A=two words", "line 1 has a value with spaces, which needs quotes"),
            ("A=1\nB=\"open\nC=3", "line 2 has a quote that is not closed"),
            ("A=${B\nC=${D}", "line 1 has a ${ that is not ${NAME} or ${NAME:-text}"),
            ("A=${B:-${C}}", "line 1 has a ${ that is not ${NAME} or ${NAME:-text}"),
            (&doubling, "line 21 brings the values to more than 2 MiB"),
        ] {
            assert_eq!(last_value(text), Err(complaint.into()));
        }
    }
}
