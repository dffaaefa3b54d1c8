//! The steps of a run, as its task asks for them.

use std::time::Instant;

use actix::Message;
use anyhow::Result;
use futures_util::FutureExt;

use super::{Phase, SessionActor};
use crate::actors::session::handle::Receive;
use crate::actors::session::messages::*;
use crate::domain::sessions::event::CompactionStatus;
use crate::domain::sessions::input::{Input, text_block};
use crate::domain::sessions::trace::{Step, Usage};
use crate::domain::sessions::{RunOutcome, prompt};
use crate::protocol::acp::messages::{PromptAnswer, StopReason};

/// After so many prompts in one run, an agent that has given up its turn is not urged on again.
const MOST_DENIALS: u32 = 16;

impl SessionActor {
    /// Ends the run unless there is more to say to the agent, or to hear from it.
    fn next_step(&mut self, outcome: RunOutcome) -> Next {
        if outcome == RunOutcome::Completed && !self.session.is_stopping() {
            self.ask_about_overdue_tasks();
            self.pass_on_news();
            if !self.session.setup().steers.is_empty() {
                self.set_phase(Phase::Preparing);
                return Next::Prompt;
            }
            if !self.wait().is_over(Instant::now()) {
                self.set_phase(Phase::Listening);
                return Next::Listen;
            }
        }
        self.session.end(outcome);
        Next::End
    }

    fn outcome_of(&mut self, stop_reason: StopReason, prompt_number: u32) -> RunOutcome {
        let denial = self.task.as_mut().and_then(|task| task.denial.take());
        let cut_short = match stop_reason {
            StopReason::Cancelled => {
                let Some(why) = denial.filter(|_| !self.session.is_stopping() && prompt_number < MOST_DENIALS) else {
                    return RunOutcome::Stopped;
                };
                // Codex cannot be refused a call without giving up its turn.
                self.receive(AddNews { about: String::new(), news: format!("{why} Go on without it.") });
                return RunOutcome::Completed;
            }
            StopReason::MaxTokens => Some("The answer was cut off at the model's limit on output."),
            StopReason::MaxTurnRequests => Some("The agent reached its limit on requests in one turn."),
            StopReason::Refusal => Some("The model refused to go on."),
            StopReason::EndTurn => None,
        };
        // A subagent's parent would take half an answer for the whole.
        if let Some(why) = cut_short.filter(|_| self.session.facts().lineage.is_some()) {
            return RunOutcome::Failed(why.into());
        }
        self.session.set_cut_short(cut_short);
        RunOutcome::Completed
    }
}

impl<M: Message> Receive<InRun<M>> for SessionActor
where
    Self: Receive<M>,
{
    fn receive(&mut self, InRun { run_id, message }: InRun<M>) -> Option<M::Result> {
        (self.session.run_id() == Some(&run_id)).then(|| <Self as Receive<M>>::receive(self, message))
    }
}

impl Receive<BeginRun> for SessionActor {
    fn receive(&mut self, _: BeginRun) -> RunStart {
        self.session.admit();
        RunStart { workspace: self.session.row().workspace_id.clone(), first: self.session.first_input().cloned() }
    }
}

impl Receive<AgentSessionOpened> for SessionActor {
    fn receive(&mut self, AgentSessionOpened { agent, id, system_prompt }: AgentSessionOpened) {
        if self.is_driving(&agent) {
            self.session.opened(id, system_prompt.as_deref());
        }
    }
}

impl Receive<AgentConfigured> for SessionActor {
    fn receive(&mut self, AgentConfigured { model }: AgentConfigured) {
        self.session.settle_model(model);
    }
}

impl Receive<GetSteers> for SessionActor {
    fn receive(&mut self, _: GetSteers) -> Vec<Input> {
        if self.session.is_stopping() { Vec::new() } else { self.session.setup().steers.clone() }
    }
}

impl Receive<PreparePrompt> for SessionActor {
    fn receive(&mut self, PreparePrompt { steers }: PreparePrompt) -> Vec<String> {
        self.session.about_to_prompt(steers)
    }
}

