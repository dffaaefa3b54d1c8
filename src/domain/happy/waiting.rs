//! What waits for the user, as the app's *agent state*, and the app's answers to it.
//!
//! The app takes an entry off the screen only when the state has it as completed. So each state is made from the one
//! that the relay has, which also clears what an earlier daemon left open.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::Tree;
use super::cards::Card;
use crate::domain::sessions::Row;
use crate::domain::sessions::questions::{self, ALLOW, Answers, DENY, InboxItem, ItemStatus, Question};
use crate::protocol::happy::messages::Reply;
use crate::util::ids;
use crate::util::json::merged;
use crate::util::refusal::{Refusable, require};
use crate::util::time::Millis;

/// These keep the state below what the relay takes in a frame. What does not fit waits for its turn.
const LARGEST_ENTRY: usize = 128 << 10;
const OPEN_TOGETHER: usize = 384 << 10;
const LARGEST_COMPLETED: usize = 4 << 10;
const COMPLETED_KEPT: usize = 20;

const TOO_LONG: &str = "This is too long to be shown here. Answer it on the computer.";
pub const IN_TERMINAL: &str = "Answer this in its terminal";

/// The app has two maps for each.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Review,
    Form,
}

impl Kind {
    const ALL: [Self; 2] = [Self::Review, Self::Form];

    fn open_map(self) -> &'static str {
        match self {
            Self::Review => "requests",
            Self::Form => "communications",
        }
    }

    fn completed_map(self) -> &'static str {
        match self {
            Self::Review => "completedRequests",
            Self::Form => "completedCommunications",
        }
    }
}

/// A request of some session of a tree, which is open or has lately been answered.
pub struct Request<'a> {
    pub row: &'a Row,
    pub item: &'a InboxItem,
}

impl Tree {
    fn requests(&self) -> impl Iterator<Item = Request<'_>> {
        self.members().flat_map(|member| member.row.inbox_items.iter().map(|item| Request { row: &member.row, item }))
    }

    /// The open request that the app knows by this id.
    pub fn open_request(&self, id: &str) -> Option<Request<'_>> {
        self.requests().find(|request| request.is_open() && request.id() == id)
    }
}

impl Request<'_> {
    /// An agent may use its own id again, but an answer holds only for what was asked at that time.
    fn id(&self) -> String {
        ids::digest(format!("{} {} {}", self.row.id, self.item.request_id, self.item.created_at))[..24].to_owned()
    }

    fn is_open(&self) -> bool {
        self.item.status == ItemStatus::Pending
    }

    fn review(&self) -> Option<&Question> {
        self.item.questions.first().filter(|first| self.item.questions.len() == 1 && first.is_permission())
    }

    fn kind(&self) -> Kind {
        if self.review().is_some() { Kind::Review } else { Kind::Form }
    }

    fn is_too_long(&self) -> bool {
        let shown = self.review().map_or_else(|| json!(self.item.questions), |review| json!(review.question));
        shown.to_string().len() > LARGEST_ENTRY
    }

    /// `card` is what the phone has been sent of the call that this is about.
    fn entry(&self, card: Option<&Card>, subagent: Option<&str>) -> Value {
        let created_at = self.item.created_at;
        let Some(review) = self.review() else {
            let notice = [Question::free("too-long", "", TOO_LONG)];
            let takes_answer = self.row.is_driven() && !self.is_too_long();
            let asked = if self.is_too_long() { &notice[..] } else { &self.item.questions };
            let questions: Vec<_> = asked.iter().map(|question| form_question(question, takes_answer)).collect();
            let title = match subagent {
                _ if !self.row.is_driven() => IN_TERMINAL.to_owned(),
                Some(label) => format!("The subagent “{label}” asks"),
                None => "The agent asks".to_owned(),
            };
            return json!({"kind": "form", "createdAt": created_at, "title": title, "form": {"questions": questions}});
        };
        // The app puts the buttons on the call's card. If that does not show what is being approved, it gets no call
        // to look for, and makes a card of these arguments.
        match card.filter(|card| card.shows(&review.question) && !self.is_too_long()) {
            Some(Card { name, args, .. }) => {
                json!({"tool": name, "arguments": args, "createdAt": created_at, "toolUseId": self.item.request_id})
            }
            None => {
                let mut arguments = json!({"action": if self.is_too_long() { TOO_LONG } else { &review.question }});
                if let Some(label) = subagent {
                    arguments["subagent"] = label.into();
                }
                json!({"tool": "Review", "arguments": arguments, "createdAt": created_at})
            }
        }
    }

    /// What the phone's yes or no stands for.
    pub fn verdict(&self, is_approved: bool) -> Refusable<Answers> {
        require!(!is_approved || !self.is_too_long(), Impossible, "{TOO_LONG}");
        let review = self.review().map(|review| review.id.clone());
        require!(review.is_some(), Invalid, "That is a question, and no review.");
        let label = if is_approved { ALLOW } else { DENY };
        Ok(review.into_iter().map(|id| (id, vec![label.to_owned()])).collect())
    }

    /// What the user has typed counts as one more option, unless a question takes only one and has it.
    pub fn answers(&self, mut reply: Reply) -> Refusable<Answers> {
        require!(self.review().is_none(), Invalid, "That is a review, and no question.");
        require!(!self.is_too_long(), Impossible, "{TOO_LONG}");
        let mut answers = Answers::new();
        for question in &self.item.questions {
            let Some(chosen) = reply.answers.remove(&question.id) else { continue };
            let given = chosen.options.into_iter().chain(chosen.custom).filter(|answer| !answer.trim().is_empty());
            let given: Vec<_> = given.take(if question.multi_select { usize::MAX } else { 1 }).collect();
            if !given.is_empty() {
                answers.insert(question.id.clone(), given);
            }
        }
        Ok(answers)
    }
}

