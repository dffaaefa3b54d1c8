//! Mainstay's hooks for one agent, whatever the form in which that agent keeps them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::status_line::StatusLine;
use crate::agents::BUILT_IN;
use crate::agents::kinds::Kinds;
use crate::config::Places;
use crate::config::installation::Installation;

/// What stands between the program and the kind in a hook's command.
pub const FEED: &str = " hooks feed --source ";

/// Where and how a kind keeps its hooks.
pub struct Layout {
    /// In the folder of the agent's settings.
    pub file: &'static str,
    pub format: &'static dyn Format,
}

/// A way of writing hooks into a file. All else in the file stays as it is.
pub trait Format {
    /// Whether the file's hooks of ours are all as they would be installed now, or `None` if it has none.
    fn are_current(&self, hooks: &Hooks) -> Result<Option<bool>>;
    /// Why hooks that are in the file would not all run, if they would not. A sentence with the next step.
    fn obstacle(&self, hooks: &Hooks) -> Result<Option<String>>;
    fn install(&self, hooks: &Hooks) -> Result<Edited>;
    fn uninstall(&self, hooks: &Hooks) -> Result<Edited>;
    /// Whether an uninstall would give the file back as it was before the install.
    fn is_last_change(&self, hooks: &Hooks) -> bool;
    /// After an uninstall: removes the files that only the install had made.
    fn leave_no_trace(&self, file: &Path);
}

#[derive(Clone)]
pub struct Hooks {
    pub kind: &'static str,
    pub file: PathBuf,
    /// The shell command that feeds an event.
    pub command: String,
    /// The same through `mainstay` itself, as an installation without `mainstay-link` writes it.
    slower_command: String,
    /// The agent has been run on this machine.
    pub is_agent_used: bool,
    /// A bundle has taken the kind's name, and brings hooks of its own.
    pub is_replaced: bool,
    format: &'static dyn Format,
}

pub struct Edited {
    pub changed: bool,
    pub backup: Option<PathBuf>,
}

impl Hooks {
    /// Those of each kind that Mainstay has hooks for.
    pub fn of_every_kind(places: &Places) -> Result<Vec<Self>> {
        let environment = std::env::vars_os().collect();
        let kinds = Kinds::load(places, &environment);
        let installation = Installation::of(places);
        let program = installation.lasting_program()?;
        let link = installation.lasting_link()?;
        let mut hooks = Vec::new();
        for adapter in BUILT_IN.iter().filter_map(|built_in| built_in.adapter) {
            let kind = adapter.kind();
            let Layout { file, format } = adapter.hooks();
            let folder = adapter.settings_folder(&places.home, &environment);
            hooks.push(Self {
                kind,
                file: folder.join(file),
                command: feed_command(link.as_ref().unwrap_or(&program), kind)?,
                slower_command: feed_command(&program, kind)?,
                is_agent_used: folder.is_dir(),
                is_replaced: kinds.get(kind).is_none_or(|kind| !kind.is_built_in()),
                format,
            });
        }
        Ok(hooks)
    }

    /// Whether they run this installation, by either of its programs. `None` if the file has no hook of ours.
    pub fn are_current(&self) -> Result<Option<bool>> {
        match self.have_command()? {
            Some(false) => Self { command: self.slower_command.clone(), ..self.clone() }.have_command(),
            found => Ok(found),
        }
    }

    fn have_command(&self) -> Result<Option<bool>> {
        let status_line = StatusLine::beside(self).and_then(|line| line.is_current());
        Ok(self.format.are_current(self)?.into_iter().chain(status_line).reduce(|hooks, line| hooks && line))
    }

    pub fn obstacle(&self) -> Result<Option<String>> {
        self.format.obstacle(self)
    }

    pub fn install(&self) -> Result<Edited> {
        self.format.install(self)
    }

    /// Gives the status line back too.
    pub fn uninstall(&self) -> Result<Edited> {
        let status_line = StatusLine::beside(self).map(|line| line.uninstall()).transpose()?;
        let hooks = self.format.uninstall(self)?;
        Ok(Edited { changed: hooks.changed || status_line.is_some_and(|line| line.changed), ..hooks })
    }

    pub fn is_last_change(&self) -> bool {
        self.format.is_last_change(self)
    }

    pub fn leave_no_trace(&self) {
        self.format.leave_no_trace(&self.file);
    }
}

/// A home that has been moved is named in the command, since the agent may be started without the variable.
fn feed_command(program: &str, kind: &str) -> Result<String> {
    let mut words = Vec::new();
    for name in ["MAINSTAY_HOME", "RIG_HOME"] {
        if let Ok(value) = std::env::var(name) {
            words.push(format!("{name}={}", shlex::try_quote(&value)?));
        }
    }
    words.push(shlex::try_quote(program)?.into_owned());
    Ok(format!("{}{FEED}{kind}", words.join(" ")))
}
