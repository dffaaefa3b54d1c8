//! Which of a client's variables only tell one window from the next.
//!
//! A server may read any variable, so only those that are named here are passed over. One that is missing costs a
//! start of the server in each window, and never a wrong list.

use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};

use super::Agent;
use crate::agents::launch;
use crate::platform::Environment;

const OF_SHELLS: [&str; 10] = [
    "_",
    "ATUIN_HISTORY_ID",
    "ATUIN_SESSION",
    "DIRENV_DIFF",
    "DIRENV_WATCHES",
    "FNM_MULTISHELL_PATH",
    "OLDPWD",
    "SHLVL",
    "STARSHIP_SESSION_KEY",
    "__MISE_SESSION",
];
const OF_TERMINALS: [&str; 31] = [
    "ALACRITTY_LOG",
    "ALACRITTY_SOCKET",
    "ALACRITTY_WINDOW_ID",
    "COLUMNS",
    "GNOME_TERMINAL_SCREEN",
    "GNOME_TERMINAL_SERVICE",
    "GPG_TTY",
    "ITERM_SESSION_ID",
    "KITTY_LISTEN_ON",
    "KITTY_PID",
    "KITTY_PUBLIC_KEY",
    "KITTY_WINDOW_ID",
    "KONSOLE_DBUS_SERVICE",
    "KONSOLE_DBUS_SESSION",
    "KONSOLE_DBUS_WINDOW",
    "LINES",
    "SHELL_SESSION_ID",
    "STY",
    "TERM_SESSION_ID",
    "TMUX",
    "TMUX_PANE",
    "VSCODE_GIT_IPC_HANDLE",
    "VSCODE_IPC_HOOK_CLI",
    "VSCODE_PID",
    "WEZTERM_PANE",
    "WEZTERM_UNIX_SOCKET",
    "WINDOWID",
    "WSL_INTEROP",
    "WT_SESSION",
    "ZELLIJ_PANE_ID",
    "ZELLIJ_SESSION_NAME",
];
const OF_LOGINS: [&str; 13] = [
    "GIO_LAUNCHED_DESKTOP_FILE_PID",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "MANAGERPID",
    "SECURITYSESSIONID",
    "SSH_AGENT_PID",
    "SSH_AUTH_SOCK",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "SYSTEMD_EXEC_PID",
    "XAUTHORITY",
    "XDG_SESSION_ID",
];

/// An environment as it would be in the agent's next window too. Of a window's own variable, only that it is set
/// remains. This looks at the disk.
pub fn lasting_variables(mut environment: Environment) -> Environment {
    let of_agents = Agent::all().iter().flat_map(|agent| agent.client.session_variables());
    for name in OF_SHELLS.iter().chain(&OF_TERMINALS).chain(&OF_LOGINS).chain(of_agents).chain(&[launch::TAG_VARIABLE])
    {
        if let Some(value) = environment.get_mut(OsStr::new(name)) {
            value.clear();
        }
    }
    if let Some(path) = environment.get_mut(OsStr::new("PATH"))
        && let Some(lasting) = lasting_path(path)
    {
        *path = lasting;
    }
    environment
}

/// Links are followed, since a version manager such as fnm makes one for each shell.
fn lasting_path(path: &OsStr) -> Option<OsString> {
    let folders = split_paths(path)
        .filter(|folder| !Agent::all().iter().any(|agent| agent.client.is_session_folder(folder)))
        .map(|folder| if folder.is_absolute() { folder.canonicalize().unwrap_or(folder) } else { folder });
    join_paths(folders).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_names_a_window_is_passed_over() {
        let lasting = |variables: &str| {
            let pairs = variables.split(' ').filter_map(|variable| variable.split_once('='));
            lasting_variables(pairs.map(|(name, value)| (name.into(), value.into())).collect())
        };
        for (one, other, are_alike) in [
            ("TMUX_PANE=%1 TZ=UTC", "TMUX_PANE=%2 TZ=UTC", true),
            ("CLAUDE_CODE_SESSION_ID=a", "CLAUDE_CODE_SESSION_ID=b", true),
            ("PATH=/tmp/codex-arg0Ab:/bin", "PATH=/tmp/codex-arg0Cd:/bin", true),
            ("TMUX_PANE=%1", "", false),
            ("TZ=UTC", "TZ=Asia/Tokyo", false),
            ("AWS_SESSION_TOKEN=a", "AWS_SESSION_TOKEN=b", false),
            ("PATH=/opt/one:/bin", "PATH=/opt/other:/bin", false),
        ] {
            assert_eq!(lasting(one) == lasting(other), are_alike, "{one} and {other}");
        }
    }
}
