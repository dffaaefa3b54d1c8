//! Questions for the person, their answers, and the forms in which agents ask them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::rules::{self, Rule};
use crate::util::json::Lenient;
use crate::util::refusal::{Refusable, Refusal, require};
use crate::util::text;
use crate::util::time::Millis;

const MOST_QUESTIONS: usize = 32;
const MOST_OPTIONS: usize = 128;
const LONGEST_TEXT: usize = 8000;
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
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
            required: None,
        }
    }

    /// A yes or no, with what each does. Its text is never cut, since it is what the person approves.
    pub fn consent(text: &str, if_allowed: &str, if_denied: &str) -> Self {
        let options = [(ALLOW, if_allowed), (DENY, if_denied)];
        let options = options.map(|(label, about)| Choice { label: label.into(), description: about.into() });
        Self { options: options.into(), question: text.to_owned(), ..Self::free(PERMISSION, "Permission", "") }
    }

    /// The rules that it offers come last, so that the first two options keep their numbers.
    pub fn permission(action: &str, offer: &[Rule]) -> Self {
        let mut question = Self::consent(action, "Run it once.", "Skip it.");
        question
            .options
            .extend(offer.iter().map(|rule| Choice { label: rule.label().into(), description: rule.promise() }));
        question
    }

    /// For one that has been answered. It stays in the session's row, which is written with every event.
    pub fn shorten(&mut self) {
        self.question = text::shorten(&self.question, LONGEST_TEXT);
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
    for Question { id, multi_select, required, .. } in questions {
        let given = answers.get(id).map_or(&[][..], Vec::as_slice);
        require!(!given.is_empty() || *required == Some(false), Invalid, "The question {id:?} needs an answer.");
        require!(given.len() <= 1 || *multi_select, Invalid, "The question {id:?} takes one answer.");
        let is_fit = |answer: &String| !answer.trim().is_empty() && answer.len() <= LONGEST_TEXT;
        require!(given.iter().all(is_fit), Invalid, "An answer must have 1 to {LONGEST_TEXT} bytes.");
    }
    Ok(())
}

/// The params of a form elicitation.
pub struct Form(pub Value);

impl Form {
    /// Its message says whose it is, so that a server cannot pass it off as a review.
    pub fn of_server(server: &str, mut params: Map<String, Value>) -> Self {
        let own = text::shorten(params.get("message").map_or("", Lenient::text), LONGEST_TEXT);
        params.insert("message".into(), text::reveal(&format!("The server {server} asks: {own}")).into());
        Self(params.into())
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0["requestedSchema"]["properties"].as_object().into_iter().flatten().take(MOST_QUESTIONS)
    }

    /// One for each field. A form with no fields asks only for consent.
    pub fn questions(&self) -> Vec<Question> {
        let message = self.0["message"].text();
        let required = self.0["requestedSchema"]["required"].items();
        let mut questions = Vec::new();
        for (id, field) in self.fields() {
            let text = match field["description"].as_str() {
                Some(about) if about != message => format!("{message}\n{about}"),
                _ => message.to_owned(),
            };
            questions.push(Question {
                multi_select: field["type"] == "array",
                options: choices(field).into_iter().map(|(choice, _)| choice).collect(),
                required: required.iter().all(|name| name != id).then_some(false),
                ..Question::free(id, field["title"].as_str().unwrap_or(id), text.trim())
            });
        }
        if questions.is_empty() { vec![Question::consent(message, "Accept.", "Decline.")] } else { questions }
    }

    /// `None` is a question that was cancelled.
    pub fn result(&self, answers: Option<Answers>) -> FormResult {
        let Some(answers) = answers else { return FormResult::Cancel };
        if self.fields().next().is_none() && !has_chosen(&answers, ALLOW) {
            return FormResult::Decline;
        }
        let mut content = Map::new();
        for (id, field) in self.fields() {
            let Some(given) = answers.get(id) else { continue };
            let mut values = given.iter().map(|answer| value_of(field, answer));
            let value = if field["type"] == "array" { Some(values.collect()) } else { values.next() };
            if let Some(value) = value {
                content.insert(id.clone(), value);
            }
        }
        FormResult::Accept { content }
    }
}

/// The result of an elicitation.
#[derive(Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum FormResult {
    Accept { content: Map<String, Value> },
    Decline,
    Cancel,
}

/// What an answer stands for: the value of the option that it names, a number if the field takes one, or itself.
fn value_of(field: &Value, answer: &str) -> Value {
    if let Some((_, value)) = choices(field).into_iter().find(|(choice, _)| choice.label == answer) {
        return value;
    }
    match answer.trim().parse() {
        Ok(number) if matches!(field["type"].text(), "number" | "integer") => Value::Number(number),
        _ => answer.into(),
    }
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

/// What a field offers, each with the value that it stands for.
fn choices(field: &Value) -> Vec<(Choice, Value)> {
    let choice = |label: &str, about: &str, value: &Value| {
        (Choice { label: text::shorten(label, 500), description: text::shorten(about, 2000) }, value.clone())
    };
    if field["type"] == "boolean" {
        return vec![choice("Yes", "", &true.into()), choice("No", "", &false.into())];
    }
    let field = field.get("items").unwrap_or(field);
    let titled = field["oneOf"].items().iter().chain(field["anyOf"].items());
    let titled = titled.map(|option| {
        let value = &option["const"];
        choice(option["title"].as_str().unwrap_or(value.text()), option["description"].text(), value)
    });
    field["enum"].items().iter().map(|value| choice(value.text(), "", value)).chain(titled).take(MOST_OPTIONS).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_becomes_the_value_that_its_field_takes() {
        for (field, answer, expected) in [
            (json!({"type": "boolean"}), "Yes", json!(true)),
            (json!({"type": "integer"}), " 7 ", json!(7)),
            (json!({"type": "string"}), "7", json!("7")),
            (json!({"oneOf": [{"const": "r", "title": "Red"}]}), "Red", json!("r")),
            (json!({"type": "array", "items": {"enum": ["a"]}}), "mine", json!("mine")),
        ] {
            assert_eq!(value_of(&field, answer), expected, "{field}");
        }
    }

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
