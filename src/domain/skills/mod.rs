//! Skills: folders with a `SKILL.md`, found under the user's, the project's and plugins' roots.

pub mod frontmatter;
pub mod index;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::platform::Environment;
use crate::util::files;
pub use frontmatter::{is_valid_name, name_from};

const FILE: &str = "SKILL.md";
/// In a skill's folder, where Codex keeps what it does not take from the frontmatter.
const CODEX_FILE: &str = "agents/openai.yaml";
const CODEX_FILE_LIMIT: u64 = 16 << 10;
const FILE_LIMIT: u64 = 1 << 20;
/// For each root, which a symlink can turn into a whole disk.
const MOST_FOLDERS: usize = 10_000;
const BUILTIN: [(&str, &str); 1] = [("local-plugin-icon", include_str!("../../../skills/local-plugin-icon/SKILL.md"))];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "SkillSource")]
pub enum Source {
    Plugin,
    Builtin,
    User,
    Project,
    /// An application has it, for one session.
    Durable,
}

pub struct Skill {
    pub name: String,
    pub description: String,
    /// The path of its `SKILL.md`, or `builtin:<name>`.
    pub location: String,
    pub source: Source,
    /// A model is not told of it, and reads it only by its name.
    pub is_manual: bool,
}

pub struct Skipped {
    pub path: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Catalog {
    /// Sorted by name.
    pub skills: Vec<Skill>,
    pub skipped: Vec<Skipped>,
    /// Valid skills that lost their name to another.
    pub shadowed: Vec<Skill>,
}

/// Reads every root, from the weakest claim on a name to the strongest.
pub fn discover(home: &Path, environment: &Environment, cwd: Option<&Path>, plugins: &[PathBuf]) -> Catalog {
    let mut search = Search::default();
    for root in plugins {
        search.root(root, Source::Plugin);
    }
    for (name, text) in BUILTIN {
        search.add(format!("builtin:{name}"), Source::Builtin, frontmatter::read(text, name));
    }
    let codex_home = environment.get(OsStr::new("CODEX_HOME")).filter(|path| !path.is_empty());
    let codex = home.join(codex_home.map_or(Path::new(".codex"), Path::new));
    let user = [codex.join("skills"), home.join(".agents/skills")];
    for root in &user {
        search.root(root, Source::User);
    }
    let project = cwd.map(project_roots).unwrap_or_default();
    for root in project.iter().filter(|root| !user.contains(root)) {
        search.root(root, Source::Project);
    }
    Catalog { skills: search.skills.into_values().collect(), ..search.rest }
}

/// From the repository's top down to the working directory. Outside a repository, only the latter.
fn project_roots(cwd: &Path) -> Vec<PathBuf> {
    let above = cwd.ancestors().position(|folder| folder.join(".git").symlink_metadata().is_ok()).unwrap_or(0);
    let mut roots: Vec<_> = cwd.ancestors().take(above + 1).map(|folder| folder.join(".agents/skills")).collect();
    roots.reverse();
    roots
}

#[derive(Default)]
struct Search {
    skills: BTreeMap<String, Skill>,
    /// The skill that each file has given, by the file's device and inode.
    files: HashMap<(u64, u64), Found>,
    rest: Catalog,
}

struct Found {
    name: String,
    location: String,
}

impl Search {
    fn root(&mut self, root: &Path, source: Source) {
        let look = |path: &Path| if source == Source::Plugin { path.symlink_metadata() } else { path.metadata() };
        let mut waiting = vec![root.to_owned()];
        let mut seen = HashSet::new();
        while let Some(folder) = waiting.pop() {
            // By identity, not by path, so that a loop of symlinks ends.
            if !look(&folder).is_ok_and(|found| found.is_dir() && seen.insert((found.dev(), found.ino()))) {
                continue;
            }
            if seen.len() > MOST_FOLDERS {
                return self.skip(root, format!("it has more than {MOST_FOLDERS} folders; the rest were not searched"));
            }
            let entries = match files::entries(&folder) {
                Ok(entries) => entries,
                Err(error) => {
                    self.skip(&folder, error.to_string());
                    continue;
                }
            };
            let spellings =
                entries.iter().map(|entry| entry.file_name()).filter(|name| name.eq_ignore_ascii_case(FILE));
            if let Some(file) = spellings.min_by_key(|name| name != FILE) {
                self.file(&folder, &folder.join(file), source);
                continue;
            }
            let is_searched = |name: &[u8]| !name.starts_with(b".") && name != b"node_modules";
            let inner = entries.iter().rev().filter(|entry| is_searched(entry.file_name().as_encoded_bytes()));
            waiting.extend(inner.map(|entry| entry.path()));
        }
    }

