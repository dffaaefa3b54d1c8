//! The forms in which agents and servers ask: their fields as questions, and the answers as the values of those fields.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::questions::{ALLOW, Answers, Choice, LONGEST_TEXT, Question, has_chosen};
use crate::util::json::Lenient;
use crate::util::text;

const MOST_QUESTIONS: usize = 32;
const MOST_OPTIONS: usize = 128;

/// What a question of a form takes. If the question has options, it takes nothing else.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionField")]
pub struct Field {
    pub r#type: FieldType,
    /// The answers to begin with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub default: Vec<String>,
    /// The least number, the fewest characters of a string, or the fewest answers of an array.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximum: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum FieldType {
    String,
    Number,
    Integer,
    Boolean,
    Array,
}

impl Field {
    fn of(schema: &Value) -> Self {
        let r#type = FieldType::deserialize(&schema["type"]).unwrap_or(FieldType::String);
        let (minimum, maximum) = match r#type {
            FieldType::String => ("minLength", "maxLength"),
            FieldType::Array => ("minItems", "maxItems"),
            FieldType::Number | FieldType::Integer | FieldType::Boolean => ("minimum", "maximum"),
        };
        let defaults = match &schema["default"] {
            Value::Null => &[],
            Value::Array(values) => values.as_slice(),
            value => std::slice::from_ref(value),
        };
        let choices = choices(schema);
        let answer_for = |value: &Value| match choices.iter().find(|(_, own)| own == value) {
            Some((choice, _)) => choice.label.clone(),
            None => text_of(value),
        };
        let default = defaults.iter().take(MOST_OPTIONS).map(answer_for).filter(|answer| answer.len() <= LONGEST_TEXT);
        Self {
            r#type,
            default: default.collect(),
            minimum: schema[minimum].as_f64(),
            maximum: schema[maximum].as_f64(),
        }
    }

    /// Whether any words would do as its answer.
    fn is_plain(&self) -> bool {
        let is_text = matches!(self.r#type, FieldType::String | FieldType::Array);
        is_text && self.default.is_empty() && self.minimum.or(self.maximum).is_none()
    }

    /// What it takes, if that is not this answer.
    pub(super) fn lack(&self, options: &[Choice], answer: &str, answers: usize) -> Option<String> {
        if !options.is_empty() && position_of(options.iter(), answer).is_none() {
            let labels: Vec<_> = options.iter().map(|option| option.label.as_str()).collect();
            return Some(format!("one of {}", text::shorten(&labels.join(", "), 500)));
        }
        let number = answer.trim().parse::<Number>().ok();
        let (amount, unit) = match self.r#type {
            FieldType::Array => (answers as f64, " answers"),
            _ if !options.is_empty() => return None,
            FieldType::String | FieldType::Boolean => (answer.chars().count() as f64, " characters"),
            FieldType::Integer if number.as_ref().is_none_or(Number::is_f64) => {
                return Some("a whole number of up to 64 bits".into());
            }
            FieldType::Number | FieldType::Integer => match number.as_ref().and_then(Number::as_f64) {
                Some(amount) => (amount, ""),
                None => return Some("a number".into()),
            },
        };
        match (self.minimum, self.maximum) {
            (Some(least), _) if amount < least => Some(format!("at least {least}{unit}")),
            (_, Some(most)) if amount > most => Some(format!("at most {most}{unit}")),
            _ => None,
        }
    }
}

/// A form elicitation.
pub struct Form {
    params: Value,
    /// Its answers must fit its fields, and it can be declined.
    is_strict: bool,
}

/// The result of an elicitation.
#[derive(Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum FormResult {
    Accept { content: Map<String, Value> },
    Decline,
    Cancel,
}

impl Form {
    /// An agent puts its plain questions as a form too. A model reads those answers, so they may be any words.
    pub fn of_agent(params: Value) -> Self {
        let mut form = Self { params, is_strict: false };
        let is_strict = form.fields().any(|(_, schema)| !Field::of(schema).is_plain());
        form.is_strict = is_strict;
        form
    }

    /// Its message says whose it is, so that a server cannot pass it off as a review.
    pub fn of_server(server: &str, mut params: Map<String, Value>) -> Self {
        let own = text::shorten(params.get("message").map_or("", Lenient::text), LONGEST_TEXT);
        params.insert("message".into(), text::reveal(&format!("The server {server} asks: {own}")).into());
        Self { params: params.into(), is_strict: true }
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.params["requestedSchema"]["properties"].as_object().into_iter().flatten().take(MOST_QUESTIONS)
    }

    /// One for each field. A form with no fields asks only for consent.
    pub fn questions(&self) -> Vec<Question> {
        let message = self.params["message"].text();
        let required = self.params["requestedSchema"]["required"].items();
        let mut questions = Vec::new();
        for (id, schema) in self.fields() {
            let text = match schema["description"].as_str() {
                Some(about) if about != message => format!("{message}\n{about}"),
                _ => message.to_owned(),
            };
            questions.push(Question {
                multi_select: schema["type"] == "array",
                options: choices(schema).into_iter().map(|(choice, _)| choice).collect(),
                required: required.iter().all(|name| name != id).then_some(false),
                field: self.is_strict.then(|| Field::of(schema)),
                ..Question::free(id, schema["title"].as_str().unwrap_or(id), text.trim())
            });
        }
        if questions.is_empty() { vec![Question::consent(message, "Accept.", "Decline.")] } else { questions }
    }

