//! The keys at the top of a `SKILL.md`.
//!
//! People write these by hand and other tools accept much that is not YAML, so each key
//! is read by itself when the whole cannot be.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use yaml_serde::Mapping;

use crate::util::text;

const MANUAL: &str = "disable-model-invocation";
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;
/// Far more than our keys can need. It bounds the parser's work on the others.
const YAML_LIMIT: usize = 16 << 10;

#[derive(Debug, PartialEq)]
pub struct Header {
    pub name: String,
    pub description: String,
    /// Its author wants it used only when the user names it.
    pub is_manual: bool,
}

#[derive(Default, Deserialize)]
struct Keys {
    name: Option<String>,
    description: Option<String>,
}

pub fn read(file: &str, default_name: &str) -> Result<Header, String> {
    let mut lines = file.lines().skip_while(|line| line.trim().is_empty());
    if lines.next().map(str::trim_end) != Some("---") {
        return Err("it does not begin with frontmatter between two lines of ---".into());
    }
    let lines: Vec<_> = lines.collect();
    let end = lines
        .iter()
        .position(|line| matches!(line.trim_end(), "---" | "..."))
        .ok_or("its frontmatter has no closing ---")?;
    let lines = &lines[..end];
    let keys = match parse(lines) {
        Some(keys) => keys,
        None => Keys { name: by_itself(lines, "name")?, description: by_itself(lines, "description")? },
    };

    let name = keys.name.as_deref().and_then(name_from).or_else(|| name_from(default_name));
    let name = name.ok_or("neither its name nor its folder's has a letter or a digit")?;
    let description = keys.description.unwrap_or_default();
    if description.trim().is_empty() {
        return Err("it has no description".into());
    }
    Ok(Header {
        name,
        description: text::shorten(description.trim(), LONGEST_DESCRIPTION),
        is_manual: is_manual(lines),
    })
}

/// `Release Notes` gives `release-notes`. A valid name gives itself.
pub fn name_from(title: &str) -> Option<String> {
    let title = title.to_lowercase();
    let words: Vec<_> =
        title.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(LONGEST_NAME).collect();
    Some(name.trim_end_matches('-').to_owned()).filter(|name| !name.is_empty())
}

fn is_manual(lines: &[&str]) -> bool {
    if !lines.iter().any(|line| line.contains(MANUAL)) {
        return false;
    }
    let keys = parse::<Mapping>(lines).unwrap_or_default();
    let flag = match keys.get(MANUAL) {
        Some(flag) if flag.is_bool() => return flag.as_bool() == Some(true),
        Some(flag) => flag.as_str(),
        None => lines.iter().find_map(|line| value(line, MANUAL)),
    };
    let Some(flag) = flag else { return false };
    let word = flag.split('#').next().unwrap_or_default().trim().trim_matches(['"', '\'']);
    ["true", "yes", "on"].iter().any(|truth| word.eq_ignore_ascii_case(truth))
}

fn value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.strip_prefix(key)?.trim_start().strip_prefix(':')
}

pub fn is_valid_name(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    name.len() <= LONGEST_NAME && name.split('-').all(is_word)
}

fn parse<T: DeserializeOwned>(lines: &[&str]) -> Option<T> {
    let yaml = Some(lines.join("\n")).filter(|yaml| yaml.len() <= YAML_LIMIT)?;
    yaml_serde::from_str(&yaml).ok()
}

/// One key with the indented lines below it: as YAML if it is that, and otherwise as plain text.
fn by_itself(lines: &[&str], key: &str) -> Result<Option<String>, String> {
    let Some(start) = lines.iter().position(|line| value(line, key).is_some()) else { return Ok(None) };
    let below = lines[start + 1..].iter().take_while(|line| line.is_empty() || line.starts_with([' ', '\t'])).count();
    let block = &lines[start..=start + below];
    if let Some(keys) = parse::<Keys>(block) {
        return Ok(keys.name.or(keys.description));
    }
    let parts = value(block[0], key).into_iter().chain(block[1..].iter().copied());
    let plain = parts.map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    let is_list = plain.len() <= YAML_LIMIT && yaml_serde::from_str::<Vec<serde::de::IgnoredAny>>(&plain).is_ok();
    if is_list { Err(format!("its {key} is a list, and must be text")) } else { Ok(Some(plain)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(frontmatter: &str) -> Result<String, String> {
        read(&format!("---\n{frontmatter}\n---\nBody: text\n"), "folder")
            .map(|header| format!("{}={}", header.name, header.description))
    }

    #[test]
    fn frontmatter_is_read_as_its_author_meant_it() {
        for (frontmatter, meant) in [
            ("name: a-1\r\ndescription: Plain.\r", "a-1=Plain."),
            ("description: Use when: asked", "folder=Use when: asked"),
            ("description: Use when: asked\n  or told\nname: b", "b=Use when: asked or told"),
            ("description: [beta] Does things", "folder=[beta] Does things"),
            ("description: >\n  Two\n  lines\nhooks: {{junk: [", "folder=Two lines"),
            ("tools: @all\nname: 404\ndescription: 'It''s quoted' # note", "404=It's quoted"),
            ("name: Release Notes (v2)\ndescription: x", "release-notes-v2=x"),
            ("name: a__B-\ndescription: x", "a-b=x"),
            ("name: Übersicht\ndescription: x", "übersicht=x"),
            ("name: '***'\ndescription: x", "folder=x"),
            ("{name: c, description: Flow}", "c=Flow"),
        ] {
            assert_eq!(described(frontmatter).as_deref(), Ok(meant));
        }
    }

    #[test]
    fn a_manual_skill_is_known_however_the_flag_is_typed() {
        for (flag, expected) in
            [("true", true), ("\"True\" # risky", true), ("yes", true), ("false", false), ("", false)]
        {
            let file = format!("---\ndescription: Use when: asked\ndisable-model-invocation: {flag}\n---\n");
            assert_eq!(read(&file, "folder").unwrap().is_manual, expected, "{flag}");
        }
    }

    #[test]
    fn a_manual_skill_is_known_in_every_layout_of_yaml() {
        for keys in [
            "description: x\n\"disable-model-invocation\": true",
            "description: x\ndisable-model-invocation:\n  true",
            "  description: x\n  disable-model-invocation: yes",
            "{description: x, disable-model-invocation: true}",
        ] {
            assert!(read(&format!("---\n{keys}\n---\n"), "folder").unwrap().is_manual, "{keys}");
        }
    }

    #[test]
    fn a_refusal_names_the_rule() {
        for (frontmatter, reason) in [
            ("name: a", "no description"),
            ("description: '  '", "no description"),
            ("description: [a, b]", "is a list"),
        ] {
            assert!(described(frontmatter).unwrap_err().contains(reason), "{frontmatter}");
        }
        assert!(read("---\ndescription: x\n", "a").is_err_and(|reason| reason.contains("no closing")));
    }
}
