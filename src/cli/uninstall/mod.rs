//! `uninstall`: undoing all that Mainstay has done outside its own files.

mod loose_ends;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::agents::bundles;
use super::client::Client;
use super::{connect, lifecycle, mcp, output, service};
use crate::agents::clients::Agent;
use crate::agents::clients::connections::Connections;
use crate::agents::native::hooks::Hooks;
use crate::config::{Places, installation};
use crate::platform::system;
use crate::util::files;

use loose_ends::LooseEnds;

#[derive(clap::Args)]
pub struct Uninstall {
    /// Also delete Mainstay's database, logins, logs and mainstay.toml
    #[arg(long)]
    purge: bool,
    /// Only show what would be done
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    done: &'a [String],
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    left_to_do: &'a [String],
}

/// An uninstall under way. A step that fails costs no other its turn, but holds back a purge.
struct Progress<'a> {
    places: &'a Places,
    dry_run: bool,
    /// A sentence for each thing that was done.
    done: Vec<String>,
    errors: Vec<anyhow::Error>,
    /// The agents whose settings were changed.
    changed_kinds: BTreeSet<String>,
    /// The agents whose hooks were working, so that their open sessions are known.
    observed_kinds: BTreeSet<String>,
}

pub async fn run(places: &Places, Uninstall { purge, dry_run }: Uninstall, json: bool) -> Result<()> {
    let mut progress = Progress {
        places,
        dry_run,
        done: Vec::new(),
        errors: Vec::new(),
        changed_kinds: BTreeSet::new(),
        observed_kinds: BTreeSet::new(),
    };
    // Its lock is held to the end, so that no `connect` comes in between.
    let mut connections = Connections::open(places, dry_run || !places.connections().exists())?;
    // One file can have both hooks and servers, and comes back as it was only if the later change is undone first.
    let (later, earlier): (Vec<_>, _) = Hooks::of_every_kind(places)?.into_iter().partition(Hooks::is_last_change);
    let mut had_hooks = progress.remove_hooks(later);
    progress.disconnect_agents(&mut connections);
    had_hooks |= progress.remove_hooks(earlier);
    progress.remove_unit();
    progress.stop_daemon(purge).await?;

    // A database that cannot be read is no reason to keep it.
    let loose_ends = LooseEnds::find(places).await.unwrap_or_else(|error| {
        output::aside(output::WARN, format!("Open agents and worktrees could not be looked up: {error:#}"));
        LooseEnds::default()
    });
    let has_bundles = bundles::load(places).bundles().next().is_some();
    let hooks_may_still_run = had_hooks || has_bundles || !loose_ends.open_agents.is_empty();
    if !dry_run
        && hooks_may_still_run
        && let Err(error) = files::write_private(&places.uninstalled(), b"")
    {
        progress.errors.push(error);
    }
    let left_to_do = loose_ends.sentences(&progress.changed_kinds, &progress.observed_kinds);

    // What could not be undone still runs them.
    if progress.errors.is_empty() {
        progress.remove_programs();
    }
    let mut unrevoked = Vec::new();
    if purge && progress.errors.is_empty() {
        unrevoked = progress.retire_servers().await;
    }
    // The record and the backups are what a second try needs.
    let is_purged = purge && progress.errors.is_empty();
    if is_purged {
        progress.delete_own_files()?;
    }

    let removal = how_to_remove(system::own_path()?.as_ref());
    let last_word = if dry_run {
        "Nothing has been changed."
    } else if is_purged {
        &format!("Your happy.toml, plugins, bundles and worktrees stay. {removal}")
    } else if purge {
        "Your data stays, because of the error below. Mend that, and run this again."
    } else {
        &format!("Your data stays; --purge deletes Mainstay's part of it. {removal}")
    };
    let Progress { done, mut errors, .. } = progress;
    let lines: Vec<_> = done.iter().chain(&left_to_do).map(String::as_str).chain([last_word]).collect();
    output::report(json, &Report { done: &done, left_to_do: &left_to_do }, lines.join("\n"))?;
    errors.extend(unrevoked);
    super::all_of(errors)
}

/// A sentence on the last step, which is the installer's.
fn how_to_remove(program: &Path) -> String {
    let folder = program.parent().unwrap_or(program);
    if !program.exists() {
        "This copy of the program is gone too.".into()
    } else if installation::is_from_npm(program) {
        "Uninstalling its npm packages removes the program.".into()
    } else if folder == Path::new("/usr/bin") {
        "Your system's package manager removes the program.".into()
    } else if folder.with_file_name(".crates.toml").exists() {
        "`cargo uninstall mainstay` removes the program.".into()
    } else {
        format!("The program is in {}, for you to delete.", folder.display())
    }
}

