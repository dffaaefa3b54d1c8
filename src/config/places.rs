//! Every path that Mainstay uses, from the environment.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::platform::{CONVENTIONS, system};

#[derive(Clone)]
pub struct Places {
    /// The user's home directory.
    pub home: PathBuf,
    pub config: PathBuf,
    /// The managed home, which Rig may share.
    pub state: PathBuf,
    /// Installed plugins' code.
    pub plugins: PathBuf,
    /// Plugins' writable folders.
    pub data: PathBuf,
    /// The worktrees of projects.
    pub workspaces: PathBuf,
    /// Agent bundles.
    pub agents: PathBuf,
    /// The server directory, where clients written for Rig look.
    pub run: PathBuf,
    pub socket: PathBuf,
    /// The copy of the token that those clients read.
    pub published_token: PathBuf,
}

impl Places {
    /// Every variable that moves a place.
    pub const VARIABLES: [&str; 12] = [
        "HOME",
        "TMPDIR",
        "MAINSTAY_HOME",
        "RIMZ_HOME",
        "RIG_HOME",
        "RIG_CONFIGURATION_DIRECTORY",
        "RIG_SERVER_DIRECTORY",
        "RIG_SERVER_SOCKET_PATH",
        "RIG_SERVER_TOKEN_PATH",
        "RIG_WORKSPACES_DIRECTORY",
        "HAPPY_PLUGINS_DIRECTORY",
        "HAPPY_PLUGIN_DATA_DIRECTORY",
    ];

    /// The variables with which this process has moved a place or the port, other than those that every process has.
    pub fn moved() -> impl Iterator<Item = (&'static str, String)> {
        Self::VARIABLES[2..]
            .iter()
            .chain(&["MAINSTAY_PORT"])
            .filter_map(|name| Some((*name, std::env::var(name).ok().filter(|value| !value.is_empty())?)))
    }

