//! What an agent's process does without a prompt, and how long a run stays open for that.
//!
//! An agent may leave a task running when it ends its turn, and take another turn by itself when the task ends. ACP
//! marks neither end of such a turn. Some agents tell through an extension, and for the others silence has to do.

use std::time::{Duration, Instant};

use crate::protocol::acp::work::{BackgroundTask, Work};
use crate::util::text;

/// After this much silence, an agent that does not say that it is working is taken to have finished.
const SILENCE: Duration = Duration::from_secs(5);
const MOST_TASKS: usize = 256;

#[derive(Default)]
pub struct Background {
    tasks: Vec<Task>,
    /// It has said that it is in a turn.
    is_working: bool,
    /// It has said or asked something without a prompt, and has not said since that its turn is over.
    is_talking: bool,
    /// A task of this run has ended, and the turn that follows has yet to begin.
    is_about_to_wake: bool,
    /// Before the first prompt, output is history that a load replays. After a stop, it is the rest of that turn.
    is_heeded: bool,
    heard_at: Option<Instant>,
    /// When it last answered a prompt, or the run began.
    waiting_since: Option<Instant>,
}

struct Task {
    id: String,
    description: String,
    /// It was begun in this run, and has not been given up on.
    is_awaited: bool,
}

/// What bears on the wait, of the run that is open.
#[derive(Clone, Copy)]
pub struct OpenRun {
    /// Someone takes its last words for the result, so it has to outlast its background tasks.
    pub awaits_tasks: bool,
    pub has_calls: bool,
    pub has_questions: bool,
    /// For the tasks, and for an agent that is at work in silence.
    pub patience: Duration,
}

/// From the shortest to the longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    Nothing,
    Until(Instant),
    Endless,
}

impl Wait {
    fn after(start: Option<Instant>, length: Duration) -> Self {
        start.map_or(Self::Nothing, |start| Self::Until(start + length))
    }

    pub fn is_over(self, now: Instant) -> bool {
        self <= Self::Until(now)
    }
}

impl Background {
    pub fn is_working(&self) -> bool {
        self.is_working
    }

    pub fn is_talking(&self) -> bool {
        self.is_talking
    }

    pub fn is_heeded(&self) -> bool {
        self.is_heeded
    }

    /// The descriptions of its tasks, if it has any.
    pub fn tasks(&self) -> Option<String> {
        listed(self.tasks.iter())
    }

    /// The same for those that the run would wait for.
    pub fn awaited_tasks(&self) -> Option<String> {
        listed(self.tasks.iter().filter(|task| task.is_awaited))
    }

    pub fn report(&mut self, work: Work, now: Instant) {
        self.heard(now);
        match work {
            Work::Begun if self.is_working => {}
            Work::Begun => {
                self.is_working = true;
                self.is_about_to_wake = false;
                self.is_heeded = true;
            }
            Work::Ended => {
                self.is_working = false;
                self.is_talking = false;
            }
            Work::Tasks(tasks) => self.replace_tasks(tasks),
        }
    }

    fn replace_tasks(&mut self, tasks: Vec<BackgroundTask>) {
        let mut before = std::mem::take(&mut self.tasks);
        for BackgroundTask { id, description } in tasks.into_iter().take(MOST_TASKS) {
            let known = before.extract_if(.., |task| task.id == id).next();
            let description = text::shorten(&text::one_line(&description), 200);
            self.tasks.push(Task { id, description, is_awaited: known.is_none_or(|task| task.is_awaited) });
        }
        self.is_about_to_wake |= before.iter().any(|ended| ended.is_awaited);
    }

    pub fn heard(&mut self, now: Instant) {
        self.heard_at = Some(now);
    }

    /// It has said or asked something while no prompt was open.
    pub fn talked(&mut self, now: Instant) {
        self.heard(now);
        self.is_talking = true;
    }

    /// The prompt takes the place of a turn of its own, unless that is waiting for the user's answer.
    pub fn prompted(&mut self, has_questions: bool) {
        self.is_heeded = true;
        self.is_talking &= has_questions;
    }

