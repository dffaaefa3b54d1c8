//! An agent that runs on a terminal of the daemon's: what its generations share, and typing into it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::intake::Intake;
pub use super::screen::{Screen, Typed};
use crate::actors::blocking;
use crate::agents::launch::{self, Start};
use crate::agents::native::dialog;
use crate::agents::spool;
use crate::domain::bundles::envelope::Ask;
use crate::domain::sessions::Observed;
use crate::domain::sessions::launch::Plan;
use crate::domain::sessions::pane;
use crate::platform::{Command, Environment};

pub struct Detached {
    pub plan: Plan,
    environment: Environment,
    /// Taken by the first generation, so that no later one sends the prompt again.
    first: Mutex<Option<FirstStart>>,
    pub screen: Arc<Screen>,
}

#[derive(Clone)]
pub enum FirstStart {
    Fresh { prompt: Option<String> },
    Resume { session: String },
}

impl FirstStart {
    pub fn start(&self) -> Start<'_> {
        match self {
            Self::Fresh { prompt } => Start::Fresh { prompt: prompt.as_deref() },
            Self::Resume { session } => Start::Resume { session },
        }
    }
}

impl Detached {
    pub fn new(plan: Plan, mut environment: Environment, first: Option<FirstStart>) -> Arc<Self> {
        environment.entry("TERM".into()).or_insert_with(|| "xterm-256color".into());
        // Its terminal is the daemon's, wherever it was launched from.
        environment.retain(|name, _| !pane::VARIABLES.iter().any(|variable| name == variable));
        Arc::new(Self { plan, environment, first: Mutex::new(first), screen: Arc::default() })
    }

    async fn sessions(&self, intake: &Intake) -> Result<Vec<Observed>> {
        let launch = self.plan.tag.id.clone();
        intake.review(move |database| database.observed_of_launch(&launch)).await
    }

    /// The session that the agent was last in, if it can be resumed.
    pub(super) async fn resumable(&self, intake: &Intake) -> Result<String> {
        let kinds = intake.services().kinds.current();
        ensure!(launch::can_resume(kinds.require(&self.plan.tag.kind)?), "its manifest has no launch.resume");
        let named = self.sessions(intake).await?.into_iter().filter(|session| session.key.id != self.plan.tag.id);
        let latest = named.max_by_key(|Observed { observation, .. }| {
            (observation.gone || !observation.ended, observation.updated_at)
        });
        Ok(latest.context("its hooks never named its session")?.key.id)
    }

    /// Whether it has been started in a known session, and no hook has come from that process yet.
    async fn is_resuming(&self, intake: &Intake) -> Result<bool> {
        Ok(self.sessions(intake).await?.iter().any(|Observed { key, observation, .. }| {
            key.id != self.plan.tag.id && observation.is_live() && observation.process.is_none()
        }))
    }

    /// Types a message and sends it, unless the agent waits at a dialog, which would take the Enter for an answer.
    pub async fn submit(&self, intake: &Intake, typed: Typed<'_>) -> Result<()> {
        let kinds = intake.services().kinds.current();
        let kind = kinds.get(&self.plan.tag.kind);
        let adapter = kind.and_then(|kind| kind.adapter);
        let can_answer = matches!(typed, Typed::Message(_))
            && kind.and_then(|kind| kind.manifest.launch.as_ref()).is_some_and(|launch| launch.typed_answers);
        let is_at_dialog = |Observed { observation, .. }: &Observed| {
            let is_answered = can_answer && observation.ask == Some(Ask::Question);
            // Only the screen shows whether a question after the turn is still there.
            observation.is_live() && observation.is_held_up() && !is_answered
        };
        if let Some(adapter) = adapter {
            let is_whole = async |screen: &str| {
                let has_prompt = !screen.trim().is_empty() && adapter.shows_prompt(screen);
                let is_loading = has_prompt && adapter.resumes_behind_prompt() && self.is_resuming(intake).await?;
                Ok(has_prompt && !is_loading || dialog::is_on(screen))
            };
            self.screen.first_screen(is_whole).await?;
        }
        let check = async || {
            let is_waiting = self.sessions(intake).await?.iter().any(is_at_dialog)
                || adapter.is_some() && dialog::is_on(&self.screen.text().await?);
            ensure!(
                !is_waiting,
                "the agent is waiting at a dialog. Answer it with `mainstay agents attach {}`",
                self.plan.tag.id
            );
            Ok(())
        };
        self.screen.submit(typed, check).await
    }

    /// The command for the next generation. The launch is listed from here on.
    pub(super) async fn command(self: Arc<Self>, intake: &Intake) -> Result<Command> {
        let first = self.first.lock().take();
        let how = match first {
            Some(first) => first,
            None => FirstStart::Resume { session: self.resumable(intake).await.context("it cannot be resumed")? },
        };
        let kinds = intake.services().kinds.current();
        let folder = intake.services().places.spool();
        blocking(move || {
            let Plan { tag, cwd } = &self.plan;
            let command = tag.command(kinds.require(&tag.kind)?, how.start(), self.environment.clone(), cwd)?;
            let session = if let FirstStart::Resume { session } = &how { Some(session.as_str()) } else { None };
            spool::append(&folder, &spool::launched(tag, cwd, session, None)).context("cannot write to the spool")?;
            Ok(command)
        })
        .await
    }
}