impl Receive<SendPrompt> for SessionActor {
    fn receive(&mut self, message: SendPrompt) -> Pending<Result<PromptAnswer>> {
        let SendPrompt { agent, number, inputs, are_steers, instructions, recap, undelivered } = message;
        self.session.sent();
        if are_steers {
            self.session.apply_steers(inputs.len());
        }
        if !agent.takes_images() && inputs.iter().any(Input::has_image) {
            self.session.notice("This agent takes no images, so it was sent the message without them.");
        }
        let instructions = self.session.give_instructions(&instructions);
        let undelivered = (!undelivered.is_empty()).then(|| prompt::undelivered(&undelivered));
        let ahead = [instructions, recap, undelivered].into_iter().flatten().map(text_block);
        let own = inputs.iter().flat_map(|input| input.content(agent.takes_images()));
        self.set_phase(Phase::Prompting);
        self.process.background.prompted(self.session.row().open_requests().next().is_some());
        self.session.trace(|model, provider| Step::InferenceRequestStarted { model, provider, iteration: number });
        agent.prompt(ahead.chain(own).collect()).boxed()
    }
}

impl Receive<TurnEnded> for SessionActor {
    fn receive(&mut self, _: TurnEnded) {
        self.set_phase(Phase::Listening);
        self.process.background.answered(Instant::now());
        // Text that follows at once, from an agent that does not mark its turns, may be the end of this answer.
        if self.process.background.is_working() {
            self.session.close_answer();
        } else {
            self.session.finish_block();
        }
        self.session.end_compaction(CompactionStatus::Completed);
    }
}

impl Receive<PromptAnswered> for SessionActor {
    fn receive(&mut self, PromptAnswered { number, duration, answer }: PromptAnswered) -> Result<Next> {
        let usage = answer.as_ref().ok().and_then(|answer| answer.usage.as_ref()).map(Usage::from);
        self.session.trace(|model, provider| Step::InferenceRequestFinished {
            model,
            provider,
            iteration: number,
            duration_ms: duration,
            success: answer.is_ok(),
            usage,
        });
        self.spend(usage.map_or(0, |usage| usage.total_tokens));
        let outcome = self.outcome_of(answer?.stop_reason, number);
        let next = self.next_step(outcome);
        if next == Next::Listen {
            self.tell_of_wait();
        }
        Ok(next)
    }
}

impl Receive<ListeningEnded> for SessionActor {
    fn receive(&mut self, _: ListeningEnded) -> Next {
        self.next_step(RunOutcome::Completed)
    }
}

impl Receive<PrepareSteers> for SessionActor {
    fn receive(&mut self, PrepareSteers(count): PrepareSteers) {
        self.session.about_to_send(count);
    }
}

impl Receive<SteersSent> for SessionActor {
    fn receive(&mut self, _: SteersSent) {
        self.session.sent();
    }
}

impl Receive<SteersAnswered> for SessionActor {
    fn receive(&mut self, SteersAnswered { count, were_taken }: SteersAnswered) {
        match were_taken {
            Some(false) => self.session.steers_declined(),
            Some(true) => self.session.apply_steers(count),
            None => {
                self.session.apply_steers(count);
                self.session.notice("The agent did not confirm that it got the last message. It was not sent again.");
            }
        }
    }
}

impl Receive<SendCompactCommand> for SessionActor {
    fn receive(&mut self, SendCompactCommand { agent, command }: SendCompactCommand) -> Pending<Result<PromptAnswer>> {
        self.set_phase(Phase::Prompting);
        agent.prompt(vec![text_block(format!("/{command}"))]).boxed()
    }
}

impl Receive<DropContext> for SessionActor {
    fn receive(&mut self, _: DropContext) {
        self.let_agent_go();
        self.session.start_afresh(true);
        self.session.count_tokens(Some(0), 0);
    }
}

impl Receive<CompactionEnded> for SessionActor {
    fn receive(&mut self, CompactionEnded(outcome): CompactionEnded) -> Next {
        if outcome == RunOutcome::Completed {
            self.session.end_compaction(CompactionStatus::Completed);
        }
        self.session.forget_later_instructions();
        self.next_step(outcome)
    }
}

impl Receive<EndRun> for SessionActor {
    fn receive(&mut self, EndRun(outcome): EndRun) {
        self.session.end(outcome);
    }
}
