//! Questions for the person, and their answers.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::forms::Field;
use super::proposal::Proposal;
use crate::domain::rules::{self, Rule};
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::text;
use crate::util::time::Millis;

pub(super) const LONGEST_TEXT: usize = 8000;
const PERMISSION: &str = "permission";
pub const ALLOW: &str = "Allow";
pub const DENY: &str = "Deny";

/// Labels or free text, by the id of the question.
pub type Answers = BTreeMap<String, Vec<String>>;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub id: String,
    pub header: String,
    pub question: String,
    pub multi_select: bool,
    pub options: Vec<Choice>,
    /// What an open review of a command or an edit is about, in its parts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Box<Proposal>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
    /// Set in a form whose answers must fit their fields. Such a form can be declined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<Field>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxItem {
    pub request_id: String,
    pub questions: Vec<Question>,
    pub created_at: Millis,
    pub status: ItemStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<Answers>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_at: Option<Millis>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ItemStatus {
    Pending,
    Answered,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum InputOutcome {
    Answered,
    Cancelled,
}

impl InputOutcome {
    pub fn of(answers: Option<&Answers>) -> Self {
        if answers.is_some() { Self::Answered } else { Self::Cancelled }
    }
}

/// A question as the transcript keeps it.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastQuestion {
    pub header: String,
    pub question: String,
    /// Labels or free text. There are none for a question that was skipped or cancelled.
    pub answers: Vec<String>,
}

impl PastQuestion {
    pub fn new(asked: &Question, answers: Option<&Answers>) -> Self {
        Self {
            header: asked.header.clone(),
            question: text::shorten(&asked.question, LONGEST_TEXT),
            answers: answers.and_then(|answers| answers.get(&asked.id)).cloned().unwrap_or_default(),
        }
    }

    pub fn answer(&self) -> String {
        if self.answers.is_empty() { "(no answer)".to_owned() } else { self.answers.join(", ") }
    }
}

impl Question {
    pub fn free(id: &str, header: &str, question: &str) -> Self {
        Self {
            id: id.to_owned(),
            header: text::shorten(header, 200),
            question: text::shorten(question, LONGEST_TEXT),
            multi_select: false,
            options: Vec::new(),
            proposal: None,
            required: None,
            field: None,
        }
    }

    /// A yes or no, with what each does. Its text is never cut, since it is what the person approves.
    pub fn consent(text: &str, if_allowed: &str, if_denied: &str) -> Self {
        let options = [(ALLOW, if_allowed), (DENY, if_denied)];
        let options = options.map(|(label, about)| Choice { label: label.into(), description: about.into() });
        Self { options: options.into(), question: text.to_owned(), ..Self::free(PERMISSION, "Permission", "") }
    }

    /// The rules that it offers come last, so that the first two options keep their numbers.
    pub fn permission(action: &str, proposal: Option<Box<Proposal>>, offer: &[Rule]) -> Self {
        let mut question = Self { proposal, ..Self::consent(action, "Run it once.", "Skip it.") };
        question
            .options
            .extend(offer.iter().map(|rule| Choice { label: rule.label().into(), description: rule.promise() }));
        question
    }

    /// For one that has been answered. It stays in the session's row, which is written with every event.
    pub fn shorten(&mut self) {
        self.question = text::shorten(&self.question, LONGEST_TEXT);
        self.proposal = None;
    }

    /// A field of an agent's own form may have the same id.
    pub fn is_permission(&self) -> bool {
        self.id == PERMISSION && self.options.iter().take(2).map(|option| option.label.as_str()).eq([ALLOW, DENY])
    }
}

pub fn check_answers(questions: &[Question], answers: &Answers) -> Refusable {
    if let Some(id) = answers.keys().find(|id| questions.iter().all(|question| question.id != **id)) {
        return Err(Refusal::Invalid(format!("There is no question {:?} in this request.", text::shorten(id, 200))));
    }
    for Question { id, multi_select, required, options, field, .. } in questions {
        let given = answers.get(id).map_or(&[][..], Vec::as_slice);
        require!(!given.is_empty() || *required == Some(false), Invalid, "The question {id:?} needs an answer.");
        require!(given.len() <= 1 || *multi_select, Invalid, "The question {id:?} takes one answer.");
        let is_fit = |answer: &String| !answer.trim().is_empty() && answer.len() <= LONGEST_TEXT;
        require!(given.iter().all(is_fit), Invalid, "An answer must have 1 to {LONGEST_TEXT} bytes.");
        if let Some(lack) = given.iter().find_map(|answer| field.as_ref()?.lack(options, answer, given.len())) {
            return Err(Refusal::Invalid(format!("The question {id:?} takes {lack}.")));
        }
    }
    Ok(())
}

/// Whether the answer to a [`Question::consent`] is this option.
pub fn has_chosen(answers: &Answers, label: &str) -> bool {
    answers.get(PERMISSION).is_some_and(|given| given.iter().any(|answer| answer.trim().eq_ignore_ascii_case(label)))
}

pub fn would_make_rule(answers: &Answers) -> bool {
    rules::LABELS.into_iter().any(|label| has_chosen(answers, label))
}

pub fn chosen_rule<'a>(answers: &Answers, offer: &'a [Rule]) -> Option<&'a Rule> {
    offer.iter().find(|rule| has_chosen(answers, rule.label()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_must_fit_their_questions() {
        let questions = [Question::free("q", "", "Which?")];
        let check = |id: &str, given: &[&str]| {
            let answers = Answers::from([(id.to_owned(), given.iter().map(ToString::to_string).collect())]);
            check_answers(&questions, &answers).is_ok()
        };
        assert!(check("q", &["This."]));
        assert!(!check("other", &["This."]));
        assert!(!check("q", &[]));
        assert!(!check("q", &[" "]));
        assert!(!check("q", &["This.", "That."]));
    }
}
