//! Finding out what a session costs, passing that up its tree, and stopping at a budget.
//!
//! A built-in kind's tokens are counted from its transcripts, response by response, as they are for a session in a
//! terminal. Any other agent's are those that it gives at the end of a turn.

use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::task::JoinHandle;

use super::{SessionActor, TRANSCRIPT_LAG};
use crate::actors::probe::owner::ScanNow;
use crate::actors::session::SessionHandle;
use crate::actors::session::directory::Surroundings;
use crate::actors::session::handle::Receive;
use crate::actors::session::messages::*;
use crate::agents::kinds::Kind;
use crate::domain::spend::budget::Cost;
use crate::domain::spend::ledger::{self, Entry, Response, Tokens};
use crate::domain::spend::prices::Prices;
use crate::protocol::acp::messages::{Update, Usage};
use crate::util::time;

impl SessionActor {
    fn kind(&self) -> Option<Arc<Kind>> {
        self.sessions.services().kinds.current().get(&self.session.row().provider_id).cloned()
    }

    fn has_transcripts(&self) -> bool {
        self.kind().is_some_and(|kind| kind.adapter.is_some())
    }

    fn charge(&mut self, cost: Cost) {
        if cost.is_nothing() {
            return;
        }
        if let Some(workflow) = &self.session.row().workflow_id {
            self.sessions.charge_workflow(workflow, cost);
        }
        self.tell_parent(SubagentCharged(cost));
        if let Some(why) = self.session.charge(cost) {
            self.session.stop_for(why);
            self.stop_children();
        }
    }

    pub(super) fn meter_new_process(&mut self) {
        if self.has_transcripts()
            && let Some(meter) = self.session.meter()
        {
            meter.restart();
        }
    }

    /// A count of the context, and a call to a tool, each follow a response.
    pub(super) fn meter_update(&mut self, update: &Update) {
        if let Update::Usage { cost: Some(cost), .. } = update
            && let Some((usd, meter)) = cost.in_dollars().zip(self.session.meter())
        {
            let added = meter.report(usd);
            self.charge(added);
        }
        if matches!(update, Update::Usage { .. } | Update::ToolCall(_)) {
            self.count_in_background();
        }
    }

    /// One count at a time, so that a burst of updates costs two.
    pub(super) fn count_in_background(&mut self) {
        if self.counting != Counting::No {
            self.counting = Counting::Again;
        } else if let Some(transcripts) = self.transcripts().filter(|_| self.has_transcripts()) {
            self.counting = Counting::Once;
            let session = transcripts.session.clone();
            actix::spawn(begin(transcripts.count()).map(move |_| session.tell(CountEnded)));
        }
    }

    fn transcripts(&self) -> Option<Transcripts> {
        Some(Transcripts {
            session: self.own_handle()?,
            kind: self.session.row().provider_id.clone(),
            agent_session: self.session.facts().agent_session.clone()?,
        })
    }

    /// A turn of which the transcripts have nothing has an unknown cost, and not none.
    fn count_transcripts_of(&self, CountTurn { is_answered, usage }: CountTurn) -> Option<Count> {
        let transcripts = self.transcripts()?;
        let has_spent = is_answered && usage.is_none_or(|usage| tokens(&usage).total() > 0);
        Some(begin(async move {
            let mut counted = transcripts.clone().count().await;
            if has_spent && transcripts.session.ask(IsMeterSilent).await? {
                tokio::time::sleep(TRANSCRIPT_LAG).await;
                counted = transcripts.clone().count().await;
            }
            transcripts.session.tell(CloseTurn { has_spent });
            counted
        }))
    }

    /// For an agent whose transcripts are not read here.
    fn count_answer(&mut self, CountTurn { is_answered, usage }: CountTurn) -> Option<Count> {
        let model = self.session.row().model_id.clone();
        let meter = self.session.meter()?;
        let agent_session = meter.agent_session.clone();
        let response = Response {
            at: time::now(),
            model: Some(model.clone()),
            tokens: usage.as_ref().map(tokens).unwrap_or_default(),
            is_several: true,
            cost_usd: meter.close_turn(),
            ..Response::default()
        };
        if (is_answered || usage.is_some()) && response.cost_usd.is_none() {
            let prices = Prices::new(&self.sessions.services().config().settings.prices);
            let usd = usage.and_then(|_| prices.model(&model).cost(&response));
            self.charge(Cost { usd, is_list_price: usd.is_some(), is_partial: usd.is_none() });
        }
        let has_spent = response.tokens.total() > 0 || response.cost_usd > Some(0.0);
        // Unless its bundle has a spend probe, nothing else tells the ledger.
        let has_probe = self.kind().is_some_and(|kind| kind.manifest.probes.spend.is_some());
        (has_spent && !has_probe).then(|| self.record(agent_session, response))
    }

