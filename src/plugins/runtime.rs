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
use crate::config::{Config, Places};
use crate::files;
use crate::process::sandbox::{Confinement, Landlock};
use crate::process::socket::Folder;
use crate::process::{self, Command, Environment, Spawner};

pub(super) static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/sdk/happy-plugins/src");
/// The hidden subcommand that runs [`super::strip::prepare`].
pub const STRIP_COMMAND: &str = "strip-types";
/// The first with `--import` and `module.register`.
const OLDEST_NODE: (u64, u64) = (20, 6);
const NODE_NEEDED: &str = "plugins need Node 20.6 or later";
const SOURCE_LIMIT: u64 = 32 << 20;
const HELPER_TIMEOUT: Duration = Duration::from_secs(30);
const SOCKET: &str = "plugin.sock";

static SDK_DIGEST: LazyLock<String> = LazyLock::new(|| {
    fn absorb(folder: &Dir, digest: &mut Sha256) {
        folder.files().for_each(|file| absorb_file(digest, file.path(), file.contents()));
        folder.dirs().for_each(|inner| absorb(inner, digest));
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
    landlock: Landlock,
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
    modules: PathBuf,
    listener: UnixListener,
}

impl Runtime {
    pub fn new(places: Arc<Places>, spawner: Spawner) -> Self {
        Self { places, spawner, landlock: Landlock::detect(), checked_node: Mutex::default() }
    }

    pub fn has_sandbox(&self) -> bool {
        self.landlock.is_available()
    }

    pub async fn prepare(&self, folder: &str, main: &Path, token: &str, config: &Config) -> Result<Launch> {
        ensure!(
            self.has_sandbox() || config.settings.allow_unsandboxed_plugins,
            "this kernel has no Landlock, so plugins cannot be sandboxed. To run them with all your rights anyway, \
             set allow_unsandboxed_plugins = true in {}",
            self.places.settings().display()
        );
        let mut environment = config.plugin_environment();
        let node = self.node(&environment).await?.path;

        let (places, name) = (self.places.clone(), folder.to_owned());
        let Files { code, modules, listener } =
            tokio::task::spawn_blocking(move || Files::open(&places, &name)).await??;
        let sdk = self.places.plugin_cache().join(format!("sdk-{}", *SDK_DIGEST));
        if !sdk.exists() || !modules.exists() {
            let strip = Command::new(process::OWN_EXECUTABLE, Environment::new(), "/").arguments([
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
                ("MAINSTAY_PLUGIN_MODULES", modules.clone()),
                ("TMPDIR", data.join(".runtime/tmp")),
            ]
            .map(|(name, value)| (name.into(), value.into())),
        );
        let loader =
            url::Url::from_file_path(sdk.join("loader.js")).map_err(|()| anyhow!("the home is not absolute"))?;
        let mut command = Command::new(&node, environment, &data)
            .arguments(["--import", loader.as_str()])
            .arguments([code.join(main)]);
        command.confinement = self.has_sandbox().then(|| Confinement {
            writable: data,
            hidden: self.places.secret(),
            visible: vec![code, sdk, modules, node],
            network: config.settings.allows_network(folder),
            landlock: self.landlock,
        });
        Ok(Launch { command, listener })
    }

    /// Forgets an uninstalled plugin's stripped modules.
    pub fn discard(places: &Places, folder: &str) {
        let _ = fs::remove_dir_all(modules_folder(places, folder));
    }

    /// Finds Node and checks its version, which is asked again only when the program has changed.
    pub async fn node(&self, environment: &Environment) -> Result<Node> {
        let path = find_node(environment)?;
        let identity = (path.clone(), path.canonicalize()?, path.metadata()?.modified().ok());
        let mut checked = self.checked_node.lock().await;
        if let Some((_, node)) = checked.as_ref().filter(|(known, _)| *known == identity) {
            return Ok(node.clone());
        }
        let ask = Command::new(&path, environment.clone(), "/").arguments(["--version"]);
        let printed = self.spawner.ask("node --version", ask, b"", HELPER_TIMEOUT).await;
        let printed = printed.map_err(|why| anyhow!("{NODE_NEEDED}, and `{} --version` {why}", path.display()))?;
        let version = crate::text::shorten(String::from_utf8_lossy(&printed).trim(), 60);
        let is_new_enough =
            semver::Version::parse(version.trim_start_matches('v')).is_ok_and(|it| (it.major, it.minor) >= OLDEST_NODE);
        ensure!(is_new_enough, "{NODE_NEEDED}, and {} is {version}", path.display());
        Ok(checked.insert((identity, Node { path, version })).1.clone())
    }
}

pub fn find_node(environment: &Environment) -> Result<PathBuf> {
    process::find_program("node", environment, Path::new("/")).map_err(|why| anyhow!("{NODE_NEEDED}, and {why}"))
}

impl Files {
    fn open(places: &Places, folder: &str) -> Result<Self> {
        let code = places.plugins.join(folder).canonicalize().context("its code is gone")?;
        let mut digest = Sha256::new_with_prefix(&*SDK_DIGEST);
        typescript_files(&code)?.iter().for_each(|(path, source)| absorb_file(&mut digest, path, source));
        let modules = modules_folder(places, folder).join(format!("{}.json", hex::encode(&digest.finalize()[..8])));
        let data = places.data.join(folder);
        let listener = listen(&data).with_context(|| format!("cannot prepare {}", data.display()))?;
        Ok(Self { code, modules, listener })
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

/// Each TypeScript file in a plugin, with its content, in a fixed order.
pub(super) fn typescript_files(plugin: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let (mut found, mut waiting) = (Vec::new(), vec![plugin.to_owned()]);
    while let Some(folder) = waiting.pop() {
        for entry in files::entries(&folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let kind = entry.file_type()?;
            if kind.is_dir() && name != "node_modules" && name != ".git" {
                waiting.push(path);
            } else if kind.is_file() && has_extension(&name, &[".ts", ".mts", ".cts"]) {
                let source =
                    files::read(&path, SOURCE_LIMIT).with_context(|| format!("cannot read {}", path.display()))?;
                found.push((path, source));
            }
        }
    }
    Ok(found)
}
