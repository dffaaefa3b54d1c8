//! The path by which hooks, agents' entries and the service run Mainstay.
//!
//! Most installers put a new version where the old one was, so that path is simply the program's own. npm and its
//! relatives, and folders that are named after a version, do not keep a path. A home that uses such an installation
//! has a copy of its programs, and everything runs those, the daemon included. A link would not do, since it would
//! lead nowhere from the upgrade until the user's next command.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use super::Places;
use crate::platform::{link, system};
use crate::util::files;

const MAIN: &str = "mainstay";
/// The programs that belong beside the main one.
const HELPERS: [&str; 2] = ["mainstay-keeper", link::NAME];

#[derive(Clone)]
pub struct Installation {
    /// Where the home's copy is, if it has one.
    folder: PathBuf,
}

/// Tells builds apart without reading them. A copy is given its original's time.
#[derive(PartialEq, PartialOrd)]
struct Stamp {
    modified: SystemTime,
    size: u64,
}

impl Installation {
    pub fn of(places: &Places) -> Self {
        Self { folder: places.programs() }
    }

    /// The program for others to run now.
    pub fn program(&self) -> io::Result<String> {
        if self.has_copy() { Ok(self.copy()) } else { system::own_path() }
    }

    /// What [`Self::program`] is after [`Self::adopt`], and so the path to write into an agent's files.
    pub fn lasting_program(&self) -> io::Result<String> {
        if is_passing(system::own_path()?.as_ref()) { Ok(self.copy()) } else { self.program() }
    }

    /// The `mainstay-link` that is beside [`Self::lasting_program`], unless this installation lacks one.
    pub fn lasting_link(&self) -> io::Result<Option<String>> {
        let lasting = Path::new(&self.lasting_program()?).with_file_name(link::NAME);
        Ok(link::beside(system::own_path()?.as_ref()).map(|_| lasting.to_string_lossy().into_owned()))
    }

    /// Makes this build the one that the home runs, even in place of a later one. For the user's own commands.
    ///
    /// A home that has a copy keeps one whatever the installation, since entries name it.
    pub fn adopt(&self) -> Result<()> {
        let own = PathBuf::from(system::own_path()?);
        // An upgrade may have taken this program away while it ran.
        if own.exists() && (self.has_copy() || is_passing(&own)) {
            let cannot = || format!("cannot copy Mainstay's programs to {}", self.folder.display());
            self.copy_from(&own).with_context(cannot)?;
        }
        Ok(())
    }

    /// For what may be older than the copy, such as a bridge that has run since before an upgrade.
    pub fn adopt_if_newer(&self) -> Result<()> {
        if !self.has_copy() || self.is_behind() { self.adopt() } else { Ok(()) }
    }

    /// Whether the home has a copy that is older than this program.
    pub fn is_behind(&self) -> bool {
        let own = || Stamp::of(system::own_path().ok()?.as_ref());
        Stamp::of(self.copy().as_ref()).is_some_and(|copy| own().is_some_and(|own| copy < own))
    }

    /// The home's copy, unless there is none or this process runs it.
    pub fn other_program(&self) -> Option<PathBuf> {
        let copy = fs::canonicalize(self.copy()).ok()?;
        (copy != Path::new(&system::own_path().ok()?)).then_some(copy)
    }

    fn copy(&self) -> String {
        self.folder.join(MAIN).to_string_lossy().into_owned()
    }

    fn has_copy(&self) -> bool {
        self.folder.join(MAIN).exists()
    }

    fn copy_from(&self, own: &Path) -> io::Result<()> {
        let helpers = HELPERS.map(|name| (own.with_file_name(name), self.folder.join(name)));
        // The main program is last, since it stands for all of them.
        let mut pairs: Vec<_> = helpers.into_iter().chain([(own.to_owned(), self.folder.join(MAIN))]).collect();
        pairs.retain(|(original, copy)| Stamp::of(original) != Stamp::of(copy));
        if pairs.is_empty() {
            return Ok(());
        }
        let _only = files::lock_folder(&self.folder)?;
        // All are written before any is replaced, so that a full disk leaves the old set whole.
        let drafts = pairs.iter().map(|(original, _)| self.draft(original)).collect::<io::Result<Vec<_>>>()?;
        for (draft, (_, copy)) in drafts.into_iter().zip(pairs) {
            match draft {
                Some(draft) => draft.persist(copy)?,
                None => drop(files::optional(fs::remove_file(copy))?),
            }
        }
        Ok(())
    }

    /// `None` if there is no such program. The file is closed, since one that is open for writing cannot be run.
    fn draft(&self, original: &Path) -> io::Result<Option<TempPath>> {
        let Some(mut original) = files::optional(File::open(original))? else { return Ok(None) };
        let (mut draft, path) = NamedTempFile::new_in(&self.folder)?.into_parts();
        io::copy(&mut original, &mut draft)?;
        draft.set_permissions(Permissions::from_mode(0o700))?;
        draft.set_modified(original.metadata()?.modified()?)?;
        draft.sync_all()?;
        Ok(Some(path))
    }
}

impl Stamp {
    fn of(program: &Path) -> Option<Self> {
        let found = program.metadata().ok()?;
        Some(Self { modified: found.modified().ok()?, size: found.len() })
    }
}

/// Whether npm or one of its relatives has installed this program.
pub fn is_from_npm(program: &Path) -> bool {
    program.iter().any(|name| name == "node_modules")
}

/// Whether a program is Mainstay itself, and not a launcher or a version manager's shim.
pub fn is_binary(program: &Path) -> bool {
    HELPERS.iter().any(|name| program.with_file_name(name).exists())
}

/// Whether a command runs Mainstay. Its name is all that npm's launcher, or another copy, has in common with this program.
pub fn runs_mainstay(command: &Path) -> bool {
    let is_own = |real: PathBuf| system::own_path().is_ok_and(|own| real == Path::new(&own));
    command.ends_with(MAIN) || command.is_absolute() && command.canonicalize().is_ok_and(is_own)
}

/// Whether an upgrade is likely to take this path away.
fn is_passing(program: &Path) -> bool {
    let is_version = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b'.', b'0'..=b'9']);
    is_from_npm(program) || program.as_os_str().as_encoded_bytes().windows(3).any(is_version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_passes_if_it_is_npms_or_names_a_version() {
        for (path, passes) in [
            ("/usr/bin/mainstay", false),
            ("/home/ada/.cargo/bin/mainstay", false),
            ("/home/ada.2/.local/bin/mainstay", false),
            ("/opt/mainstay-0.1.0-linux-x64/bin/mainstay", true),
            ("/opt/homebrew/Cellar/mainstay/1.2/bin/mainstay", true),
            ("/usr/lib/node_modules/mainstay/node_modules/mainstay-linux-x64/bin/mainstay", true),
        ] {
            assert_eq!(is_passing(Path::new(path)), passes, "{path}");
        }
    }

    #[test]
    fn every_program_of_the_crate_is_copied() {
        for entry in files::entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bin")).unwrap() {
            let path = entry.path();
            assert!(HELPERS.contains(&path.file_stem().unwrap().to_str().unwrap()), "{}", path.display());
        }
    }
}