    fn record(&self, agent_session: String, response: Response) -> Count {
        let row = self.session.row();
        let kind = row.provider_id.clone();
        let session = ledger::Session { id: Some(agent_session), folder: row.cwd.to_str().map(str::to_owned) };
        let spending = self.sessions.services().spending.clone();
        begin(async move { spending.record(kind, Entry::Response { id: None, session, response }).await })
    }
}

/// Those of one of the agent's own sessions.
#[derive(Clone)]
struct Transcripts {
    session: SessionHandle,
    kind: String,
    agent_session: String,
}

impl Transcripts {
    async fn count(self) -> Result<()> {
        let Self { session, kind, agent_session } = self;
        let Surroundings { probes, services, .. } = session.sessions.surroundings();
        probes.send(ScanNow(kind.clone())).await?;
        let whole = services.spending.session_sum(kind, agent_session.clone()).await?;
        session.tell(CostCounted { agent_session, whole });
        Ok(())
    }
}

type Count = JoinHandle<()>;

/// In a task of its own, so that it is done even if nobody waits for it.
fn begin(count: impl Future<Output = Result<()>> + 'static) -> Count {
    actix::spawn(async {
        if let Err(error) = count.await {
            tracing::warn!("cannot count what a session has spent: {error:#}");
        }
    })
}

/// Whether the session's transcripts are being counted.
#[derive(Default, PartialEq)]
pub(super) enum Counting {
    #[default]
    No,
    Once,
    /// And have grown since that began.
    Again,
}

/// Agents differ in whether the cache is part of the input, and thoughts part of the output. Their total shows which.
fn tokens(usage: &Usage) -> Tokens {
    let [input, output, cache_read, cache_write] =
        [usage.input_tokens, usage.output_tokens, usage.cached_read_tokens, usage.cached_write_tokens]
            .map(Option::unwrap_or_default);
    let apart = Tokens { input, output, cache_read, cache_write };
    let cached = Tokens { input: input.saturating_sub(cache_read.saturating_add(cache_write)), ..apart };
    let readings =
        [apart, cached].map(|tokens| tokens.with_reasoning(usage.thought_tokens.unwrap_or(0), usage.total_tokens));
    readings.into_iter().find(|tokens| Some(tokens.total()) == usage.total_tokens).unwrap_or(apart)
}

impl Receive<CountTurn> for SessionActor {
    fn receive(&mut self, turn: CountTurn) -> Pending<()> {
        let counted = if self.has_transcripts() { self.count_transcripts_of(turn) } else { self.count_answer(turn) };
        OptionFuture::from(counted).map(drop).boxed()
    }
}

impl Receive<CostCounted> for SessionActor {
    fn receive(&mut self, CostCounted { agent_session, whole }: CostCounted) {
        if let Some(meter) = self.session.meter().filter(|meter| meter.agent_session == agent_session) {
            let added = meter.count(&whole);
            self.charge(added);
        }
    }
}

impl Receive<IsMeterSilent> for SessionActor {
    fn receive(&mut self, _: IsMeterSilent) -> bool {
        self.session.meter().is_some_and(|meter| meter.is_silent())
    }
}

impl Receive<CloseTurn> for SessionActor {
    fn receive(&mut self, CloseTurn { has_spent }: CloseTurn) {
        let Some(meter) = self.session.meter() else { return };
        let is_partial = has_spent && meter.is_silent();
        meter.close_turn();
        self.charge(Cost { is_partial, ..Cost::default() });
    }
}

impl Receive<CountEnded> for SessionActor {
    fn receive(&mut self, _: CountEnded) {
        if std::mem::take(&mut self.counting) == Counting::Again {
            self.count_in_background();
        }
    }
}

impl Receive<SubagentCharged> for SessionActor {
    fn receive(&mut self, SubagentCharged(cost): SubagentCharged) {
        self.charge(cost);
    }
}
