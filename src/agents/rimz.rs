//! Answering to the name `rimz`, which is what the shim of a bundle that was written for RimZ calls.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::config::installation::Installation;
use crate::platform::{self, Environment};
use crate::util::files;

const NAME: &str = "rimz";
/// What a shell searches when `PATH` is not set.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Bounds on the search of a bundle for a call.
const MOST_ENTRIES: usize = 512;
const SCRIPT_LIMIT: u64 = 1 << 20;

/// Has `folder` hold a link named `rimz` that leads to Mainstay.
pub fn link(folder: &Path, installation: &Installation) -> Result<()> {
    let own = PathBuf::from(installation.program()?);
    if folder.join(NAME).read_link().is_ok_and(|target| target == own) {
        return Ok(());
    }
    let create = || {
        files::create_folder(folder)?;
        // In one step, since a hook may be calling the old link.
        let new = tempfile::Builder::new().make_in(folder, |path| std::os::unix::fs::symlink(&own, path))?;
        anyhow::Ok(new.persist(folder.join(NAME))?)
    };
    create().with_context(|| format!("cannot create {}", folder.join(NAME).display()))
}

/// First, since events that went to an installed RimZ would never reach whoever started the agent.
pub fn put_on_path(folder: &Path, installation: &Installation, environment: &mut Environment) -> Result<()> {
    link(folder, installation)?;
    let path = environment.get(OsStr::new("PATH")).map_or(OsStr::new(DEFAULT_PATH), |path| path);
    let others = std::env::split_paths(path).filter(|other| other != folder);
    let path = std::env::join_paths([folder.to_owned()].into_iter().chain(others))?;
    environment.insert("PATH".into(), path);
    Ok(())
}

/// What a program with this environment would run for `rimz`, behind any links.
pub fn found_in(environment: &Environment) -> Option<PathBuf> {
    platform::find_program(NAME, environment, Path::new("/")).ok()?.canonicalize().ok()
}

/// A file of the bundle that seems to feed its events to `rimz`. Those nearest the top are tried first.
pub fn caller_in(bundle: &Path) -> Option<PathBuf> {
    let mut found = vec![bundle.to_owned()];
    for next in 0..MOST_ENTRIES {
        let path = found.get(next)?.clone();
        if let Ok(entries) = files::entries(&path) {
            let shown = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
            found.extend(shown.map(|entry| entry.path()).take(MOST_ENTRIES));
        } else if path.extension() != Some("md".as_ref())
            && files::read_text(&path, SCRIPT_LIMIT).is_ok_and(|script| is_caller(&script))
        {
            return Some(path);
        }
    }
    None
}

fn is_caller(script: &str) -> bool {
    let code = script.lines().map(str::trim_start).filter(|line| !line.starts_with('#') && !line.starts_with("//"));
    let is_in_word = |character: char| character.is_alphanumeric() || "_./".contains(character);
    let words: Vec<_> = code.flat_map(|line| line.split(move |character| !is_in_word(character))).collect();
    words.contains(&NAME) && words.contains(&"feed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_told_from_a_mention() {
        for (script, calls) in [
            ("exec rimz hooks feed --source mybot", true),
            ("run([\"rimz\", \"hooks\",\n \"feed\"])", true),
            ("\"${RIMZ:-rimz}\" hooks feed", true),
            ("# was: rimz hooks feed\nmainstay hooks feed", false),
            ("mainstay hooks feed < ~/.rimz/event", false),
        ] {
            assert_eq!(is_caller(script), calls, "{script}");
        }
    }
}
