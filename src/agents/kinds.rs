//! The kinds of agent that this machine knows: those built in, and the user's bundles.

use std::ffi::OsStr;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;

use super::native::{Adapter, account};
use super::{BUILT_IN, BuiltIn};
use crate::config::Places;
use crate::config::installation::Installation;
use crate::domain::bundles::manifest::{self, Manifest};
use crate::platform::{Command, Environment};
use crate::util::{files, text};

/// In a built-in kind's manifest: the tools before which the agent is to ask, with spaces between.
pub const ASK_VARIABLE: &str = "MAINSTAY_ASK";
pub const ASKING_COMMAND: &str = "start-asking";

pub const MANIFEST: &str = "agent.toml";
const MANIFEST_LIMIT: u64 = 1 << 20;
const MOST_BUNDLES: usize = 256;

pub struct Kind {
    pub manifest: Manifest,
    /// Where its relative paths begin: the bundle, or a built-in agent's own folder.
    pub folder: PathBuf,
    /// `None` for a bundle.
    pub adapter: Option<&'static dyn Adapter>,
    /// For a bundle: the folder of the commands that its programs expect.
    commands: Option<PathBuf>,
    installation: Installation,
}

/// A bundle that could not be loaded.
pub struct Invalid {
    /// The name of its directory.
    pub name: String,
    pub manifest: PathBuf,
    pub error: String,
}

#[derive(Default)]
pub struct Kinds {
    /// Those built in first, and then bundles in path order.
    valid: IndexMap<String, Arc<Kind>>,
    pub invalid: Vec<Invalid>,
}

pub fn check_name(kind: &str) -> Result<()> {
    manifest::check_kind(kind)?;
    ensure!(!BuiltIn::named(kind).is_some_and(|built_in| built_in.is_reserved), "`{kind}` is a built-in kind");
    Ok(())
}

/// Whether events from this source have anywhere to go, now or once its manifest is mended.
pub fn is_source(places: &Places, name: &str) -> bool {
    let is_one_segment = !matches!(name, "" | "." | "..") && !name.contains('/');
    super::feed::Feed::of(name).is_some()
        || is_one_segment && places.agents.join(name).join(MANIFEST).symlink_metadata().is_ok()
}

pub fn no_bundle(name: &str) -> String {
    format!(
        "there is no bundle for the agent kind `{}`. `mainstay agents register` makes one",
        text::shorten(name, 100)
    )
}

impl Kind {
    pub fn name(&self) -> &str {
        &self.manifest.kind
    }

    pub fn is_built_in(&self) -> bool {
        self.adapter.is_some()
    }

    fn load(folder: &Path, name: &str, places: &Places) -> Result<Self> {
        let manifest = Manifest::parse(&files::read_text(&folder.join(MANIFEST), MANIFEST_LIMIT)?)?;
        ensure!(manifest.kind == name, "kind `{}` must equal the name of its directory, `{name}`", manifest.kind);
        check_name(name)?;
        ensure!(
            folder.join(&manifest.setup_doc).is_file(),
            "setup-doc {:?} must be an existing file",
            manifest.setup_doc
        );
        Ok(Self {
            manifest,
            folder: folder.to_owned(),
            adapter: None,
            commands: Some(places.bundle_commands()),
            installation: Installation::of(places),
        })
    }

    /// A program as the manifest names it: a path from the bundle if it has a `/`, else a name for `PATH`.
    pub fn program(&self, word: &str) -> PathBuf {
        if word.contains('/') { self.folder.join(word).components().collect() } else { word.into() }
    }

    /// How the agent's programs run Mainstay.
    pub fn mainstay(&self) -> std::io::Result<String> {
        self.installation.program()
    }

    /// Lets a bundle's programs call `rimz`. Most do not, so a failure here stops none of them.
    pub fn add_commands(&self, environment: &mut Environment) {
        let Some(folder) = &self.commands else { return };
        if let Err(error) = super::rimz::put_on_path(folder, &self.installation, environment) {
            tracing::warn!("the programs of the bundle {} cannot call rimz: {error:#}", self.name());
        }
    }

    /// Runs the agent's program, by way of [`ASKING_COMMAND`] if it has to be told what to ask about.
    pub fn command(&self, program: PathBuf, environment: Environment, cwd: &Path) -> Result<Command> {
        let can_be_told = self.adapter.is_some_and(|adapter| adapter.asking().is_some());
        if !can_be_told || !environment.contains_key(OsStr::new(ASK_VARIABLE)) {
            return Ok(Command::new(program, environment, cwd));
        }
        let starter = Command::new(self.mainstay()?, environment, cwd);
        Ok(starter.arguments([ASKING_COMMAND, self.name(), "--"]).arguments([program]))
    }

