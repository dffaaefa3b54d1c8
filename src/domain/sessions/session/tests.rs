//! A session's rules, through an outlet that only takes notes.

use std::sync::Arc;

use parking_lot::Mutex;

use super::*;
use crate::config::mode::Mode;
use crate::domain::bundles::lifecycle;
use crate::domain::sessions::input::Submission;
use crate::domain::sessions::observation::Key;
use crate::domain::sessions::transcript::Block;
use crate::domain::sessions::{Lineage, Observed};

#[derive(Default)]
struct Notes {
    /// The events that a person would read in the transcript, in short.
    story: Mutex<Vec<String>>,
    changes: Mutex<Vec<Change>>,
}

fn first_text(blocks: &[Block]) -> &str {
    if let Some(Block::Text { text }) = blocks.first() { text } else { "" }
}

impl Outlet for Notes {
    fn announce(&self, _: &Session, _: Millis, event: Event, _: Option<String>) -> String {
        let line = match event {
            Event::Created => "created".to_owned(),
            Event::Deleted => "deleted".to_owned(),
            Event::MessageSubmitted { message, .. } => format!("user: {}", first_text(&message.blocks)),
            Event::MessageFinished(message) => format!("agent: {}", first_text(&message.blocks)),
            Event::Asked { questions, .. } => format!("asked: {}", questions[0].question),
            Event::Resolved { answers, .. } => if answers.is_some() { "answered" } else { "cancelled" }.to_owned(),
            Event::RunEnded { outcome, .. } => format!("{outcome:?}"),
            Event::DraftChanged { draft, .. } => format!("draft: {}", draft.unwrap_or_default()),
            _ => return String::new(),
        };
        self.story.lock().push(line);
        String::new()
    }

    fn stream(&self, _: &Session, _: Millis, _: Event) -> String {
        String::new()
    }

    fn store(&self, _: &str, change: Change) {
        self.changes.lock().push(change);
    }

    fn trace(&self, _: &dyn Fn() -> Trace) {}
}

fn driven(facts: Facts) -> (Session, Arc<Notes>) {
    let notes = Arc::<Notes>::default();
    let row = Row { id: "chat".into(), project_id: "project".into(), ..Row::default() };
    (Session::create(row, facts, Setup::default(), None, notes.clone()), notes)
}

/// The story of an observed session that goes through these states. Each is an activity, a prompt, and the
/// question or message that comes with it.
fn observed_story(states: &[(lifecycle::Activity, &str, Option<&str>)]) -> Vec<String> {
    let notes = Arc::<Notes>::default();
    let mut observed = Observed { key: Key { kind: "bot".into(), id: "s1".into() }, ..Observed::default() };
    let mut session = Session::first_observed(&observed, notes.clone());
    session.place("project".into(), None, "/".into());
    for (activity, prompt, words) in states {
        let observation = &mut observed.observation;
        observation.events += 1;
        observation.state.activity = *activity;
        observation.task = Some(prompt.to_string());
        if *activity == lifecycle::Activity::Waiting {
            observation.question = words.map(Into::into);
        } else if let Some(message) = words {
            observation.last_message = Some(message.to_string());
            observation.last_message_event = observation.events;
        }
        session.observe(observed.clone());
    }
    notes.story.lock()[1..].to_vec()
}

#[test]
fn hooks_make_the_runs_of_an_observed_session() {
    use lifecycle::Activity::*;
    let check = |states: &[_], story: &[&str]| assert_eq!(observed_story(states), story);
    check(&[(Reasoning, "A", None), (Success, "A", Some("Done"))], &["user: A", "agent: Done", "Completed"]);
    check(&[(Reasoning, "A", None), (Reasoning, "B", None)], &["user: A", "Stopped", "user: B"]);
    check(&[(Waiting, "A", Some("Which?")), (Acting, "A", None)], &["user: A", "asked: Which?", "answered"]);
    check(&[(Waiting, "A", Some("Which?")), (Idle, "A", None)], &["user: A", "asked: Which?", "cancelled", "Stopped"]);
    check(&[(Waiting, "A", Some("One?")), (Waiting, "A", Some("One?"))], &["user: A", "asked: One?"]);
    check(
        &[(Waiting, "A", Some("One?")), (Waiting, "A", Some("Two?"))],
        &["user: A", "asked: One?", "answered", "asked: Two?"],
    );
    check(
        &[(Reasoning, "A", None), (Success, "A", Some("Done")), (Reasoning, "B", None), (Success, "B", None)],
        &["user: A", "agent: Done", "Completed", "user: B", "Completed"],
    );
}

#[test]
fn a_repeated_mutation_does_nothing() {
    let (mut session, notes) = driven(Facts::default());
    for draft in ["first", "second"] {
        let action = Action::SetDraft { draft: Some(draft.into()), updated_at: None, origin: None };
        session.apply(action, Some("m1".into())).unwrap();
    }
    assert_eq!(*notes.story.lock(), ["created", "draft: first"]);
}

#[test]
fn only_messages_that_the_agent_cannot_have_had_go_with_the_next() {
    // How many steers were handed over with the first message, if that was, and what is left.
    for (handed_over, left) in [(None, &["first", "one", "two"][..]), (Some(0), &["one", "two"]), (Some(1), &["two"])] {
        let (mut session, _) = driven(Facts::default());
        for text in ["first", "one", "two"] {
            session.submit(Submission::of(text)).unwrap();
        }
        if let Some(steers) = handed_over {
            session.about_to_send(steers);
            session.sent();
        }
        session.end(RunOutcome::Interrupted);
        assert_eq!(session.facts().undelivered.iter().map(|kept| kept.text()).collect::<Vec<_>>(), left);
    }
}

#[test]
fn a_subagent_that_was_limited_cannot_be_raised_again() {
    let lineage = Lineage { owner: "top".into(), root: "top".into(), ceiling: Mode::FullAccess };
    let (mut session, _) = driven(Facts { lineage: Some(lineage), ..Facts::default() });
    assert!(session.limit_mode(Mode::ReadOnly));
    assert!(session.apply(Action::SetMode(Mode::Auto), None).is_err());
    assert!(!session.limit_mode(Mode::Auto));
}

#[test]
fn nothing_is_stored_after_a_deletion() {
    let (mut session, notes) = driven(Facts::default());
    session.delete();
    session.notice("Late.");
    session.save();
    assert!(matches!(notes.changes.lock().last(), Some(Change::Delete)));
}
