//! Claude's account, plan and version. Its limits are in no file, and come from its status line.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::FOLDER_VARIABLE;
use crate::agents::clients::document::FILE_LIMIT;
use crate::agents::native::{self, account::Sources};
use crate::domain::spend::provider::{Account, Findings};
use crate::util::files;

/// `.claude.json` can hold an API key and servers' secrets. It is decoded as it is read, so only these fields are kept.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    oauth_account: Option<Login>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Login {
    email_address: Option<String>,
    account_uuid: Option<String>,
    organization_type: Option<String>,
    organization_rate_limit_tier: Option<String>,
}

#[derive(Deserialize)]
struct Line {
    version: String,
}

pub fn read(sources: &Sources) -> Result<Findings, String> {
    let file = state_file(sources);
    let login = login(&file).map_err(|why| format!("could not read {}: {why}", file.display()))?.unwrap_or_default();
    let account =
        Account { plan: login.plan(), account_id: login.email_address.or(login.account_uuid), ..Account::default() };
    let version = sources.newest_transcripts().iter().find_map(|transcript| version(transcript));
    Ok(Findings { account: Some(account), version })
}

fn state_file(sources: &Sources) -> PathBuf {
    let is_moved = sources.environment.get(OsStr::new(FOLDER_VARIABLE)).is_some_and(|folder| !folder.is_empty());
    if is_moved { &sources.kind.folder } else { sources.home }.join(".claude.json")
}

fn login(file: &Path) -> io::Result<Option<Login>> {
    let Some(file) = files::optional(native::open(file))? else { return Ok(None) };
    let mut reader = BufReader::new(file.take(FILE_LIMIT));
    if reader.fill_buf()?.starts_with(files::BOM.as_bytes()) {
        reader.consume(files::BOM.len());
    }
    // The parser's own complaint could quote the file.
    let state: State = serde_json::from_reader(reader)
        .map_err(|error| io::Error::other(format!("line {} is not as Claude Code writes it", error.line())))?;
    Ok(state.oauth_account)
}

fn version(transcript: &Path) -> Option<String> {
    let tail = native::tail(transcript, native::TAIL)?;
    tail.lines().rev().find_map(|line| serde_json::from_str::<Line>(line).ok()).map(|line| line.version)
}

impl Login {
    /// The tier tells `max_5x` from `max_20x`, but on other plans it may be named after a plan that the user lacks.
    fn plan(&self) -> Option<String> {
        let plan = self.organization_type.as_deref()?;
        let tier = self.organization_rate_limit_tier.as_deref().and_then(|tier| tier.strip_prefix("default_"));
        let plan = tier.filter(|tier| tier.starts_with(plan)).unwrap_or(plan);
        Some(plan.trim_start_matches("claude_").to_owned())
    }
}