    /// Its account probe, if that is built in.
    pub fn account_reader(&self) -> Option<account::Reader> {
        self.adapter?.account_reader()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.manifest == other.manifest && self.folder == other.folder
    }
}

impl Kinds {
    pub fn load(places: &Places, environment: &Environment) -> Self {
        let mut kinds = Self::default();
        for adapter in BUILT_IN.iter().filter_map(|built_in| built_in.adapter) {
            kinds.build_in(adapter, adapter.folder(&places.home, environment), places);
        }
        match files::optional(files::entries(&places.agents)) {
            Ok(entries) => kinds.add_bundles(entries.unwrap_or_default(), places),
            Err(error) => kinds.invalid.push(Invalid {
                name: "agents.d".into(),
                manifest: places.agents.clone(),
                error: error.to_string(),
            }),
        }
        kinds
    }

    fn add_bundles(&mut self, entries: Vec<DirEntry>, places: &Places) {
        let bundles = entries.iter().filter(|entry| entry.path().join(MANIFEST).symlink_metadata().is_ok());
        for (index, entry) in bundles.enumerate() {
            let folder = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
            // Even a broken bundle hides the built-in kind of its name, since it is the bundle that the user means.
            self.valid.shift_remove(&name);
            let loaded = if index < MOST_BUNDLES {
                Kind::load(&folder, &name, places)
            } else {
                Err(anyhow!("at most {MOST_BUNDLES} bundles are loaded"))
            };
            match loaded {
                Ok(kind) => {
                    self.valid.insert(name, Arc::new(kind));
                }
                Err(error) => {
                    self.invalid.push(Invalid { name, manifest: folder.join(MANIFEST), error: format!("{error:#}") });
                }
            }
        }
    }

    fn build_in(&mut self, adapter: &'static dyn Adapter, folder: PathBuf, places: &Places) {
        let manifest = Manifest::parse(adapter.manifest()).expect("a built-in manifest is valid");
        let kind =
            Kind { manifest, folder, adapter: Some(adapter), commands: None, installation: Installation::of(places) };
        self.valid.insert(kind.name().to_owned(), Arc::new(kind));
    }

    /// Puts back each bundle that was loaded before its manifest became invalid.
    pub fn keep_last_valid(&mut self, before: &Self) {
        for Invalid { name, .. } in &self.invalid {
            if let Some(kind) = before.get(name).filter(|kind| !kind.is_built_in()) {
                self.valid.insert(name.clone(), kind.clone());
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Kind>> {
        self.valid.get(name)
    }

    /// A kind, or why there is none of that name.
    pub fn require(&self, name: &str) -> Result<&Arc<Kind>> {
        self.get(name).with_context(|| match self.fault(name) {
            Some(invalid) => invalid.to_string(),
            None => no_bundle(name) + &text::suggestion(name, self.valid.keys().map(String::as_str)),
        })
    }

    /// What is wrong with the bundle of this name.
    pub fn fault(&self, name: &str) -> Option<&Invalid> {
        self.invalid.iter().find(|invalid| invalid.name == name)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.valid.values()
    }

    pub fn bundles(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.all().filter(|kind| !kind.is_built_in())
    }

    /// The manifest of each bundle, valid or not.
    pub fn manifests(&self) -> Vec<PathBuf> {
        let invalid = self.invalid.iter().map(|invalid| invalid.manifest.clone());
        self.bundles().map(|kind| kind.folder.join(MANIFEST)).chain(invalid).collect()
    }

    /// A sentence for each manifest that is invalid.
    pub fn problems(&self) -> Vec<String> {
        let sentence = |invalid: &Invalid| match self.get(&invalid.name) {
            Some(_) => format!("An agent bundle runs with its last valid manifest: {invalid}"),
            None => format!("An agent bundle is not loaded: {invalid}"),
        };
        self.invalid.iter().map(sentence).collect()
    }

    /// Fails with every invalid manifest and its error.
    pub fn require_all_valid(&self) -> Result<()> {
        let lines: String = self.invalid.iter().map(|invalid| format!("\n  {invalid}")).collect();
        ensure!(
            lines.is_empty(),
            "{} invalid agent bundle(s):{lines}\nMend them, then run `mainstay agents register --check`.",
            self.invalid.len()
        );
        Ok(())
    }
}

impl std::fmt::Display for Invalid {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.manifest.display(), self.error)
    }
}
