//! What it takes to run a plugin's code: a Node that is new enough, the SDK, the plugin's stripped
//! TypeScript, a private socket and the sandbox.
//!
//! Whatever is written to disk is named after its inputs, so a restart writes nothing and works on
//! a full disk.

use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::manifest::has_extension;
use super::reach;
use crate::config::{Config, Places, PluginSettings, WorkflowSettings};
use crate::platform::folder::Folder;
use crate::platform::sandbox::{Confinement, Support};
use crate::platform::{self, Caps, Command, Environment, Spawner};
use crate::util::files;

pub static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/sdk/happy-plugins/src");
/// The hidden subcommand that runs [`super::strip::prepare`].
pub const STRIP_COMMAND: &str = "strip-types";
/// The one that strips its stdin, or with no such type in its name only checks it.
pub const STRIP_ONE_COMMAND: &str = "strip-file";
/// Tells the loader where the table of stripped modules is.
pub const MODULES_VARIABLE: &str = "MAINSTAY_PLUGIN_MODULES";
/// The first with `--import` and `module.register`.
const OLDEST_NODE: (u64, u64) = (20, 6);
const NODE_NEEDED: &str = "plugins need Node 20.6 or later";
const SOURCE_LIMIT: u64 = 32 << 20;
/// Files and folders that are looked at for TypeScript.
const MOST_ENTRIES: usize = 50_000;
const HELPER_TIMEOUT: Duration = Duration::from_secs(30);
const SOCKET: &str = "plugin.sock";
/// In a plugin's data folder.
const TEMPORARY: &str = ".runtime/tmp";
/// What Node needs besides a script's heap.
const NODE_OWN_MB: u64 = 192;
/// Newer versions reserve this for compiled code. It counts as data, although it is hardly touched.
const NODE_CODE_MB: u64 = 512;
pub(super) const TYPESCRIPT: [&str; 3] = [".ts", ".mts", ".cts"];

static SDK_DIGEST: LazyLock<String> = LazyLock::new(|| {
    fn absorb(folder: &Dir, digest: &mut Sha256) {
        for file in folder.files() {
            absorb_file(digest, file.path(), file.contents());
        }
        for inner in folder.dirs() {
            absorb(inner, digest);
        }
    }
    let mut digest = Sha256::new_with_prefix(crate::VERSION);
    absorb(&SDK, &mut digest);
    hex::encode(&digest.finalize()[..8])
});

fn absorb_file(digest: &mut Sha256, path: &Path, content: &[u8]) {
    digest.update(format!("{}\0{}\0", path.display(), content.len()));
    digest.update(content);
}

pub struct Runtime {
    places: Arc<Places>,
    spawner: Spawner,
    support: Support,
    /// The Node that last passed the version check.
    checked_node: Mutex<Option<(FileIdentity, Node)>>,
}

/// Where a program was found, where it really is, and when it was changed.
type FileIdentity = (PathBuf, PathBuf, Option<SystemTime>);

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Node {
    pub path: PathBuf,
    pub version: String,
}

/// One generation, ready to be spawned.
pub struct Launch {
    pub command: Command,
    pub listener: UnixListener,
}

struct Files {
    code: PathBuf,
    cache: Cache,
    /// All that belongs in the cache is there.
    is_stripped: bool,
    listener: UnixListener,
}

/// Where the stripped SDK, and the stripped modules of some code, are or belong.
pub struct Cache {
    pub sdk: PathBuf,
    pub modules: PathBuf,
}

impl Cache {
    pub fn of(places: &Places, name: &str, code: &Path) -> Result<Self> {
        let mut digest = Sha256::new_with_prefix(&*SDK_DIGEST);
        for (path, source) in source_files(code, &TYPESCRIPT)? {
            absorb_file(&mut digest, &path, &source);
        }
        let modules = modules_folder(places, name).join(format!("{}.json", hex::encode(&digest.finalize()[..8])));
        Ok(Self { sdk: sdk_folder(places), modules })
    }
}

fn sdk_folder(places: &Places) -> PathBuf {
    places.plugin_cache().join(format!("sdk-{}", *SDK_DIGEST))
}

pub fn loader(sdk: &Path) -> Result<url::Url> {
    url::Url::from_file_path(sdk.join("loader.js")).map_err(|()| anyhow!("the home is not absolute"))
}

impl Runtime {
    pub fn new(places: Arc<Places>, spawner: Spawner) -> Self {
        Self { places, spawner, support: Support::detect(), checked_node: Mutex::default() }
    }

    pub fn has_sandbox(&self) -> bool {
        self.support.is_available()
    }

    fn require_sandbox(&self, config: &Config) -> Result<()> {
        ensure!(
            self.has_sandbox() || config.settings.allow_unsandboxed_plugins,
            "{}, so plugins cannot be sandboxed. To run them with all your rights anyway, \
             set allow_unsandboxed_plugins = true in {}",
            Support::LACK,
            self.places.settings().display()
        );
        Ok(())
    }

