//! The top of a `SKILL.md`.

use super::{from_windows, plain, saved_and_read, seeds};
use crate::domain::skills::frontmatter::{self, Header};
use crate::util::text;

pub fn seeds() -> Vec<Vec<u8>> {
    let skills = seeds::files("examples/plugins/*/skills/*/SKILL.md");
    let keys = skills.iter().map(|skill| skill.split("---\n").nth(1).unwrap().to_owned());
    let cases = seeds::strings_in_tests("src/domain/skills/frontmatter.rs");
    seeds::bytes(keys.chain(cases).chain(["description: x\ndisable-model-invocation: true".to_owned()]))
}

/// The input is what stands between the two lines of `---`.
pub fn check(input: &[u8]) {
    let _ = read(&String::from_utf8_lossy(input));
    let keys = plain(input);
    let file = format!("---\n{keys}\n---\n");
    let outcome = read(&file);
    assert_eq!(read(&saved_and_read(&from_windows(&format!("\n{file}")))), outcome);
    assert_eq!(read(&format!("{file}name: body\ndisable-model-invocation: true\n---\n{keys}")), outcome);
    if let Ok(header) = &outcome {
        assert_eq!(frontmatter::name_from(&header.name).as_ref(), Some(&header.name));
        assert!(!header.name.is_ascii() || frontmatter::is_valid_name(&header.name));
        assert!((1..=1024).contains(&header.description.chars().count()));
        a_skill_that_yaml_calls_manual_is_manual(&keys, header);
    }
    any_description_can_be_quoted(text::head(&keys, 1000));
}

fn read(file: &str) -> Result<Header, String> {
    frontmatter::read(file, "folder")
}

fn a_skill_that_yaml_calls_manual_is_manual(keys: &str, header: &Header) {
    let ends_early = keys.lines().any(|line| matches!(line.trim_end(), "---" | "..."));
    if !ends_early && let Ok(yaml) = yaml_serde::from_str::<yaml_serde::Mapping>(keys) {
        let is_manual = yaml.get("disable-model-invocation") == Some(&true.into());
        assert!(header.is_manual || !is_manual, "the model would be offered a manual skill");
    }
}

/// Also beside a line that is not YAML.
fn any_description_can_be_quoted(description: &str) {
    let escaped: String = description.chars().map(|character| format!("\\U{:08x}", u32::from(character))).collect();
    let expected = Some(description.trim()).filter(|description| !description.is_empty());
    for neighbour in ["license: MIT", "tools: @all"] {
        let header = read(&format!("---\n{neighbour}\ndescription: \"{escaped}\"\n---\n")).ok();
        assert_eq!(header.as_ref().map(|header| header.description.as_str()), expected);
    }
}