fn form_question(question: &Question, takes_answer: bool) -> Value {
    json!({
        "id": question.id,
        "header": question.header,
        "question": question.question,
        "options": question.options,
        "multiSelect": question.multi_select,
        "allowCustom": takes_answer && (question.field.is_none() || question.options.is_empty()),
        "required": takes_answer && question.required != Some(false),
    })
}

/// An open entry as it is once it has been answered, wherever that was. With no request, it was called off.
fn completed(kind: Kind, mut entry: Value, request: Option<Request>, now: Millis) -> Value {
    let item = request.map(|request| request.item);
    let answers = item.and_then(|item| item.answers.as_ref());
    let mut outcome = match (kind, answers) {
        // The app spells this word differently in its two maps, and drops a state that has the other spelling.
        (Kind::Review, None) => json!({"status": "canceled"}),
        (Kind::Form, None) => json!({"status": "cancelled"}),
        (Kind::Review, Some(answers)) => {
            let offered = item.iter().flat_map(|item| &item.questions).flat_map(|question| &question.options);
            let mut allowing = offered.filter(|option| option.label != DENY);
            let is_approved = allowing.any(|option| questions::has_chosen(answers, &option.label));
            json!({"status": if is_approved { "approved" } else { "denied" }})
        }
        (Kind::Form, Some(answers)) => {
            let answers: Map<_, _> =
                answers.iter().map(|(id, given)| (id.clone(), json!({"options": given}))).collect();
            json!({"status": "answered", "answers": answers})
        }
    };
    outcome["completedAt"] = item.and_then(|item| item.resolved_at).unwrap_or(now).into();
    entry = merged(entry, outcome);
    if entry.to_string().len() <= LARGEST_COMPLETED {
        return entry;
    }
    merged(
        entry,
        match kind {
            Kind::Review => json!({"arguments": {}}),
            Kind::Form => json!({"form": {"questions": []}, "answers": {}}),
        },
    )
}

