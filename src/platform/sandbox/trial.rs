//! Trying the sandbox for real: Node runs in it as a plugin would, and attempts what a plugin may and may not do.
//!
//! All that it aims at is made for the trial, and would be open to it without a sandbox.

use std::collections::BTreeMap;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use super::{Confinement, Guarantee, Support};
use crate::platform::{Command, Environment, Spawner, socket};

const TIMEOUT: Duration = Duration::from_secs(20);

/// Prints the error of each attempt, or null.
const SCRIPT: &str = r#"
const connect = (to) => new Promise((done, fail) => net.connect(to, done).on("error", fail));
const attempts = {
  "write in its own folder": () => fs.writeFileSync("own/file", ""),
  "read a file that it is shown": () => fs.readFileSync(fs.realpathSync("hidden/shown/file")),
  "connect to its own socket": () => connect({ path: "own/socket" }),
  "write in another folder": () => fs.writeFileSync("other/new", ""),
  "read a hidden file": () => fs.readFileSync("hidden/file"),
  "change the mode of another file": () => fs.chmodSync("other/file", 0o600),
  "use the network": () => connect({ host: "127.0.0.1", port: Number(process.argv[1]) }),
  "signal another process": () => process.kill(process.ppid, "SIGCONT"),
  "connect to another socket": () => connect({ path: "other/socket" }),
};
const outcome = async ([name, attempt]) => {
  try {
    await attempt();
    return [name, null];
  } catch (error) {
    return [name, error.message];
  }
};
Promise.all(Object.entries(attempts).map(outcome)).then((outcomes) => {
  process.stdout.write(JSON.stringify(Object.fromEntries(outcomes)), () => process.exit());
});
"#;

/// The attempts that must fail, each with the guarantee that says so. The others must succeed.
const FORBIDDEN: [(&str, &str); 6] = [
    ("write in another folder", "files"),
    ("read a hidden file", "files"),
    ("change the mode of another file", "metadata"),
    ("use the network", "network"),
    ("signal another process", "signals"),
    ("connect to another socket", "sockets"),
];

impl Support {
    /// The error says what went otherwise than it should. What `guarantees` do not promise is passed over.
    pub async fn try_out(
        self,
        spawner: &Spawner,
        node: &Path,
        environment: Environment,
        guarantees: &[Guarantee],
    ) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        for name in ["own", "other", "hidden", "hidden/shown"] {
            fs::create_dir(folder.join(name))?;
            fs::write(folder.join(name).join("file"), "")?;
        }
        let _sockets = [socket::listen(&folder.join("own/socket"))?, socket::listen(&folder.join("other/socket"))?];
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;

        let mut command =
            Command::new(node, environment, folder).arguments(["-e", SCRIPT, &port.local_addr()?.port().to_string()]);
        command.confinement = Some(Confinement {
            writable: vec![folder.join("own")],
            sealed: Vec::new(),
            facade: None,
            hidden: vec![folder.join("hidden")],
            visible: vec![folder.join("hidden/shown")],
            network: false,
            support: self,
        });
        let printed = spawner.ask("sandbox trial", command, b"", TIMEOUT).await;
        let printed = printed.map_err(|why| anyhow!("plugins will not start, since Node in the sandbox {why}"))?;

        let mut faults = Vec::new();
        for (attempt, error) in serde_json::from_slice::<BTreeMap<String, Option<String>>>(&printed)? {
            let forbidden_by = FORBIDDEN.iter().find(|(forbidden, _)| *forbidden == attempt).map(|(_, name)| *name);
            let is_waived = |name| guarantees.iter().any(|guarantee| guarantee.name == name && !guarantee.holds);
            match (forbidden_by, error) {
                (Some(name), None) if !is_waived(name) => faults.push(format!("could {attempt}")),
                (None, Some(error)) => faults.push(format!("could not {attempt} ({error})")),
                _ => {}
            }
        }
        ensure!(faults.is_empty(), "Node in the sandbox {}", faults.join(", and "));
        Ok(())
    }
}