    fn file(&mut self, folder: &Path, file: &Path, source: Source) {
        if source == Source::Plugin && file.is_symlink() {
            return self.skip(file, "it is a symbolic link".into());
        }
        let default_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let text = files::read_text(file, FILE_LIMIT).map_err(|error| error.to_string());
        let mut header = text.and_then(|text| frontmatter::read(&text, &default_name));
        let location = file.display().to_string();
        if let (Ok(header), Ok(real)) = (&mut header, file.metadata()) {
            header.is_manual |= is_manual_for_codex(folder);
            let found = Found { name: header.name.clone(), location: location.clone() };
            // A file that several links lead to is one skill, at the last of them.
            if let Some(earlier) = self.files.insert((real.dev(), real.ino()), found) {
                header.is_manual |= self.withdraw(&earlier).is_some_and(|skill| skill.is_manual);
            }
        }
        self.add(location, source, header);
    }

    fn withdraw(&mut self, Found { name, location }: &Found) -> Option<Skill> {
        if self.skills.get(name).is_some_and(|skill| skill.location == *location) {
            return self.skills.remove(name);
        }
        let position = self.rest.shadowed.iter().position(|skill| skill.location == *location)?;
        Some(self.rest.shadowed.remove(position))
    }

    fn add(&mut self, location: String, source: Source, read: Result<frontmatter::Header, String>) {
        match read {
            Ok(frontmatter::Header { name, description, is_manual }) => {
                let skill = Skill { name: name.clone(), description, location, source, is_manual };
                if let Some(weaker) = self.skills.insert(name, skill) {
                    self.rest.shadowed.push(weaker);
                }
            }
            Err(reason) => self.rest.skipped.push(Skipped { path: location, reason }),
        }
    }

    fn skip(&mut self, path: &Path, reason: String) {
        self.rest.skipped.push(Skipped { path: path.display().to_string(), reason });
    }
}

fn is_manual_for_codex(folder: &Path) -> bool {
    #[derive(Deserialize)]
    struct File {
        policy: Policy,
    }

    #[derive(Deserialize)]
    struct Policy {
        allow_implicit_invocation: bool,
    }

    let Ok(text) = files::read_text(&folder.join(CODEX_FILE), CODEX_FILE_LIMIT) else { return false };
    yaml_serde::from_str(&text).is_ok_and(|file: File| !file.policy.allow_implicit_invocation)
}

impl Skill {
    /// The folder against which its relative paths are resolved. A built-in skill has none.
    pub fn folder(&self) -> Option<&Path> {
        Path::new(&self.location).parent().filter(|_| self.source != Source::Builtin)
    }

    /// Its `SKILL.md`, or another text file in its folder.
    pub fn read(&self, path: Option<&str>) -> Result<String> {
        let path = path.filter(|path| *path != FILE);
        let Some(folder) = self.folder() else {
            let text = BUILTIN.iter().find(|(name, _)| *name == self.name && path.is_none());
            return Ok(text.context("a built-in skill has no other files")?.1.to_owned());
        };
        let Some(path) = path else { return Ok(files::read_text(Path::new(&self.location), FILE_LIMIT)?) };
        let real = folder
            .join(path)
            .canonicalize()
            .ok()
            .filter(|real| folder.canonicalize().is_ok_and(|top| real.starts_with(top)));
        let real = real.context("there is no such file inside the skill's folder")?;
        Ok(files::read_text(&real, FILE_LIMIT)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_skill(folder: &Path) {
        files::create_folder(folder).unwrap();
        std::fs::write(folder.join(FILE), "---\ndescription: Does things.\n---\n").unwrap();
    }

    #[test]
    fn the_root_nearest_to_the_work_has_a_name() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        files::create_folder(&at("repo/.git")).unwrap();
        let roots = [
            ("plugin", Source::Plugin),
            ("home/.codex/skills", Source::User),
            ("home/.agents/skills", Source::User),
            ("repo/.agents/skills", Source::Project),
            ("repo/app/.agents/skills", Source::Project),
        ];
        for (weaker, (root, source)) in roots.into_iter().enumerate() {
            let folder = at(root).join("deploy");
            write_skill(&folder);
            let catalog = discover(&at("home"), &Environment::default(), Some(&at("repo/app")), &[at("plugin")]);
            let skill = catalog.skills.iter().find(|skill| skill.name == "deploy").unwrap();
            assert_eq!((skill.folder(), skill.source, catalog.shadowed.len()), (Some(&*folder), source, weaker));
        }
    }
}
