//! `agent.toml`. Keys that are not known here are ignored, as RimZ ignores them.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::envelope::EVENTS;
use crate::config::mode::Mode;
use crate::util::text;

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Manifest {
    protocol: i64,
    pub kind: String,
    pub display_name: String,
    pub process_names: Vec<String>,
    emits: Vec<String>,
    pub setup_doc: String,
    #[serde(default)]
    pub brand: Brand,
    #[serde(default)]
    pub capabilities: Capabilities,
    #[serde(default)]
    pub tools: Tools,
    pub launch: Option<Launch>,
    pub acp: Option<Acp>,
    pub transcripts: Option<Transcripts>,
    #[serde(default)]
    pub probes: Probes,
}

#[derive(PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Brand {
    pub emblem: String,
    pub color: u8,
    pub color_rgb: Vec<u8>,
}

impl Default for Brand {
    fn default() -> Self {
        Self { emblem: "[..]".into(), color: 141, color_rgb: vec![175, 135, 255] }
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Capabilities {
    pub native_ask_ui: bool,
    pub subagents: bool,
    pub context_usage: bool,
    registers_lazily: bool,
    background_tasks: bool,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Tools {
    mutating: Vec<String>,
    pub editing: Vec<String>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Launch {
    pub bin: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub permission_args: ByMode<Vec<String>>,
    /// For an agent that has no flags for its modes. RimZ ignores this table.
    #[serde(default)]
    pub permission_env: ByMode<BTreeMap<String, String>>,
    /// Takes the prompt, which otherwise comes last, behind `--`. RimZ ignores this key.
    pub prompt_flag: Option<String>,
    pub model_flag: Option<String>,
    pub effort_flag: Option<String>,
    pub system_prompt_file_flag: Option<String>,
    /// Names the system prompt's file, for an agent that has no flag for it. RimZ ignores this key.
    pub system_prompt_file_env: Option<String>,
    pub resume: Option<Vec<String>>,
    pub compact_command: Option<String>,
    /// The agent asks its questions at its ordinary prompt, so a message answers one. RimZ ignores this key.
    #[serde(default)]
    pub typed_answers: bool,
}

/// How Mainstay drives the agent. RimZ ignores this table.
#[derive(PartialEq, Deserialize)]
pub struct Acp {
    pub command: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The agent's own mode for each of ours.
    #[serde(default)]
    pub modes: BTreeMap<Mode, String>,
    /// The command that installs its program.
    pub install: Option<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ByMode<T> {
    pub ask: T,
    pub auto: T,
    pub yolo: T,
    pub plan: T,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Transcripts {
    pub globs: Vec<String>,
    pub thread_key: ThreadKey,
}

/// What counts as one session, for spend entries that name none.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThreadKey {
    #[default]
    PerFile,
    SessionDir,
}

#[derive(Default, PartialEq, Deserialize)]
pub struct Probes {
    pub spend: Option<Vec<String>>,
    pub account: Option<Vec<String>>,
    pub version: Option<Vec<String>>,
}

pub const SESSION_PLACEHOLDER: &str = "{session_id}";

pub fn check_kind(kind: &str) -> Result<()> {
    let is_plain = kind.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    ensure!(
        is_plain && !kind.is_empty() && kind.trim_matches('-') == kind,
        "kind `{}` must be made of a-z, 0-9 and -, and not begin or end with -",
        text::shorten(kind, 100)
    );
    Ok(())
}

fn no_repeats(key: &str, names: &[String]) -> Result<()> {
    let mut seen = HashSet::new();
    match names.iter().find(|name| !seen.insert(*name)) {
        Some(name) => bail!("{key} has {name:?} twice"),
        None => Ok(()),
    }
}

fn not_blank(key: &str, text: &str) -> Result<()> {
    ensure!(!text.trim().is_empty(), "{key} must not be blank");
    Ok(())
}

impl Manifest {
    pub fn parse(toml: &str) -> Result<Self> {
        let at_line = |error: &toml_edit::de::Error| {
            let line = error.span().filter(|span| span.end > 0).map(|span| text::line_at(toml, span.start));
            line.map(|line| format!("line {line}: ")).unwrap_or_default()
        };
        let document = toml_edit::de::Deserializer::parse(toml)
            .map_err(|error| anyhow!("{}invalid TOML: {}", at_line(&error), error.message()))?;
        let manifest: Self = serde_path_to_error::deserialize(document).map_err(|error| {
            let key = Some(format!("{}: ", error.path())).filter(|key| key != ".: ").unwrap_or_default();
            anyhow!("{}{key}{}", at_line(error.inner()), text::shorten(error.inner().message(), 300))
        })?;
        manifest.check().map(|()| manifest)
    }

    fn check(&self) -> Result<()> {
        ensure!(self.protocol == 1, "protocol must be 1, and is {}", self.protocol);
        check_kind(&self.kind)?;
        not_blank("display-name", &self.display_name)?;
        ensure!(!self.process_names.is_empty(), "process-names must have at least one name");
        for name in &self.process_names {
            not_blank("a name in process-names", name)?;
        }
        no_repeats("process-names", &self.process_names)?;
        no_repeats("emits", &self.emits)?;
        if let Some(name) = self.emits.iter().find(|name| !EVENTS.contains(&name.as_str())) {
            bail!("emits has the unknown event {name:?}{}", text::suggestion(name, EVENTS));
        }
        ensure!(self.emits("session_start"), "emits must include session_start");
        ensure!(self.brand.color_rgb.len() == 3, "brand.color-rgb must be three numbers from 0 to 255");
        no_repeats("tools.mutating", &self.tools.mutating)?;
        no_repeats("tools.editing", &self.tools.editing)?;
        if let Some(name) = self.tools.editing.iter().find(|name| !self.tools.mutating.contains(name)) {
            bail!("tools.editing has {name:?}, which must be in tools.mutating too");
        }
        if let Some(launch) = &self.launch {
            not_blank("launch.bin", &launch.bin)?;
            if let Some(command) = &launch.compact_command {
                not_blank("launch.compact-command", command)?;
            }
            if let Some(flag) = &launch.prompt_flag {
                not_blank("launch.prompt-flag", flag)?;
            }
            let ByMode { ask, auto, yolo, plan } = &launch.permission_env;
            let variables = [ask, auto, yolo, plan].into_iter().flat_map(BTreeMap::keys);
            if let Some(name) = variables
                .chain(&launch.system_prompt_file_env)
                .find(|name| name.is_empty() || name.contains(['=', '\0']))
            {
                bail!("launch names the variable {name:?}, which cannot be set");
            }
            let names_session = |argv: &Vec<String>| argv.iter().any(|word| word.contains(SESSION_PLACEHOLDER));
            ensure!(
                launch.resume.as_ref().is_none_or(names_session),
                "launch.resume must contain {SESSION_PLACEHOLDER}"
            );
        }
        if let Some(acp) = &self.acp {
            not_blank("the program of acp.command", acp.command.first().map_or("", String::as_str))?;
        }
        for (name, argv) in
            [("spend", &self.probes.spend), ("account", &self.probes.account), ("version", &self.probes.version)]
        {
            if let Some(argv) = argv {
                not_blank(&format!("the program of probes.{name}"), argv.first().map_or("", String::as_str))?;
            }
        }
        Ok(())
    }

    pub fn emits(&self, event: &str) -> bool {
        self.emits.iter().any(|name| name == event)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    const VALID: &str = r#"protocol = 1
kind = "mybot"
display-name = "My Bot"
process-names = ["mybot"]
emits = ["session_start", "turn_start", "turn_end", "tool_use", "session_end"]
setup-doc = "README.md"
[tools]
mutating = ["edit", "shell"]
editing = ["edit"]
"#;

    pub fn valid() -> Manifest {
        Manifest::parse(VALID).unwrap()
    }

    #[test]
    fn a_complaint_names_the_key_and_the_rule() {
        for (old, new, complaint) in [
            ("protocol = 1", "protocol = 2", "protocol must be 1, and is 2"),
            ("protocol = 1", "protocol = '1'", "line 1: protocol: invalid type"),
            ("\"My Bot\"", "My Bot", "line 3: invalid TOML"),
            ("My Bot", " ", "display-name must not be blank"),
            ("[\"mybot\"]", "[]", "process-names must have at least one name"),
            ("\"turn_end\"", "\"turn_start\"", "emits has \"turn_start\" twice"),
            ("turn_end", "turn_ended", "emits has the unknown event \"turn_ended\"; did you mean \"turn_end\"?"),
            ("\"session_start\", ", "", "emits must include session_start"),
            ("[\"edit\"]", "[\"write\"]", "tools.editing has \"write\", which must be in tools.mutating too"),
            ("[tools]", "[launch]\nbin = 'b'\nresume = ['b']\n[tools]", "launch.resume must contain {session_id}"),
            ("[tools]", "[launch]\nbin = 'b'\npermission-env.ask = {'a=' = ''}\n[tools]", "launch names the variable"),
            ("[tools]", "[acp]\ncommand = []\n[tools]", "the program of acp.command must not be blank"),
            ("[tools]", "[probes]\nspend = ['']\n[tools]", "the program of probes.spend must not be blank"),
        ] {
            let said = Manifest::parse(&VALID.replace(old, new)).err().map(|error| error.to_string());
            assert!(said.as_ref().is_some_and(|said| said.starts_with(complaint)), "{new}: {said:?}");
        }
    }

    #[test]
    fn a_key_that_is_not_known_is_ignored() {
        assert!(Manifest::parse(&format!("newer = true\n{VALID}")).unwrap() == valid());
    }

    #[test]
    fn a_kind_is_a_plain_name() {
        for (kind, is_valid) in
            [("my-bot2", true), ("", false), ("-bot", false), ("bot-", false), ("Bot", false), ("a/b", false)]
        {
            assert_eq!(check_kind(kind).is_ok(), is_valid, "{kind}");
        }
    }
}
