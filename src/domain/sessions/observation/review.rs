//! How an observed session changes with what no hook reports: its agent's files, and the passing of time.

use super::{Observation, Observed};
use crate::domain::bundles::envelope::Detail;
use crate::domain::bundles::lifecycle::{Activity, Signal};
use crate::domain::sessions::signs::{Doing, Failure, Stance};
use crate::domain::spend::windows::Reading;
use crate::util::time::{MINUTE, Millis};

const COMPACTING_SHOWN: Millis = 90_000;
/// A running agent that has shown no sign of life for this long is marked stale. An agent whose
/// transcript is read shows signs more often than one that has only its hooks.
const STALE_AFTER: Millis = 10 * MINUTE;
const STALE_WITH_TRANSCRIPT: Millis = 2 * MINUTE;
/// A session whose process is not known is taken to be over after a silence this long.
const ABANDONED_AFTER: Millis = 24 * 60 * MINUTE;
/// An agent that has just gone idle, or begun to wait, may have a hook on its way that says why.
pub const HOOK_IN_FLIGHT: Millis = 1000;

/// What no hook reports, as it was just read from the agent's files.
#[derive(Default)]
pub struct Signs {
    pub branch: Option<String>,
    pub transcript: Option<TranscriptSigns>,
    pub stance: Option<Stance>,
}

pub struct TranscriptSigns {
    pub modified_at: Millis,
    pub interrupted_at: Option<Millis>,
    pub failure: Option<Failure>,
    pub model: Option<String>,
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    pub windows: Vec<Reading>,
}

impl Observed {
    /// Takes in what no hook reports: the agent's files, and the time.
    pub fn review(&mut self, signs: Signs, now: Millis) {
        self.observation.branch = signs.branch;
        let mut last_sign = self.observation.updated_at;
        let mut patience = STALE_AFTER;
        if let Some(transcript) = signs.transcript {
            last_sign = last_sign.max(transcript.modified_at);
            patience = STALE_WITH_TRANSCRIPT;
            self.take_transcript(transcript, now);
        }
        let observation = &mut self.observation;
        if observation.ended {
            return;
        }
        if let Some(stance) = signs.stance {
            observation.take_stance(stance, now);
        }
        observation.stale = observation.state.is_running() && now > last_sign + patience;
        observation.state.compacting &= now < observation.updated_at + COMPACTING_SHOWN;
        if observation.process.is_none() && now > last_sign + ABANDONED_AFTER {
            observation.lose(observation.updated_at);
            observation.gone = false;
            observation.error = None;
        }
    }

    fn take_transcript(&mut self, transcript: TranscriptSigns, now: Millis) {
        // The agent's own count is the better one: after a compaction, the transcript still ends with the old size.
        if !self.observation.context.contains_key("tokens") {
            self.fill_context(None, transcript.context_tokens, transcript.context_window);
        }
        self.model = self.model.take().or(transcript.model);
        let observation = &mut self.observation;
        if !transcript.windows.is_empty() {
            observation.windows = transcript.windows;
        }
        if let Some(failure) = transcript.failure {
            observation.take_failure(failure, now);
        }
        if let Some(at) = transcript.interrupted_at.filter(|at| observation.is_busy() && *at >= observation.since) {
            let earliest = observation.updated_at;
            observation.signal(Signal::Registered, at.clamp(earliest, now.max(earliest)));
        }
    }
}

impl Observation {
    /// When a review could next find something, short of the process ending. The longer an agent
    /// has been silent, the less often it is looked at.
    pub fn next_review(&self, has_transcript: bool, now: Millis) -> Option<Millis> {
        let mut due = Vec::new();
        if self.is_busy() && has_transcript {
            let silence = now.saturating_sub(self.updated_at);
            due.push(now + (silence / 4).max(2000));
        }
        if self.state.is_running() && !self.stale && self.updated_at + STALE_AFTER >= now {
            due.push(self.updated_at + STALE_AFTER);
        }
        if self.state.compacting {
            due.push(self.updated_at + COMPACTING_SHOWN);
        }
        if self.process.is_none() {
            due.push((self.updated_at + ABANDONED_AFTER).max(now + MINUTE));
        }
        due.into_iter().min()
    }

    /// Follows the agent where its hooks have not.
    fn take_stance(&mut self, Stance { doing, since }: Stance, now: Millis) {
        let is_news = since >= self.updated_at;
        let at = since.min(now).max(self.updated_at);
        let has_no_hook = at + HOOK_IN_FLIGHT <= now;
        match doing {
            Doing::Nothing if self.is_busy() && is_news && has_no_hook => self.signal(Signal::Registered, at),
            Doing::Work if self.is_waiting() && is_news => self.signal(Signal::ToolUsed { edit: false }, at),
            Doing::Wait(ask, question) if has_no_hook => {
                let is_another = self.is_waiting() && is_news && question.is_some() && question != self.question;
                // Hooks that have come since do not disprove it: other work can go on beside a dialog.
                if self.state.is_running() || is_another {
                    let wait = Detail { ask: Some(ask), question, ..Detail::default() };
                    self.take_signal(Signal::AwaitingInput, wait, at);
                }
            }
            Doing::Nothing | Doing::Work | Doing::Wait(..) => {}
        }
    }

    fn take_failure(&mut self, Failure { at, why }: Failure, now: Millis) {
        if self.is_busy() && at >= self.since {
            self.signal(Signal::TurnEnded { errored: true }, at.min(now).max(self.updated_at));
        }
        // An agent that exits on a failure has reported its end first.
        if self.state.activity == Activity::Failed {
            self.error.get_or_insert(why);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn running_since(at: Millis) -> Observed {
        let mut session = Observed::default();
        session.observation.signal(Signal::TurnStarted, at);
        session
    }

    fn transcript(modified_at: Millis, interrupted_at: Option<Millis>) -> Signs {
        let transcript = TranscriptSigns {
            modified_at,
            interrupted_at,
            failure: None,
            model: None,
            context_tokens: None,
            context_window: None,
            windows: Vec::new(),
        };
        Signs { transcript: Some(transcript), ..Signs::default() }
    }

    #[test]
    fn time_and_the_agents_files_change_a_running_session() {
        let idle_since = |since| Signs { stance: Some(Stance { doing: Doing::Nothing, since }), ..Signs::default() };
        // The session's last event was at one minute. Each case has the minute of the review.
        for (signs, minute, status, stale, ended) in [
            (Signs::default(), 11, "running", false, false),
            (Signs::default(), 12, "running", true, false),
            (transcript(MINUTE, None), 4, "running", true, false),
            (transcript(3 * MINUTE, None), 4, "running", false, false),
            (transcript(MINUTE, Some(2 * MINUTE)), 3, "idle", false, false),
            (transcript(MINUTE, Some(0)), 2, "running", false, false),
            (idle_since(2 * MINUTE), 3, "idle", false, false),
            (idle_since(3 * MINUTE), 3, "running", false, false),
            (Signs::default(), 24 * 60 + 2, "failed", false, true),
        ] {
            let mut session = running_since(MINUTE);
            session.review(signs, minute * MINUTE);
            let seen = &session.observation;
            assert_eq!((seen.state.status(), seen.stale, seen.ended), (status, stale, ended), "minute {minute}");
        }
    }
}