    pub fn answered(&mut self, now: Instant) {
        self.heard(now);
        self.waiting_since = Some(now);
    }

    /// The tasks that are running now are waited for no longer, though they may go on.
    pub fn give_up_on_tasks(&mut self, now: Instant) {
        for task in &mut self.tasks {
            task.is_awaited = false;
        }
        self.is_about_to_wake = false;
        self.waiting_since = Some(now);
    }

    pub fn run_ended(&mut self, was_stopped: bool) {
        self.is_talking = false;
        self.is_heeded &= !was_stopped;
    }

    /// How long a run that has no open prompt stays open.
    pub fn wait(&self, run: OpenRun) -> Wait {
        let is_working = self.is_working && (self.is_talking || run.awaits_tasks);
        let for_turn = if is_working && run.has_calls {
            Wait::Endless
        } else if is_working || self.is_talking && run.has_calls {
            Wait::after(self.heard_at, run.patience)
        } else if self.is_talking || self.is_about_to_wake && run.awaits_tasks {
            Wait::after(self.heard_at, SILENCE)
        } else {
            Wait::Nothing
        };
        let has_tasks = run.awaits_tasks && self.tasks.iter().any(|task| task.is_awaited);
        let wait = for_turn.max(Wait::after(self.waiting_since.filter(|_| has_tasks), run.patience));
        if run.has_questions && wait != Wait::Nothing { Wait::Endless } else { wait }
    }
}

fn listed<'a>(tasks: impl Iterator<Item = &'a Task>) -> Option<String> {
    let quoted: Vec<_> = tasks.map(|task| format!("\"{}\"", task.description)).collect();
    (!quoted.is_empty()).then(|| text::shorten(&quoted.join(", "), 2000))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(300);
    const PLAIN: OpenRun = OpenRun { awaits_tasks: false, has_calls: false, has_questions: false, patience: PATIENCE };
    const AWAITING: OpenRun = OpenRun { awaits_tasks: true, ..PLAIN };

    /// The wait after a prompt has been answered and these things have happened, all at `now`.
    fn wait_after(story: &str, run: OpenRun, now: Instant) -> Wait {
        let mut background = Background::default();
        background.answered(now);
        for step in story.split_whitespace() {
            let task = BackgroundTask { id: "t".into(), description: "Build".into() };
            match step {
                "begins" => background.report(Work::Begun, now),
                "ends" => background.report(Work::Ended, now),
                "task" => background.report(Work::Tasks(vec![task]), now),
                "done" => background.report(Work::Tasks(Vec::new()), now),
                "talks" => background.talked(now),
                "give-up" => background.give_up_on_tasks(now),
                unknown => panic!("{unknown}"),
            }
        }
        background.wait(run)
    }

    #[test]
    fn a_run_stays_open_for_as_long_as_more_is_to_come() {
        let now = Instant::now();
        let short = Wait::Until(now + SILENCE);
        let long = Wait::Until(now + PATIENCE);
        for (story, run, expected) in [
            ("", AWAITING, Wait::Nothing),
            ("", OpenRun { has_calls: true, has_questions: true, ..AWAITING }, Wait::Nothing),
            ("begins task", PLAIN, Wait::Nothing),
            ("begins", AWAITING, long),
            ("begins task ends", AWAITING, long),
            ("begins task ends done", AWAITING, short),
            ("begins task done begins ends", AWAITING, short),
            ("begins task ends done begins talks ends", AWAITING, Wait::Nothing),
            ("task give-up task", AWAITING, Wait::Nothing),
            ("task give-up done", AWAITING, Wait::Nothing),
            ("talks", PLAIN, short),
            ("talks", OpenRun { has_calls: true, ..PLAIN }, long),
            ("talks", OpenRun { has_questions: true, ..PLAIN }, Wait::Endless),
            ("begins talks", PLAIN, long),
            ("begins talks", OpenRun { has_calls: true, ..PLAIN }, Wait::Endless),
        ] {
            assert_eq!(wait_after(story, run, now), expected, "{story}");
        }
    }
}
