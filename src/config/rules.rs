//! `[rules]` in `mainstay.toml`: tools that need no review, and tools that nobody may call.

use std::collections::BTreeMap;

use super::reader::{Field, Problem, Table};

const MOST_PATTERNS: usize = 1024;
const LONGEST_PATTERN: usize = 256;

#[derive(Clone, Default, PartialEq)]
pub struct RuleSettings {
    /// By the server's name.
    pub servers: BTreeMap<String, Patterns>,
    /// By the plugin's folder, since a plugin chooses its own name.
    pub plugins: BTreeMap<String, Patterns>,
}

/// Of the names that a server or plugin has for its own tools. `*` stands for any text.
#[derive(Clone, PartialEq)]
pub struct Patterns {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

impl RuleSettings {
    pub(super) fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&["servers", "plugins"])?;
        let each = |name| table.each(name, |_, table| Patterns::of(&table));
        Ok(Self { servers: each("servers")?, plugins: each("plugins")? })
    }
}

impl Patterns {
    fn of(table: &Table) -> Result<Self, Problem> {
        table.only(&["allow", "deny"])?;
        let read = |field: Field| {
            let unfit =
                field.problem(&format!("must have at most {MOST_PATTERNS} names of 1 to {LONGEST_PATTERN} bytes"));
            let patterns = field.strings()?;
            let is_fit = |pattern: &String| (1..=LONGEST_PATTERN).contains(&pattern.len());
            if patterns.len() <= MOST_PATTERNS && patterns.iter().all(is_fit) { Ok(patterns) } else { Err(unfit) }
        };
        Ok(Self {
            allow: table.get("allow", read)?.unwrap_or_default(),
            deny: table.get("deny", read)?.unwrap_or_default(),
        })
    }
}

pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(between) = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(end)) else { return false };
    middle.split('*').try_fold(between, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text_and_the_rest_is_exact() {
        for (pattern, name, expected) in [
            ("echo", "echo", true),
            ("echo", "echo2", false),
            ("echo", "Echo", false),
            ("*", "", true),
            ("get_*", "get_issue", true),
            ("get_*", "forget_it", false),
            ("*_file", "read_file", true),
            ("*_file", "read_files", false),
            ("a*a", "a", false),
            ("*de*te*", "undelete", true),
            ("*te*de*", "undelete", false),
            ("é**é", "éé", true),
        ] {
            assert_eq!(matches(pattern, name), expected, "{pattern} {name}");
        }
    }
}
