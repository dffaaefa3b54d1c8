//! The environment that the user's own terminal would have.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use super::{CONVENTIONS, Command, Environment, Spawner};

/// Start-up files with version managers take a second or two; one that waits for input never ends.
const TIMEOUT: Duration = Duration::from_secs(5);
/// Separates the variables from what start-up and logout files print.
const MARK: &str = "__mainstay_environment__";
/// Variables that describe the shell that was asked and no other process.
const SHELL_STATE: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

/// Runs the `SHELL` of `base` as a login shell and returns what it exports.
pub async fn environment(spawner: &Spawner, base: &Environment) -> Result<Environment, String> {
    let shell = base.get(OsStr::new("SHELL")).map_or(OsStr::new("/bin/sh"), |shell| shell);
    let failed = |why: &str| format!("The login shell {} {why}", shell.display());
    // Interactive too, because nvm and its like install themselves in `.bashrc` or `.zshrc`.
    let script = format!("printf {MARK}; {}; printf {MARK}", CONVENTIONS.print_environment);
    let command = Command::new(shell, base.clone(), "/").arguments(["-l", "-i", "-c", &script]);
    let output = spawner.ask("login shell", command, b"", TIMEOUT).await.map_err(|why| failed(&why))?;

    let marks: Vec<_> = memchr::memmem::find_iter(&output, MARK).collect();
    let [start, .., end] = marks[..] else { return Err(failed("did not print its environment")) };
    Ok(output[start + MARK.len()..end]
        .split(|&byte| byte == 0)
        .filter_map(|variable| {
            let equals = memchr::memchr(b'=', variable)?;
            Some((
                OsStr::from_bytes(&variable[..equals]).to_owned(),
                OsStr::from_bytes(&variable[equals + 1..]).to_owned(),
            ))
        })
        .filter(|(name, _)| !SHELL_STATE.iter().any(|state| name == state))
        .collect())
}