    /// `None` is a question that was cancelled. A strict form that was declined has no answers, not even blank ones.
    pub fn result(&self, answers: Option<Answers>) -> FormResult {
        let Some(answers) = answers else { return FormResult::Cancel };
        let has_fields = self.fields().next().is_some();
        let is_declined = if has_fields { self.is_strict && answers.is_empty() } else { !has_chosen(&answers, ALLOW) };
        if is_declined {
            return FormResult::Decline;
        }
        let mut content = Map::new();
        for (id, schema) in self.fields() {
            let Some(given) = answers.get(id) else { continue };
            let mut values = given.iter().map(|answer| value_of(schema, answer));
            let value = if schema["type"] == "array" { Some(values.collect()) } else { values.next() };
            if let Some(value) = value {
                content.insert(id.clone(), value);
            }
        }
        FormResult::Accept { content }
    }
}

/// Which option an answer names. Case matters only between two that differ in nothing else.
fn position_of<'a>(mut options: impl Iterator<Item = &'a Choice> + Clone, answer: &str) -> Option<usize> {
    let exact = options.clone().position(|option| option.label == answer);
    exact.or_else(|| options.position(|option| option.label.eq_ignore_ascii_case(answer.trim())))
}

/// What an answer stands for: the value of the option that it names, a number if the field takes one, or itself.
fn value_of(schema: &Value, answer: &str) -> Value {
    let mut choices = choices(schema);
    if let Some(position) = position_of(choices.iter().map(|(choice, _)| choice), answer) {
        return choices.swap_remove(position).1;
    }
    match answer.trim().parse() {
        Ok(number) if matches!(schema["type"].text(), "number" | "integer") => Value::Number(number),
        _ => answer.into(),
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What a field offers, each with the value that it stands for.
fn choices(schema: &Value) -> Vec<(Choice, Value)> {
    let choice = |title: &Value, about: &str, value: &Value| {
        let label = text_of(if title.is_string() { title } else { value });
        (Choice { label: text::shorten(&label, 500), description: text::shorten(about, 2000) }, value.clone())
    };
    if schema["type"] == "boolean" {
        return vec![choice(&"Yes".into(), "", &true.into()), choice(&"No".into(), "", &false.into())];
    }
    let schema = schema.get("items").unwrap_or(schema);
    let listed = schema["enum"].items().iter().enumerate();
    let listed = listed.map(|(index, value)| choice(&schema["enumNames"][index], "", value));
    let titled = schema["oneOf"].items().iter().chain(schema["anyOf"].items());
    let titled =
        titled.filter_map(|option| Some(choice(&option["title"], option["description"].text(), option.get("const")?)));
    listed.chain(titled).take(MOST_OPTIONS).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::sessions::questions::check_answers;

    fn params(field: &Value) -> Value {
        json!({"requestedSchema": {"properties": {"f": field}}})
    }

    #[test]
    fn an_answer_becomes_the_value_that_its_field_takes() {
        for (field, answer, expected) in [
            (json!({"type": "boolean"}), "Yes", json!(true)),
            (json!({"type": "boolean"}), "no", json!(false)),
            (json!({"type": "integer"}), " 7 ", json!(7)),
            (json!({"type": "integer"}), "1234567890123456789", json!(1_234_567_890_123_456_789_u64)),
            (json!({"type": "integer", "enum": [1, 2]}), "2", json!(2)),
            (json!({"type": "string"}), "7", json!("7")),
            (json!({"oneOf": [{"const": "r", "title": "Red"}]}), "Red", json!("r")),
            (json!({"enum": ["r"], "enumNames": ["Red"]}), "Red", json!("r")),
            (json!({"enum": ["a", "A"]}), "A", json!("A")),
            (json!({"type": "array", "items": {"enum": ["a"]}}), "mine", json!("mine")),
        ] {
            assert_eq!(value_of(&field, answer), expected, "{field}");
        }
    }

    #[test]
    fn an_answer_that_its_field_cannot_take_is_refused() {
        for (field, given, lack) in [
            (json!({"type": "boolean"}), &["no"][..], None),
            (json!({"type": "boolean"}), &["perhaps"], Some("one of Yes, No")),
            (json!({"type": "integer"}), &["1.5"], Some("a whole number")),
            (json!({"type": "number"}), &["1.5"], None),
            (json!({"type": "number"}), &["many"], Some("a number")),
            (json!({"type": "integer", "minimum": 1, "maximum": 9}), &["0"], Some("at least 1")),
            (json!({"type": "integer", "minimum": 1, "maximum": 9}), &["10"], Some("at most 9")),
            (json!({"type": "string", "maxLength": 2}), &["éé"], None),
            (json!({"type": "string", "maxLength": 2}), &["abc"], Some("at most 2 characters")),
            (
                json!({"type": "array", "minItems": 2, "items": {"enum": ["a", "b"]}}),
                &["a"],
                Some("at least 2 answers"),
            ),
            (json!({"enum": ["a"], "default": "a"}), &["mine"], Some("one of a")),
            (json!({"enum": ["a"]}), &["mine"], None),
        ] {
            let answers = Answers::from([("f".to_owned(), given.iter().map(ToString::to_string).collect())]);
            match (check_answers(&Form::of_agent(params(&field)).questions(), &answers), lack) {
                (Err(refusal), Some(lack)) => assert!(refusal.to_string().contains(lack), "{refusal}"),
                (checked, _) => assert!(checked.is_ok() && lack.is_none(), "{field} {given:?}"),
            }
        }
    }

    #[test]
    fn a_default_is_given_as_the_answer_that_stands_for_it() {
        for (field, expected) in [
            (json!({"type": "boolean", "default": false}), &["No"][..]),
            (json!({"type": "integer", "default": 3}), &["3"]),
            (
                json!({"type": "array", "items": {"anyOf": [{"const": "r", "title": "Red"}]}, "default": ["r"]}),
                &["Red"],
            ),
        ] {
            assert_eq!(Field::of(&field).default, expected, "{field}");
        }
    }
}
