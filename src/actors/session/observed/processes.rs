//! Which session each agent in a terminal has now, so that the calls of its bridge can be put down to it.

use std::collections::HashMap;

use tokio::sync::watch;

use crate::domain::sessions::observation::Key;

/// By the agent's pid. Of a process with several live sessions, it has the one that was last heard of.
pub type SessionsByProcess = HashMap<u32, Key>;

#[derive(Clone, Default)]
pub struct AgentProcesses(watch::Sender<SessionsByProcess>);

impl AgentProcesses {
    pub fn follow(&self) -> watch::Receiver<SessionsByProcess> {
        self.0.subscribe()
    }

    pub fn pids(&self) -> Vec<u32> {
        self.0.borrow().keys().copied().collect()
    }

    /// `None` is for a session that is over, or whose process is not known.
    pub(super) fn set(&self, session: &Key, pid: Option<u32>) {
        self.0.send_if_modified(|sessions| {
            if pid.is_some_and(|pid| sessions.get(&pid) == Some(session)) {
                return false;
            }
            let forgotten = sessions.extract_if(|_, known| known == session).count();
            sessions.extend(pid.map(|pid| (pid, session.clone())));
            forgotten > 0 || pid.is_some()
        });
    }
}
