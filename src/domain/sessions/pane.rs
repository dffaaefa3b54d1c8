//! The tmux pane in which an agent runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What tmux sets for each program in a pane.
pub const VARIABLES: [&str; 2] = ["TMUX", "TMUX_PANE"];
const LONGEST_VARIABLE: usize = 4096;

/// A pane of tmux.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "TmuxPane")]
pub struct Pane {
    /// Its id, such as `%3`.
    pub pane: String,
    /// The path of its server's socket.
    pub socket: String,
    /// A later server on that socket gives the same ids to other panes.
    pub server_pid: u32,
}

impl Pane {
    /// The one that this process is in.
    pub fn own() -> Option<Self> {
        let [server, pane] = VARIABLES.map(|name| std::env::var(name).ok());
        Self::named(&server?, pane?)
    }

    /// `server` is a socket, a pid and the number of a session, with commas between them.
    fn named(server: &str, pane: String) -> Option<Self> {
        let (socket, pid) = server.rsplit_once(',')?.0.rsplit_once(',')?;
        pane.strip_prefix('%')?.parse::<u32>().ok()?;
        let server_pid = pid.parse().ok()?;
        let is_sound = socket.starts_with('/') && socket.len() + pane.len() <= LONGEST_VARIABLE;
        is_sound.then(|| Self { pane, socket: socket.to_owned(), server_pid })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_tmux_would_set_names_a_pane() {
        let pane = Pane { pane: "%3".into(), socket: "/tmp/a,b".into(), server_pid: 41 };
        assert_eq!(Pane::named("/tmp/a,b,41,0", "%3".into()), Some(pane));
        for (server, pane) in [("", "%3"), ("/s,41", "%3"), ("s,41,0", "%3"), ("/s,41,0", "3"), ("/s,41,0", "%3;")] {
            assert_eq!(Pane::named(server, pane.into()), None, "{server} {pane}");
        }
    }
}
