//! opencode has no command hooks. It gets a plugin, which is one file that holds the command.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::agents::native::hooks::{Edited, FEED, Format, Hooks, Layout};
use crate::util::files;

pub const LAYOUT: Layout = Layout { file: "plugins/mainstay.ts", format: &Plugin };

const SOURCE: &str = include_str!("../../../agents/opencode/plugin.ts");
/// The string in the source that the command replaces.
const PLACEHOLDER: &str = "\"mainstay hooks feed --source opencode\"";
const FILE_LIMIT: u64 = 16 << 20;

struct Plugin;

impl Format for Plugin {
    fn are_current(&self, hooks: &Hooks) -> Result<Option<bool>> {
        // A file that cannot be read is no concern of ours.
        let text = read(&hooks.file).ok().flatten().filter(|text| is_ours(text));
        Ok(text.map(|text| text == source(hooks)))
    }

    /// opencode fetches a package for plugins at each start until it has it, and waits for that once it has a plugin.
    fn obstacle(&self, hooks: &Hooks) -> Result<Option<String>> {
        let is_fetched = hooks.file.ancestors().nth(2).is_some_and(|folder| folder.join("node_modules").is_dir());
        let why = "opencode has yet to download its package for plugins, and waits for that at each start. \
                   Start it once while you are online";
        Ok((!is_fetched).then(|| why.to_owned()))
    }

    fn install(&self, hooks: &Hooks) -> Result<Edited> {
        let (file, new) = (&hooks.file, source(hooks));
        let old = read(file)?;
        ensure!(old.as_deref().is_none_or(is_ours), "{} is not Mainstay's, and has been left as it is", file.display());
        let changed = old.as_ref() != Some(&new);
        if changed {
            files::rewrite(file, new.as_bytes()).with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(Edited { changed, backup: None })
    }

    fn uninstall(&self, hooks: &Hooks) -> Result<Edited> {
        let changed = read(&hooks.file)?.as_deref().is_some_and(is_ours);
        if changed {
            fs::remove_file(&hooks.file).with_context(|| format!("cannot remove {}", hooks.file.display()))?;
        }
        Ok(Edited { changed, backup: None })
    }

    fn is_last_change(&self, _hooks: &Hooks) -> bool {
        true
    }

    fn leave_no_trace(&self, file: &Path) {
        // This fails, as it should, if the folder has other plugins.
        let _ = file.parent().map(fs::remove_dir);
    }
}

fn source(hooks: &Hooks) -> String {
    SOURCE.replacen(PLACEHOLDER, &Value::from(hooks.command.as_str()).to_string(), 1)
}

fn read(file: &Path) -> Result<Option<String>> {
    files::optional(files::read_text(file, FILE_LIMIT))
        .with_context(|| format!("{} has been left as it is", file.display()))
}

/// Whichever version wrote it.
fn is_ours(text: &str) -> bool {
    text.starts_with("// Written by `mainstay hooks install`") && text.contains(FEED)
}
