//! A stretch of stored transcripts as the app's messages.
//!
//! The relay cannot change a message, and stores only the first that has an id. So each block is sent once it is whole,
//! under an id that follows from what it stands for. A stretch that is composed again, as after a crash, adds nothing.

use serde_json::Value;

use super::cards::Card;
use super::{Member, Place, Progress, Tree};
use crate::domain::sessions::transcript::{Block, Message, Outcome, PastTurn, Role};
use crate::protocol::happy::crypto::Cipher;
use crate::protocol::happy::messages::{self, Author, Envelope, Event, TurnStatus, Usage};
use crate::protocol::happy::relay::NewMessage;
use crate::util::time::Millis;
use crate::util::{ids, text};

/// How the id of each message that the phone has sent to a session begins.
pub const FROM_PHONE: &str = "happy:";
/// How the `localId` of each message that is sent to the phone begins.
pub const TO_PHONE: &str = "mainstay:";
/// Agents report a call's arguments in pieces. One that has not begun is taken for whole after this much quiet.
pub const SETTLING: Millis = 1500;
const LONGEST_TEXT: usize = 384 << 10;
const LONGEST_OUTPUT: usize = 32 << 10;
/// The app needs a turn for all that is not the user's, also before the first run.
const NO_TURN: &str = "outside";

pub struct Happening {
    pub session: String,
    pub at: Millis,
    /// Empty for a notice.
    pub run: String,
    pub what: What,
}

pub enum What {
    Message(Message),
    /// It happens when the agent is given it.
    Steer(Message),
    TurnBegan,
    TurnEnded(PastTurn),
}

/// What has happened in a tree since its places, in the order of time.
#[derive(Default)]
pub struct Stretch {
    pub happenings: Vec<Happening>,
    /// Set if there is more. All that happened until this time is here.
    pub cut_at: Option<Millis>,
}

pub struct Outgoing {
    pub local_id: String,
    pub record: Value,
}

impl Outgoing {
    pub fn seal(self, cipher: &Cipher) -> NewMessage {
        NewMessage { content: cipher.seal(&self.record), local_id: self.local_id }
    }
}

#[derive(Default)]
pub struct Composed {
    pub messages: Vec<Outgoing>,
    /// What the relay has once it has those.
    pub sent: Progress,
    /// That of the last envelope.
    pub time: Millis,
    /// The cards among them that a review can be put on, by their calls.
    pub cards: Vec<(String, Card)>,
    /// The last run of the session at the top that has ended among them.
    pub ended: Option<PastTurn>,
    /// A call is held back only until its session has been quiet for [`SETTLING`].
    pub is_settling: bool,
}

/// `time` is that of the latest envelope so far.
pub fn compose(tree: &Tree, stretch: &Stretch, sent: Progress, time: Millis, now: Millis) -> Composed {
    let mut composed = Composed { sent, time, ..Composed::default() };
    let mut held: Vec<(&str, Millis)> = Vec::new();
    for (index, happening) in stretch.happenings.iter().enumerate() {
        let Some(member) = tree.members().find(|member| member.row.id == happening.session) else { continue };
        if held.iter().any(|(session, _)| *session == happening.session) {
            continue;
        }
        // With a whole stretch behind it, a call has had time enough.
        let unbegun =
            unbegun_call(member, happening, &stretch.happenings[index..]).filter(|_| stretch.cut_at.is_none());
        if let Some(arguments) = unbegun {
            let is_blank = arguments.as_object().is_some_and(serde_json::Map::is_empty);
            if is_blank || now < member.facts.clock + SETTLING {
                composed.is_settling |= !is_blank;
                held.push((&happening.session, happening.at - 1));
                continue;
            }
        }
        let place = composed.sent.places.remove(&happening.session);
        let place = place.unwrap_or(Place { at: composed.sent.since, ..Place::default() });
        let is_top = member.row.id == tree.top.row.id;
        let place = Writer { composed: &mut composed, member, is_top, happening, place }.write();
        composed.sent.places.insert(happening.session.clone(), place);
    }
    for Member { row, facts } in tree.members() {
        let held_at = held.iter().find(|(session, _)| *session == row.id).map(|(_, at)| *at);
        let reached = facts.clock.min(held_at.or(stretch.cut_at).unwrap_or(Millis::MAX));
        if reached > composed.sent.reached(&row.id) {
            composed.sent.places.entry(row.id.clone()).or_default().at = reached;
        }
    }
    composed
}