/// The state that follows `previous`. `cards` has those that the phone has been sent, by their calls.
pub fn state(previous: &Value, tree: &Tree, cards: &HashMap<String, Card>, now: Millis) -> Value {
    let mut state = Map::new();
    let mut room = OPEN_TOGETHER;
    for kind in Kind::ALL {
        let map = |name| previous[name].as_object().cloned().unwrap_or_default();
        let mut was_open: Map<String, Value> = map(kind.open_map());
        let mut open = Map::new();
        for request in tree.requests().filter(|request| request.is_open() && request.kind() == kind) {
            let id = request.id();
            let known = was_open.shift_remove(&id);
            let subagent =
                (request.row.id != tree.top.row.id).then(|| request.row.title.as_deref().unwrap_or_default());
            let entry = known.unwrap_or_else(|| request.entry(cards.get(&request.item.request_id), subagent));
            let size = entry.to_string().len();
            if size <= room {
                room -= size;
                open.insert(id, entry);
            }
        }
        let mut done = map(kind.completed_map());
        for (id, entry) in was_open {
            let request = tree.requests().find(|request| request.id() == id);
            done.insert(id, completed(kind, entry, request, now));
        }
        let outdated = done.len().saturating_sub(COMPLETED_KEPT);
        if !open.is_empty() || !done.is_empty() {
            state.insert(kind.open_map().into(), open.into());
            state.insert(kind.completed_map().into(), done.into_iter().skip(outdated).collect());
        }
    }
    if state.is_empty() { Value::Null } else { state.into() }
}

/// The kind of the first request that is open in `now` and was not `before`.
pub fn newly_open(before: &Value, now: &Value) -> Option<Kind> {
    Kind::ALL.into_iter().find(|kind| {
        let mut open = now[kind.open_map()].as_object().into_iter().flatten();
        open.any(|(id, _)| before[kind.open_map()].get(id).is_none())
    })
}

#[cfg(test)]
mod tests {
    use super::super::tests::tree;
    use super::*;

    fn asking(actions: &[String]) -> Tree {
        let item = |(number, action): (usize, &String)| InboxItem {
            request_id: format!("call{number}"),
            questions: vec![Question::permission(action, None, &[])],
            created_at: 5,
            status: ItemStatus::Pending,
            answers: None,
            resolved_at: None,
        };
        tree(|top| top.row.inbox_items = actions.iter().enumerate().map(item).collect())
    }

    fn next(previous: &Value, tree: &Tree) -> Value {
        state(previous, tree, &HashMap::new(), 9)
    }

    fn entries<'a>(state: &'a Value, map: &str) -> Vec<&'a Value> {
        state[map].as_object().unwrap().values().collect()
    }

    #[test]
    fn a_review_leaves_the_screen_with_what_became_of_it() {
        let mut tree = asking(&["Run it".into()]);
        let open = next(&Value::Null, &tree);
        assert!(newly_open(&Value::Null, &open) == Some(Kind::Review) && newly_open(&open, &open).is_none());
        assert_eq!(next(&open, &tree), open);
        for (label, status) in [(ALLOW, "approved"), (DENY, "denied"), ("Perhaps", "denied")] {
            let item = &mut tree.top.row.inbox_items[0];
            item.status = ItemStatus::Answered;
            item.answers = Some([("permission".to_owned(), vec![label.to_owned()])].into());
            assert_eq!(entries(&next(&open, &tree), "completedRequests")[0]["status"], status);
        }
        let called_off = next(&open, &asking(&[]));
        assert_eq!(entries(&called_off, "completedRequests")[0]["status"], "canceled");
        assert!(entries(&called_off, "requests").is_empty());
        assert_eq!(next(&Value::Null, &asking(&[])), Value::Null);
    }

    #[test]
    fn what_cannot_be_shown_whole_cannot_be_approved() {
        let tree = asking(&["x".repeat(LARGEST_ENTRY)]);
        let request = tree.requests().next().unwrap();
        assert_eq!(entries(&next(&Value::Null, &tree), "requests")[0]["arguments"]["action"], TOO_LONG);
        assert!(request.verdict(true).is_err() && request.verdict(false).is_ok());
    }

    #[test]
    fn many_long_reviews_take_turns_in_a_state_that_fits_a_frame() {
        let mut tree = asking(&vec!["x".repeat(100_000); 40]);
        let mut shown = Value::Null;
        while !tree.top.row.inbox_items.is_empty() {
            shown = next(&shown, &tree);
            assert_eq!(entries(&shown, "requests").len(), tree.top.row.inbox_items.len().min(3));
            assert!(shown.to_string().len() < 700_000);
            tree.top.row.inbox_items.remove(0);
        }
    }
}
