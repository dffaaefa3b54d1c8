//! A child's output: that of its newest generation, and the end of the one before, where the cause
//! of a restart is.

use tokio::sync::watch;

use crate::domain::supervision::Exit;
use crate::platform::log::{Log, Source};
use crate::util::time::{self, Millis};

const PREVIOUS_KEPT: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct Logs(watch::Sender<History>);

#[derive(Default)]
pub struct History {
    pub current: GenerationLog,
    /// The last earlier generation that wrote anything.
    pub previous: Option<GenerationLog>,
    /// The last generation that failed, and how.
    pub last_failure: Option<(u64, Exit)>,
}

impl History {
    pub fn of(&self, generation: u64) -> Option<&GenerationLog> {
        self.previous.iter().chain([&self.current]).find(|log| log.generation == generation)
    }

    /// The last generation that wrote anything.
    pub fn latest(&self) -> Option<&GenerationLog> {
        Some(&self.current).filter(|current| current.log.end() > 0).or(self.previous.as_ref())
    }

    pub fn is_empty(&self) -> bool {
        self.current.log.end() == 0 && self.previous.is_none() && self.last_failure.is_none()
    }
}

#[derive(Default)]
pub struct GenerationLog {
    pub generation: u64,
    pub log: Log,
    pub updated_at: Millis,
}

impl Logs {
    pub fn read(&self) -> watch::Ref<'_, History> {
        self.0.borrow()
    }

    pub fn follow(&self) -> watch::Receiver<History> {
        self.0.subscribe()
    }

    /// Masks these values in the rest of this generation's output.
    pub fn conceal(&self, secrets: impl IntoIterator<Item = String>) {
        self.0.send_modify(|history| history.current.log.conceal(secrets));
    }

    pub(super) fn begin(&self, generation: u64) {
        self.0.send_modify(|history| {
            let fresh = GenerationLog { generation, log: Log::default(), updated_at: time::now() };
            let mut ended = std::mem::replace(&mut history.current, fresh);
            if ended.log.end() > 0 {
                ended.log.keep_last(PREVIOUS_KEPT);
                history.previous = Some(ended);
            }
        });
    }

    pub(super) fn failed(&self, generation: u64, exit: Exit) {
        self.0.send_modify(|history| history.last_failure = Some((generation, exit)));
    }

    /// Cuts the log down to what is kept of a child that has been removed.
    pub(super) fn close(&self) {
        self.0.send_modify(|history| {
            for run in history.previous.iter_mut().chain([&mut history.current]) {
                run.log.keep_last(PREVIOUS_KEPT);
                run.log.forget_secrets();
            }
        });
    }

    pub(super) fn append(&self, source: Source, text: &str) {
        self.0.send_modify(|history| {
            history.current.log.append(source, text);
            history.current.updated_at = time::now();
        });
    }
}