    /// The JavaScript of a workflow's file. The error names the line that does not parse.
    pub async fn strip(&self, file: &Path, source: &str) -> Result<String> {
        let strip = Command::new(platform::own_executable(), Environment::new(), "/")
            .arguments([Path::new(STRIP_ONE_COMMAND), file]);
        let printed = self.spawner.ask(STRIP_ONE_COMMAND, strip, source.as_bytes(), HELPER_TIMEOUT).await;
        let printed = printed.map_err(|why| anyhow!("the step that reads {} {why}", file.display()))?;
        serde_json::from_slice::<Result<String, String>>(&printed)?.map_err(|error| anyhow!(error))
    }

    /// The command that runs a workflow's script, with no network and nowhere to write.
    pub async fn prepare_workflow(&self, cwd: &Path, config: &Config) -> Result<Command> {
        self.require_sandbox(config)?;
        let Node { path: node, version } = self.node(config).await?;
        let places = self.places.clone();
        let write_sdk = move || {
            let sdk = sdk_folder(&places);
            super::strip::write_sdk(&sdk).map(|()| sdk)
        };
        let sdk = tokio::task::spawn_blocking(write_sdk).await??;
        let WorkflowSettings { script_timeout, memory_mb } = config.settings.workflows;
        let mut environment = config.environment.clone();
        environment.retain(|name, _| ["HOME", "PATH", "TZ"].iter().any(|kept| name == kept));
        let heap = format!("--max-old-space-size={memory_mb}");
        let mut command =
            Command::new(&node, environment, cwd).arguments([heap]).arguments([sdk.join("workflow/main.js")]);
        let reserved =
            if ["v20.", "v21.", "v22."].iter().any(|old| version.starts_with(old)) { 0 } else { NODE_CODE_MB };
        command.caps = Some(Caps {
            cpu_seconds: 2 * script_timeout.as_secs() + 10,
            data_bytes: (memory_mb + NODE_OWN_MB + reserved) << 20,
        });
        command.confinement = self.confine(config, PluginSettings::default(), Vec::new(), vec![sdk, node]).await?;
        Ok(command)
    }

    /// `None` on a system that has no sandbox.
    async fn confine(
        &self,
        config: &Config,
        granted: PluginSettings,
        writable: Vec<PathBuf>,
        visible: Vec<PathBuf>,
    ) -> Result<Option<Confinement>> {
        if !self.has_sandbox() {
            return Ok(None);
        }
        let places = self.places.clone();
        let config = config.clone();
        let support = self.support;
        let mut confinement =
            tokio::task::spawn_blocking(move || reach::base(&places, &config, &granted, support)).await?;
        confinement.writable.extend(writable);
        confinement.visible.extend(visible);
        Ok(Some(confinement))
    }

    /// The command for a plugin's `workspaces.exec`. It has the plugin's own sandbox, and the workspace to write in.
    /// `git_folders` are the worktree's own and its repository's.
    pub async fn prepare_exec(
        &self,
        folder: &str,
        script: &str,
        workspace: &Path,
        git_folders: Option<(&Path, &Path)>,
        config: &Config,
    ) -> Result<Command> {
        let granted = config.settings.plugin(folder);
        let bash = async |environment: Environment| {
            let program = platform::search_program("bash", &environment, Path::new("/")).await;
            let command = Command::new(program.map_err(anyhow::Error::msg)?, environment, workspace);
            anyhow::Ok(command.arguments(["--norc", "-c", "--", script]))
        };
        if granted.allow_unsandboxed_exec {
            return bash(config.server_environment()).await;
        }
        self.require_sandbox(config)?;
        let data = self.places.data.join(folder);
        let mut environment = config.plugin_environment(&granted.allow_env);
        environment.insert("TMPDIR".into(), data.join(TEMPORARY).into());
        let code = self.places.plugins.join(folder);
        let mut confinement = self.confine(config, granted, vec![data, workspace.to_owned()], vec![code]).await?;
        if confinement.is_some() {
            reach::add_git_settings(&mut environment);
        }
        if let Some((own, common)) = git_folders
            && let Some(mut widened) = confinement.take()
        {
            let [workspace, own, common] = [workspace, own, common].map(Path::to_owned);
            let widen = move || {
                reach::allow_git(&mut widened, &workspace, &own, &common);
                widened
            };
            confinement = Some(tokio::task::spawn_blocking(widen).await?);
        }
        let mut command = bash(environment).await?;
        command.confinement = confinement;
        Ok(command)
    }