    pub fn from_environment() -> Result<Self> {
        let home = std::env::home_dir().context("there is no home directory; set HOME")?;
        let root = variable("MAINSTAY_HOME")?;
        let place = |name, under_root, default: PathBuf| {
            anyhow::Ok(variable(name)?.or(root.as_ref().map(|root| root.join(under_root))).unwrap_or(default))
        };
        let state = place("RIG_HOME", "state", home.join(".happy/rig"))?;
        let temporary = std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into());
        let run = place("RIG_SERVER_DIRECTORY", "run", temporary.join(format!("rig-{}", system::user_id())))?;
        Ok(Self {
            config: place("RIG_CONFIGURATION_DIRECTORY", "config", home.join(CONVENTIONS.rig_config))?,
            plugins: variable("HAPPY_PLUGINS_DIRECTORY")?.unwrap_or_else(|| state.join("plugins")),
            data: place("HAPPY_PLUGIN_DATA_DIRECTORY", "data", home.join(CONVENTIONS.rig_plugins))?,
            workspaces: place("RIG_WORKSPACES_DIRECTORY", "workspaces", home.join(CONVENTIONS.rig_workspaces))?,
            agents: variable("RIMZ_HOME")?.or(root.clone()).unwrap_or_else(|| home.join(".rimz")).join("agents.d"),
            socket: variable("RIG_SERVER_SOCKET_PATH")?.unwrap_or_else(|| run.join("server.sock")),
            published_token: variable("RIG_SERVER_TOKEN_PATH")?.unwrap_or_else(|| run.join("token")),
            home,
            state,
            run,
        })
    }

    /// The layout under `MAINSTAY_HOME`, whatever the environment says.
    pub fn under(root: &Path) -> Self {
        Self {
            home: root.to_owned(),
            config: root.join("config"),
            state: root.join("state"),
            plugins: root.join("state/plugins"),
            data: root.join("data"),
            workspaces: root.join("workspaces"),
            agents: root.join("agents.d"),
            run: root.join("run"),
            socket: root.join("run/server.sock"),
            published_token: root.join("run/token"),
        }
    }

    pub fn global_config(&self) -> PathBuf {
        self.config.join("happy.toml")
    }

    pub fn runtime_config(&self) -> PathBuf {
        self.state.join("runtime.toml")
    }

    pub fn settings(&self) -> PathBuf {
        self.config.join("mainstay.toml")
    }

    pub fn config_files(&self) -> [PathBuf; 3] {
        [self.global_config(), self.runtime_config(), self.settings()]
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("mainstay.sqlite")
    }

    /// What agents have spent.
    pub fn ledger(&self) -> PathBuf {
        self.state.join("spend.sqlite")
    }

    /// The record of calls.
    pub fn calls(&self) -> PathBuf {
        self.state.join("calls")
    }

    pub fn lock(&self) -> PathBuf {
        self.state.join("daemon.lock")
    }

    /// Held by a daemon's keepers, which outlive it when it is killed.
    pub fn keepers_lock(&self) -> PathBuf {
        self.state.join("keepers.lock")
    }

    /// What keepers need on disk, where trees are tracked and programs are run by their paths.
    pub fn keepers(&self) -> PathBuf {
        self.state.join("keepers")
    }

    /// The lasting copy of the token.
    pub fn token(&self) -> PathBuf {
        self.state.join("mainstay.token")
    }

    /// Holds the socket's path from start until an orderly shutdown, so it outlasts a crash.
    pub fn socket_pointer(&self) -> PathBuf {
        self.state.join("daemon.address")
    }

    /// See [`crate::platform::beacon`].
    pub fn beacon(&self) -> PathBuf {
        self.state.join("daemon.beacon")
    }

    pub fn server_record(&self) -> PathBuf {
        self.run.join("server.json")
    }

    pub fn spool(&self) -> PathBuf {
        self.state.join("spool")
    }

    /// Digests of what status lines have reported.
    pub fn last_statuses(&self) -> PathBuf {
        self.state.join("last-statuses")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.state.join("logs/daemon.log")
    }

    /// The SDK and plugins' TypeScript, with types stripped. All of it can be made again.
    pub fn plugin_cache(&self) -> PathBuf {
        self.state.join("plugin-cache")
    }

    /// Holds a link named `rimz`, for the `PATH` of bundles' programs.
    pub fn bundle_commands(&self) -> PathBuf {
        self.state.join("bundle-commands")
    }

    /// See [`super::installation`].
    pub fn programs(&self) -> PathBuf {
        self.state.join("mainstay-programs")
    }

    /// What `connect` has changed in agents' settings.
    pub fn connections(&self) -> PathBuf {
        self.state.join("connections.json")
    }

    /// Copies of those settings.
    pub fn backups(&self) -> PathBuf {
        self.state.join("agent-backups")
    }

    /// The token and the keys of Happy sync. Rig's are in the folder `happy`, and are never read.
    pub fn happy_pairing(&self) -> PathBuf {
        self.state.join("happy-pairing.json")
    }

    pub fn logins(&self) -> PathBuf {
        self.state.join("logins")
    }

    /// Copies of the configuration files, as they last were valid.
    pub fn last_valid(&self) -> PathBuf {
        self.state.join("last-valid")
    }

    /// How the daemon was started, for as long as a hook is to bring it back.
    pub fn revival(&self) -> PathBuf {
        self.state.join("daemon.revival")
    }

    /// What says that a daemon should be running, also after it has died.
    pub fn signs_of_life(&self) -> [PathBuf; 2] {
        [self.revival(), self.socket_pointer()]
    }

    /// Exists from `uninstall` until Mainstay is used again.
    pub fn uninstalled(&self) -> PathBuf {
        self.state.join("mainstay.uninstalled")
    }

    /// Cleanup commands that are owed.
    pub fn cleanups(&self) -> PathBuf {
        self.state.join("cleanups")
    }

    /// Holds the path of the systemd unit or launchd agent, if one is installed.
    pub fn service_pointer(&self) -> PathBuf {
        self.state.join("service.path")
    }

    /// Sends a browser on to the page, with its one-time code.
    pub fn door(&self) -> PathBuf {
        self.state.join("open.html")
    }

    /// All that is Mainstay's alone. The folders around these are shared with Rig.
    pub fn own(&self) -> Vec<PathBuf> {
        let with_logs = |name| ["", "-wal", "-shm"].map(|suffix| self.state.join(format!("{name}.sqlite{suffix}")));
        let databases = ["mainstay", "spend"].into_iter().flat_map(with_logs);
        let logs = [self.daemon_log(), self.daemon_log().with_added_extension("1")];
        let files = [
            self.token(),
            self.lock(),
            self.keepers_lock(),
            self.socket_pointer(),
            self.beacon(),
            self.revival(),
            self.connections(),
            self.service_pointer(),
            self.door(),
            self.last_statuses(),
            self.settings(),
        ];
        let folders = [
            self.keepers(),
            self.spool(),
            self.plugin_cache(),
            self.backups(),
            self.logins(),
            self.cleanups(),
            self.last_valid(),
            self.calls(),
            self.bundle_commands(),
        ];
        let is_ours = std::fs::read(self.token())
            .is_ok_and(|ours| std::fs::read(&self.published_token).is_ok_and(|published| published == ours));
        let mut own: Vec<_> = databases.chain(logs).chain(files).chain(folders).collect();
        if is_ours {
            own.push(self.published_token.clone());
        }
        own
    }

    /// What no plugin may read. Files are listed as well as their folders, since one may be a symlink.
    pub fn secret(&self) -> Vec<PathBuf> {
        let folders = [&self.config, &self.state, &self.plugins, &self.data, &self.run, &self.calls()];
        let files = [
            self.socket.clone(),
            self.published_token.clone(),
            self.token(),
            self.database(),
            self.ledger(),
            self.happy_pairing(),
        ];
        folders.into_iter().cloned().chain(files).chain(self.config_files()).collect()
    }
}

fn variable(name: &str) -> Result<Option<PathBuf>> {
    let Some(path) = std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from) else {
        return Ok(None);
    };
    ensure!(path.is_absolute(), "{name} must be an absolute path, and is {}", path.display());
    ensure!(path.to_str().is_some(), "{name} must be valid UTF-8");
    Ok(Some(path.components().collect()))
}