/// The arguments so far, if this is a call that the agent may still be writing.
fn unbegun_call<'a>(member: &Member, happening: &'a Happening, later: &[Happening]) -> Option<&'a Value> {
    let What::Message(Message { blocks, .. }) = &happening.what else { return None };
    let [Block::ToolCall { id, arguments, .. }] = &blocks[..] else { return None };
    member.facts.turn.as_ref().filter(|turn| turn.run_id == happening.run)?;
    let activity = &member.facts.activity;
    let has_begun =
        activity.tool_calls.iter().chain(&activity.reviewing_tool_calls).any(|call| call.tool_call_id == *id);
    let is_result = |block: &Block| matches!(block, Block::ToolResult { tool_call_id, .. } if tool_call_id == id);
    let has_result =
        |later: &Happening| matches!(&later.what, What::Message(message) if message.blocks.iter().any(is_result));
    (!has_begun && !later.iter().any(has_result)).then_some(arguments)
}

/// A remark of Mainstay's that is in no transcript. `key` says what it is about, and `time` follows all others.
pub fn remark(key: &str, text: String, sent: &Progress, time: Millis) -> Outgoing {
    let author = Author::Agent { turn: turn_of(sent), subagent: None };
    let id = id_of(&["remark", key]);
    outgoing(Envelope { id, time, author, event: Event::Service { text }, usage: None })
}

fn turn_of(sent: &Progress) -> String {
    if sent.turn.is_empty() { NO_TURN.to_owned() } else { sent.turn.clone() }
}

/// The relay reads these, and a client may have chosen a part.
fn id_of(parts: &[&str]) -> String {
    ids::digest(parts.join("\0"))[..32].to_owned()
}

fn outgoing(envelope: Envelope) -> Outgoing {
    let local_id = format!("{TO_PHONE}{}", envelope.id);
    Outgoing { record: envelope.record(&local_id), local_id }
}

fn within(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}\n\n[Cut at {}. The rest is on the computer.]", text::head(text, limit), text::size(limit as u64))
}

fn text_of(message: &Message) -> String {
    let parts = message.blocks.iter().filter_map(|block| match block {
        Block::Text { text } => Some(text.as_str()),
        Block::Image { .. } => Some("[An image]"),
        _ => None,
    });
    within(&parts.collect::<Vec<_>>().join("\n"), LONGEST_TEXT)
}

/// Composes one happening. Each run of a subagent is a card in the turn of the session at the top.
struct Writer<'a> {
    composed: &'a mut Composed,
    member: &'a Member,
    is_top: bool,
    happening: &'a Happening,
    place: Place,
}