    pub async fn prepare(&self, folder: &str, main: &Path, token: &str, config: &Config) -> Result<Launch> {
        self.require_sandbox(config)?;
        let granted = config.settings.plugin(folder);
        let mut environment = config.plugin_environment(&granted.allow_env);
        let node = self.node(config).await?.path;

        let places = self.places.clone();
        let name = folder.to_owned();
        let Files { code, cache: Cache { sdk, modules }, is_stripped, listener } =
            tokio::task::spawn_blocking(move || Files::open(&places, &name)).await??;
        if !is_stripped {
            let strip = Command::new(platform::own_executable(), Environment::new(), "/").arguments([
                Path::new(STRIP_COMMAND),
                &code,
                &sdk,
                &modules,
            ]);
            let stripped = self.spawner.ask(STRIP_COMMAND, strip, b"", HELPER_TIMEOUT).await;
            stripped.map_err(|why| anyhow!("the step that strips its types {why}"))?;
        }

        let data = self.places.data.join(folder);
        environment.extend(
            [
                ("HAPPY_PLUGIN_DIRECTORY", data.clone()),
                ("HAPPY_PLUGIN_SOCKET_PATH", data.join(".runtime").join(SOCKET)),
                ("HAPPY_PLUGIN_TOKEN", token.into()),
                (MODULES_VARIABLE, modules.clone()),
                ("TMPDIR", data.join(TEMPORARY)),
            ]
            .map(|(name, value)| (name.into(), value.into())),
        );
        let loader = loader(&sdk)?;
        let mut command = Command::new(&node, environment, &data)
            .arguments(["--import", loader.as_str()])
            .arguments([code.join(main)]);
        command.confinement = self.confine(config, granted, vec![data], vec![code, sdk, modules, node]).await?;
        Ok(Launch { command, listener })
    }

    /// Forgets an uninstalled plugin's stripped modules.
    pub fn discard(places: &Places, folder: &str) {
        // What stays only takes room: a table is named after its sources.
        let _ = fs::remove_dir_all(modules_folder(places, folder));
    }

    /// Finds Node and checks its version, which is asked again only when the program has changed.
    pub async fn node(&self, config: &Config) -> Result<Node> {
        let environment = config.plugin_environment(&[]);
        let chosen = config.settings.node.clone();
        let search = move || {
            let path = find_node(chosen.as_deref(), &environment)?;
            let identity = (path.clone(), path.canonicalize()?, path.metadata()?.modified().ok());
            anyhow::Ok((path, identity, environment))
        };
        let (path, identity, environment) = tokio::task::spawn_blocking(search).await??;
        let mut checked = self.checked_node.lock().await;
        if let Some((_, node)) = checked.as_ref().filter(|(known, _)| *known == identity) {
            return Ok(node.clone());
        }
        let ask = Command::new(&path, environment, "/").arguments(["--version"]);
        let printed = self.spawner.ask("node --version", ask, b"", HELPER_TIMEOUT).await;
        let printed = printed.map_err(|why| anyhow!("{NODE_NEEDED}, and `{} --version` {why}", path.display()))?;
        let version = crate::util::text::shorten(String::from_utf8_lossy(&printed).trim(), 60);
        let is_new_enough = semver::Version::parse(version.trim_start_matches('v'))
            .is_ok_and(|found| (found.major, found.minor) >= OLDEST_NODE);
        ensure!(is_new_enough, "{NODE_NEEDED}, and {} is {version}", path.display());
        Ok(checked.insert((identity, Node { path, version })).1.clone())
    }
}

/// `chosen` is the `node` setting.
pub fn find_node(chosen: Option<&str>, environment: &Environment) -> Result<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    platform::find_configured(chosen.unwrap_or("node"), &home, environment, Path::new("/"))
        .map_err(|why| anyhow!("{NODE_NEEDED}, and {why}. `node` in mainstay.toml names the one to use"))
}

impl Files {
    fn open(places: &Places, folder: &str) -> Result<Self> {
        let code = places.plugins.join(folder).canonicalize().context("its code is gone")?;
        let data = places.data.join(folder);
        let listener = listen(&data).with_context(|| format!("cannot prepare {}", data.display()))?;
        let cache = Cache::of(places, folder, &code)?;
        Ok(Self { is_stripped: cache.sdk.exists() && cache.modules.exists(), cache, code, listener })
    }
}

fn modules_folder(places: &Places, folder: &str) -> PathBuf {
    places.plugin_cache().join("modules").join(folder)
}

/// The plugin owns what is in its folder, so nothing in it is reached by path.
fn listen(data: &Path) -> io::Result<UnixListener> {
    files::create_folder(data)?;
    let runtime = Folder::open(data)?.private_subfolder(".runtime")?;
    // A plugin can start without one.
    let _ = runtime.private_subfolder("tmp");
    runtime.remove(SOCKET)?;
    runtime.listen(SOCKET)
}

/// Each file of these kinds in a plugin, with its content, in a fixed order.
pub(super) fn source_files(plugin: &Path, extensions: &[&str]) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut found = Vec::new();
    let mut waiting = vec![plugin.to_owned()];
    let mut seen = 0;
    while let Some(folder) = waiting.pop() {
        for entry in files::entries(&folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
            seen += 1;
            let kind = entry.file_type()?;
            ensure!(
                seen <= MOST_ENTRIES,
                "{} holds more than {MOST_ENTRIES} files; give the code a folder of its own",
                plugin.display()
            );
            if kind.is_dir() && name != "node_modules" && name != ".git" {
                waiting.push(path);
            } else if kind.is_file() && has_extension(&name, extensions) {
                let source =
                    files::read(&path, SOURCE_LIMIT).with_context(|| format!("cannot read {}", path.display()))?;
                found.push((path, source));
            }
        }
    }
    Ok(found)
}