impl Progress<'_> {
    fn note_removed(&mut self, what: impl std::fmt::Display) {
        let removed = if self.dry_run { "Would remove" } else { "Removed" };
        self.done.push(format!("{removed} {what}."));
    }

    fn disconnect_agents(&mut self, connections: &mut Connections) {
        for &agent in Agent::all() {
            let (changes, errors) = connections.disconnect(agent);
            if !changes.is_empty() {
                self.changed_kinds.insert(agent.to_string());
            }
            self.done.extend(changes.iter().map(|change| connect::sentence(self.places, change, self.dry_run)));
            self.errors.extend(errors);
        }
    }

    /// Says whether any agent had them.
    fn remove_hooks(&mut self, chosen: Vec<Hooks>) -> bool {
        let mut had_hooks = false;
        for hooks in chosen {
            match self.remove_hooks_of(&hooks) {
                Ok(were_there) => had_hooks |= were_there,
                Err(error) => self.errors.push(error),
            }
        }
        had_hooks
    }

    fn remove_hooks_of(&mut self, hooks: &Hooks) -> Result<bool> {
        let Some(are_current) = hooks.are_current()? else { return Ok(false) };
        if are_current && matches!(hooks.obstacle(), Ok(None)) {
            self.observed_kinds.insert(hooks.kind.to_owned());
        }
        if !self.dry_run {
            hooks.uninstall()?;
            hooks.leave_no_trace();
        }
        self.note_removed(format!("the hooks from {}", hooks.file.display()));
        self.changed_kinds.insert(hooks.kind.to_owned());
        Ok(true)
    }

    fn remove_unit(&mut self) {
        match service::uninstall(self.places, self.dry_run) {
            Ok(Some(unit)) => self.note_removed(unit.display()),
            Ok(None) => {}
            Err(error) => self.errors.push(error),
        }
    }

    fn remove_programs(&mut self) {
        let folder = self.places.programs();
        if !folder.exists() {
            return;
        }
        let removed = if self.dry_run { Ok(()) } else { fs::remove_dir_all(&folder) };
        match removed.with_context(|| format!("cannot remove {}", folder.display())) {
            Ok(()) => self.note_removed(folder.display()),
            Err(error) => self.errors.push(error),
        }
    }

    async fn stop_daemon(&mut self, purge: bool) -> Result<()> {
        if Client::find(self.places)?.is_some() {
            self.done.push(format!("{} the daemon.", if self.dry_run { "Would stop" } else { "Stopped" }));
        }
        if self.dry_run {
            return Ok(());
        }
        match lifecycle::stop_for_good(self.places).await {
            Ok(_) => {}
            Err(error) if !error.is::<lifecycle::ChangesLost>() => return Err(error),
            // A purge deletes what was not stored along with the rest.
            Err(_) if purge => {}
            Err(loss) => self.errors.push(loss),
        }
        Ok(())
    }

    /// Returns the errors of logins that could not be revoked. Those hold back nothing.
    async fn retire_servers(&mut self) -> Vec<anyhow::Error> {
        // Found before any server is taken out of the files, since a login is kept under its server's address.
        let logins = mcp::login::all(self.places);
        match mcp::purge::retire_confined(self.places, self.dry_run) {
            Ok(sentences) => self.done.extend(sentences),
            Err(error) => self.errors.push(error),
        }
        let mut unrevoked = Vec::new();
        if !self.dry_run && self.errors.is_empty() {
            for (name, login) in &logins {
                if let Err(error) = mcp::login::sign_out(name, login).await {
                    unrevoked.push(error);
                }
            }
        }
        unrevoked
    }

    /// Stops at the first that stays, with an error that says all that was done.
    fn delete_own_files(&mut self) -> Result<()> {
        for path in self.places.own().into_iter().filter(|path| path.symlink_metadata().is_ok()) {
            let removed = if self.dry_run {
                Ok(())
            } else if path.is_dir() {
                fs::remove_dir_all(&path)
            } else {
                fs::remove_file(&path)
            };
            match removed.with_context(|| format!("cannot remove {}", path.display())) {
                Ok(()) => self.note_removed(path.display()),
                Err(error) => self.done.push(format!("{error:#}")),
            }
            if !self.dry_run && path.symlink_metadata().is_ok() {
                bail!("{}", self.done.join("\n"));
            }
        }
        Ok(())
    }
}