impl Writer<'_> {
    fn write(mut self) -> Place {
        let happening = self.happening;
        match &happening.what {
            What::TurnBegan => self.begin_run(""),
            What::Message(message) => self.message(message, false),
            What::Steer(message) => self.message(message, true),
            What::TurnEnded(turn) => self.turn_ended(turn),
        }
        self.place
    }

    fn id(&self, key: &[&str]) -> String {
        id_of(&[&[self.happening.session.as_str()], key].concat())
    }

    fn send(&mut self, key: &[&str], author: Author, event: Event, usage: Option<Usage>) {
        self.composed.time = self.happening.at.max(self.composed.time + 1);
        let envelope = Envelope { id: self.id(key), time: self.composed.time, author, event, usage };
        self.composed.messages.push(outgoing(envelope));
    }

    /// In the conversation itself.
    fn outer(&self) -> Author {
        Author::Agent { turn: turn_of(&self.composed.sent), subagent: None }
    }

    /// In the subagent's card, if this is a subagent.
    fn say(&mut self, key: &[&str], event: Event) {
        let subagent = self.place.run.clone().filter(|_| !self.is_top);
        // A subagent between its runs has no card.
        if self.is_top || subagent.is_some() {
            self.send(key, Author::Agent { turn: turn_of(&self.composed.sent), subagent }, event, None);
        }
    }

    fn begin_run(&mut self, prompt: &str) {
        let happening = self.happening;
        let run = &happening.run;
        if self.place.run.as_ref() == Some(run) {
            return;
        }
        // A rewind may have removed a turn whose end had not been sent.
        self.end_run(TurnStatus::Cancelled);
        self.place.run = Some(run.clone());
        let event = if self.is_top {
            self.composed.sent.turn.clone_from(run);
            Event::TurnStart
        } else {
            Card::of_subagent(run, self.member.row.title.as_deref().unwrap_or("Subagent"), prompt).start(run)
        };
        self.send(&["begin", run], self.outer(), event, None);
    }

    fn end_run(&mut self, status: TurnStatus) {
        for call in std::mem::take(&mut self.place.calls) {
            self.end_call(&call);
        }
        let Some(run) = self.place.run.take() else { return };
        let event = if self.is_top { Event::TurnEnd { status } } else { Event::ToolCallEnd { call: run.clone() } };
        self.send(&["end", &run], self.outer(), event, None);
    }

    fn end_call(&mut self, call: &str) {
        self.say(&["end", call], Event::ToolCallEnd { call: call.to_owned() });
    }

    fn turn_ended(&mut self, turn: &PastTurn) {
        let (status, remark) = match turn.outcome {
            Some(Outcome::Error) => {
                let why = within(turn.error_message.as_deref().unwrap_or_default(), LONGEST_OUTPUT);
                (TurnStatus::Failed, format!("The run has failed. {why}"))
            }
            Some(Outcome::Stopped) => (TurnStatus::Cancelled, "The run was stopped.".to_owned()),
            Some(Outcome::Success) | None => (TurnStatus::Completed, String::new()),
        };
        if !remark.is_empty() {
            self.say(&["outcome", &turn.run_id], Event::Service { text: remark });
        }
        if self.is_top {
            let row = &self.member.row;
            if let Some(input_tokens) = row.tokens.map(|tokens| tokens.last_context_tokens).filter(|tokens| *tokens > 0)
            {
                let usage = Usage { input_tokens, output_tokens: 0, context_window: row.context_window };
                self.send(&["usage", &turn.run_id], self.outer(), Event::Service { text: String::new() }, Some(usage));
            }
            self.composed.ended = Some(turn.clone());
        }
        self.end_run(status);
    }

    fn message(&mut self, message: &Message, is_steer: bool) {
        let happening = self.happening;
        let key = ["message", &happening.run, &message.id];
        match &message.role {
            // The phone shows its own.
            Role::User if message.id.starts_with(FROM_PHONE) => {}
            Role::User if self.is_top => {
                self.send(&key, Author::User, Event::Text { text: text_of(message), thinking: false }, None);
            }
            Role::User if !is_steer => self.begin_run(&text_of(message)),
            Role::User => self.say(&key, Event::Service { text: format!("It was told: {}", text_of(message)) }),
            Role::System { .. } | Role::Error { .. } => self.say(&key, Event::Service { text: text_of(message) }),
            Role::Compaction { .. } => self.say(&key, Event::Service { text: "The context was compacted.".into() }),
            Role::Agent => {
                for (number, block) in message.blocks.iter().enumerate() {
                    self.block(&[&key[..], &[number.to_string().as_str()]].concat(), block);
                }
            }
        }
    }

    fn block(&mut self, key: &[&str], block: &Block) {
        match block {
            Block::Text { text } => self.say(key, Event::Text { text: within(text, LONGEST_TEXT), thinking: false }),
            Block::Thinking { thinking } => {
                self.say(key, Event::Text { text: within(thinking, LONGEST_TEXT), thinking: true });
            }
            Block::Image { .. } => self.say(key, Event::Service { text: "[An image]".into() }),
            Block::Question { questions, .. } => {
                let lines: Vec<_> =
                    questions.iter().map(|past| format!("{}\n→ {}", past.question, past.answer())).collect();
                self.say(key, Event::Service { text: within(&lines.join("\n\n"), LONGEST_TEXT) });
            }
            Block::ToolCall { id, name, arguments, presentation } => {
                let card = Card::of_call(name, arguments, presentation.as_ref());
                self.say(key, card.start(id));
                self.place.calls.push(id.clone());
                if self.is_top {
                    self.composed.cards.push((id.clone(), card));
                }
            }
            Block::ToolResult { tool_call_id: call, display, is_error, .. } => {
                let Some(position) = self.place.calls.iter().position(|open| open == call) else { return };
                self.place.calls.remove(position);
                // The record for output cannot reach into a subagent's card.
                if self.is_top {
                    let id = self.id(&["output", call]);
                    let output = within(display, LONGEST_OUTPUT);
                    let kind = &self.member.row.provider_id;
                    let record = messages::tool_output(&id, kind, call, &output, *is_error == Some(true));
                    self.composed.messages.push(Outgoing { local_id: format!("{TO_PHONE}{id}"), record });
                }
                self.end_call(call);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::tests::tree;
    use super::*;
    use crate::domain::sessions::Turn;
    use crate::util::json::Lenient;

    fn said(role: Role, block: Block) -> What {
        What::Message(Message::new(role, vec![block]))
    }

    fn call(arguments: Value) -> What {
        said(Role::Agent, Block::ToolCall { id: "c".into(), name: "Write".into(), arguments, presentation: None })
    }

    fn text(role: Role) -> What {
        said(role, Block::Text { text: "Words".into() })
    }

    /// Each happens a millisecond after the one before.
    fn stretch(whats: Vec<(&str, What)>) -> Stretch {
        let happening =
            |(at, (run, what)): (Millis, (&str, What))| Happening { session: "top".into(), at, run: run.into(), what };
        Stretch { happenings: (1..).zip(whats).map(happening).collect(), cut_at: None }
    }

    fn kinds(composed: &Composed) -> String {
        let kinds = composed.messages.iter().map(|message| message.record["content"]["ev"]["t"].text());
        kinds.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_call_is_held_back_with_all_behind_it_until_its_arguments_are_whole() {
        let running = tree(|top| {
            top.facts.clock = 3;
            top.facts.turn = Some(Turn { run_id: "r".into(), ..Turn::default() });
        });
        for (arguments, now, expected, reached) in [
            (json!({}), 60_000, "turn-start", 1),
            (json!({"file_path": "a"}), 4, "turn-start", 1),
            (json!({"file_path": "a"}), 3 + SETTLING, "turn-start tool-call-start text", 3),
        ] {
            let stretch = stretch(vec![("r", What::TurnBegan), ("r", call(arguments)), ("r", text(Role::Agent))]);
            let composed = compose(&running, &stretch, Progress::default(), 0, now);
            assert_eq!((kinds(&composed).as_str(), composed.sent.reached("top")), (expected, reached));
        }
    }

    #[test]
    fn a_turn_that_has_lost_its_end_is_closed_with_its_cards() {
        let stretch = stretch(vec![("r", What::TurnBegan), ("r", call(json!({}))), ("s", What::TurnBegan)]);
        let composed = compose(&tree(|_| {}), &stretch, Progress::default(), 0, 0);
        assert_eq!(kinds(&composed), "turn-start tool-call-start tool-call-end turn-end turn-start");
    }

    #[test]
    fn a_stretch_has_the_same_ids_each_time_and_times_that_rise() {
        let stretch = stretch(vec![("r", text(Role::User)), ("r", What::TurnBegan), ("r", text(Role::Agent))]);
        let [first, again] = [0, 50].map(|time| compose(&tree(|_| {}), &stretch, Progress::default(), time, 0));
        let ids = |composed: &Composed| composed.messages.iter().map(|sent| sent.local_id.clone()).collect::<Vec<_>>();
        assert_eq!(ids(&first), ids(&again));
        assert_eq!(again.messages.iter().map(|sent| &sent.record["content"]["time"]).collect::<Vec<_>>(), [51, 52, 53]);
    }
}
