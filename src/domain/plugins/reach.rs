//! How far sandboxed code reaches: a plugin, the commands that it runs in a workspace, and a workflow's script.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::config::{Config, Places, PluginSettings, secrets};
use crate::platform::Environment;
use crate::platform::sandbox::{Confinement, Facade, Support};
use crate::util::files;

/// What a commit, a merge or a fetch writes in a repository. Its configuration and hooks are not among them, since
/// Git runs what they say outside the sandbox.
const GIT_DATA: [&str; 6] = ["objects", "refs", "reftable", "logs", "lfs", "rr-cache"];
/// Git writes these, and renames them to files of the repository that may not exist yet.
const GIT_DRAFTS: [&str; 2] = ["packed-refs.new", "shallow.lock"];
const GIT_LOCK: &str = "packed-refs.lock";
/// Signing needs keys, and repacking a file, that the sandbox withholds.
const GIT_SETTINGS: [(&str, &str); 4] =
    [("commit.gpgSign", "false"), ("tag.gpgSign", "false"), ("gc.auto", "0"), ("maintenance.auto", "false")];

/// Code that may write nowhere, and read all but secrets and what the user has not `granted`. This reads folders.
pub fn base(places: &Places, config: &Config, granted: &PluginSettings, support: Support) -> Confinement {
    let grants: Vec<_> = granted.allow_read.iter().map(|path| files::expand_home(path, &places.home)).collect();
    let own = places.secret();
    let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    // No grant opens Mainstay's own files, whose token would lift the whole sandbox.
    let touches_own = |grant: &PathBuf| {
        let grant = real(grant);
        own.iter().map(real).any(|secret| secret.starts_with(&grant) || grant.starts_with(secret))
    };
    Confinement {
        writable: Vec::new(),
        sealed: Vec::new(),
        facade: None,
        hidden: [own.clone(), secrets::stores(&places.home, config, &grants)].concat(),
        visible: grants.iter().filter(|grant| !touches_own(grant)).cloned().collect(),
        network: granted.allow_network,
        support,
    }
}

/// Lets Git work in a worktree, whose own Git folder is `own` and whose repository's is `common`.
pub fn allow_git(confinement: &mut Confinement, worktree: &Path, own: &Path, common: &Path) {
    confinement.visible.push(common.to_owned());
    confinement.writable.extend(GIT_DATA.iter().map(|name| common.join(name)).filter(|folder| folder.is_dir()));
    confinement.writable.push(own.to_owned());
    // Only a file that exists can be sealed, and an empty one says nothing. If it cannot be made, nor can the command.
    let settings = own.join("config.worktree");
    let _ = File::create_new(&settings);
    let pointers = [worktree.join(".git"), own.join("commondir"), own.join("gitdir"), settings];
    confinement.sealed.extend(pointers.into_iter().filter(|file| file.is_file()));
    // Deleting any ref takes a lock at the top of the repository, and even a commit deletes one.
    confinement.facade =
        Some(Facade { folder: common.to_owned(), taken: GIT_DRAFTS.map(PathBuf::from).into(), lock: GIT_LOCK.into() });
}

pub fn add_git_settings(environment: &mut Environment) {
    environment.insert("GIT_CONFIG_COUNT".into(), GIT_SETTINGS.len().to_string().into());
    for (number, (key, value)) in GIT_SETTINGS.into_iter().enumerate() {
        environment.insert(format!("GIT_CONFIG_KEY_{number}").into(), key.into());
        environment.insert(format!("GIT_CONFIG_VALUE_{number}").into(), value.into());
    }
}
