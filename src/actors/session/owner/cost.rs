//! Finding out what a session costs, passing that up its tree, and stopping at a budget.
//!
//! A built-in kind's tokens are counted from its transcripts, response by response, as they are for a session in a
//! terminal. Any other agent's are those that it gives at the end of a turn.

use futures_util::FutureExt;

use super::SessionActor;
use crate::actors::probe::owner::ScanNow;
use crate::actors::session::handle::Receive;
use crate::actors::session::messages::*;
use crate::domain::spend::budget::Cost;
use crate::domain::spend::ledger::{self, Entry, Response, Tokens};
use crate::domain::spend::prices::Prices;
use crate::protocol::acp::messages::{Update, Usage};
use crate::util::{ids, time};

impl SessionActor {
    fn has_transcripts(&self) -> bool {
        let kinds = self.sessions.services().kinds.current();
        kinds.get(&self.session.row().provider_id).is_some_and(|kind| kind.adapter.is_some())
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
        } else if self.has_transcripts() {
            self.counting = Counting::Once;
            let counted = self.receive(CountCost);
            let session = self.own_handle();
            actix::spawn(counted.map(move |()| session.map(|session| session.tell(CountEnded))));
        }
    }

    /// For an agent whose transcripts are not read here.
    pub(super) fn meter_turn(&mut self, usage: Option<&Usage>) {
        if self.has_transcripts() {
            return;
        }
        let Some(meter) = self.session.meter() else { return };
        let (reported, agent_session) = (meter.close_turn(), meter.agent_session.clone());
        let response = Response {
            at: time::now(),
            model: Some(self.session.row().model_id.clone()),
            tokens: usage.map(tokens).unwrap_or_default(),
            is_several: true,
            cost_usd: reported,
            ..Response::default()
        };
        if reported.is_none() {
            let prices = Prices::new(&self.sessions.services().config().settings.prices);
            let listed = prices.model(&self.session.row().model_id).cost(&response).filter(|_| usage.is_some());
            self.charge(listed.map_or(Cost::UNKNOWN, |usd| Cost {
                usd: Some(usd),
                is_list_price: true,
                is_partial: false,
            }));
        }
        if response.tokens.total() > 0 || reported > Some(0.0) {
            self.record(agent_session, response);
        }
    }

    /// Unless its bundle has a spend probe, nothing else tells the ledger.
    fn record(&self, agent_session: String, response: Response) {
        let services = self.sessions.services();
        let row = self.session.row();
        let kinds = services.kinds.current();
        if kinds.get(&row.provider_id).is_none_or(|kind| kind.manifest.probes.spend.is_none()) {
            let session = ledger::Session { id: Some(agent_session), folder: row.cwd.to_str().map(str::to_owned) };
            services
                .spending
                .record(row.provider_id.clone(), Entry::Response { id: Some(ids::fresh()), session, response });
        }
    }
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
    let thoughts = usage.thought_tokens.unwrap_or(0);
    let apart = Tokens { input, output, cache_read, cache_write };
    let cached = Tokens { input: input.saturating_sub(cache_read.saturating_add(cache_write)), ..apart };
    let with_thoughts = |tokens: Tokens| Tokens { output: output.saturating_add(thoughts), ..tokens };
    let mut readings = [apart, with_thoughts(apart), cached, with_thoughts(cached)].into_iter();
    readings.find(|tokens| Some(tokens.total()) == usage.total_tokens).unwrap_or(apart)
}

impl Receive<CountCost> for SessionActor {
    fn receive(&mut self, _: CountCost) -> Pending<()> {
        let agent_session = self.session.facts().agent_session.clone().filter(|_| self.has_transcripts());
        let Some((agent_session, session)) = agent_session.zip(self.own_handle()) else { return async {}.boxed() };
        let kind = self.session.row().provider_id.clone();
        let (done, counted) = tokio::sync::oneshot::channel();
        // In a task of its own, so that the count arrives even if nobody waits for it.
        actix::spawn(async move {
            let surroundings = session.sessions.surroundings();
            surroundings.probes.send(ScanNow(kind.clone())).await?;
            let id = agent_session.clone();
            let read = surroundings
                .services
                .spending
                .read(move |ledger| ledger.map(|ledger| ledger.session_sum(&kind, &id)).transpose());
            session.tell(CostCounted { agent_session, whole: read.await?.unwrap_or_default().into() });
            anyhow::Ok(done.send(()))
        });
        counted.map(drop).boxed()
    }
}

impl Receive<CostCounted> for SessionActor {
    fn receive(&mut self, CostCounted { agent_session, whole }: CostCounted) {
        if let Some(meter) = self.session.meter().filter(|meter| meter.agent_session == agent_session) {
            let added = meter.count(whole);
            self.charge(added);
        }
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
