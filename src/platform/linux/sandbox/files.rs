//! The Landlock rules. Landlock can only allow, so a path is hidden by allowing all its siblings
//! and those of its ancestors. The ancestors themselves cannot be listed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{Mode, OFlags};

use super::Support;
use crate::platform::sandbox::{Confinement, resolve};

/// The devices that ordinary programs expect. The rest of `/dev` holds terminals and, for root, disks.
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub fn ruleset(confinement: &Confinement) -> Result<RulesetCreated> {
    let abi = ABI::from(confinement.support.0);
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let mut rules = Rules { ruleset: ruleset.create()?, abi };

    let hidden: BTreeSet<_> = confinement.hidden.iter().map(|path| resolve(path)).chain(["/dev".into()]).collect();
    rules.allow_around(Path::new("/"), &hidden)?;
    for device in DEVICES {
        rules.allow(Path::new(device), AccessFs::ReadFile | AccessFs::WriteFile)?;
    }
    for path in &confinement.visible {
        rules.allow(&resolve(path), AccessFs::from_read(abi))?;
    }
    let own = AccessFs::from_all(abi) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    for folder in &confinement.writable {
        rules.allow(&resolve(folder), own)?;
    }
    Ok(rules.ruleset)
}

/// For a facade, once it is mounted. What is mounted in it is read-only, or has a rule of its own.
pub fn allow_lock_files(ruleset: RulesetCreated, support: Support, folder: &Path) -> Result<RulesetCreated> {
    let abi = ABI::from(support.0);
    let mut rules = Rules { ruleset, abi };
    rules.allow(folder, AccessFs::from_read(abi) | AccessFs::MakeReg | AccessFs::WriteFile | AccessFs::RemoveFile)?;
    Ok(rules.ruleset)
}

struct Rules {
    ruleset: RulesetCreated,
    abi: ABI,
}

impl Rules {
    fn allow_around(&mut self, path: &Path, hidden: &BTreeSet<PathBuf>) -> Result<()> {
        // Paths sort by their components, so whatever is below this one comes right after it.
        match hidden.range(path.to_owned()..).next() {
            Some(next) if next == path => return Ok(()),
            Some(next) if next.starts_with(path) => {}
            _ => return self.allow(path, AccessFs::from_read(self.abi)),
        }
        // A folder that this user cannot list stays closed.
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            self.allow_around(&entry.path(), hidden)?;
        }
        Ok(())
    }

    /// A symlink needs no rule: what it leads to is allowed or hidden where that really is.
    fn allow(&mut self, path: &Path, access: BitFlags<AccessFs>) -> Result<()> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::open(path, flags, Mode::empty()).map(File::from) else { return Ok(()) };
        let access = match file.metadata() {
            Ok(found) if found.is_dir() => access,
            Ok(found) if !found.is_symlink() => access & AccessFs::from_file(self.abi),
            _ => return Ok(()),
        };
        (&mut self.ruleset).add_rule(PathBeneath::new(file, access)).with_context(|| path.display().to_string())?;
        Ok(())
    }
}
