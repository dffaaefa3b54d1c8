//! A tool call as the app shows it. The app chooses a card by the tool's name.

use serde_json::{Map, Value};

use crate::domain::sessions::transcript::{Exploration, Presentation};
use crate::protocol::happy::messages::Event;
use crate::util::text;

const LARGEST_ARGUMENTS: usize = 64 << 10;
/// Of each argument, once they are too large together.
const LONGEST_SHORTENED: usize = 4000;
const MOST_SHORTENED: usize = 16;
const LONGEST_DESCRIPTION: usize = 200;
/// The app has a form of its own for a tool of this name, which would answer nobody.
const QUESTION_TOOL: &str = "AskUserQuestion";

#[derive(Clone)]
pub struct Card {
    pub name: String,
    pub args: Map<String, Value>,
    /// What the card shows, as a review would quote it. `None` if that is nothing, or has been cut.
    quotation: Option<String>,
}

impl Card {
    pub fn of_call(name: &str, arguments: &Value, presentation: Option<&Presentation>) -> Self {
        let mut args = match arguments {
            Value::Object(members) => members.clone(),
            Value::Null => Map::new(),
            other => Map::from_iter([("input".to_owned(), other.clone())]),
        };
        let mut quotation = (!args.is_empty()).then(|| arguments.to_string());
        let name = match presentation {
            Some(Presentation::ExecCommand { command, .. }) => {
                let command = Value::from(command.as_str());
                quotation = Some(command.to_string());
                args.insert("command".into(), command);
                "Bash"
            }
            Some(Presentation::Exploration { operations }) if let [Exploration::Read { name }] = &operations[..] => {
                args.entry("file_path").or_insert_with(|| name.as_str().into());
                "Read"
            }
            _ if name == QUESTION_TOOL => "Question",
            _ => name,
        };
        if crate::protocol::mcp::jsonrpc::raw(&args).get().len() > LARGEST_ARGUMENTS {
            args = args.into_iter().take(MOST_SHORTENED).map(shortened).collect();
            quotation = None;
        }
        Self { name: name.to_owned(), args, quotation }
    }

    /// The card in which the envelopes of one run of a subagent are nested.
    pub fn of_subagent(run: &str, label: &str, prompt: &str) -> Self {
        let args = [("description", label), ("prompt", prompt), ("sessionSubagent", run)];
        let args = args.into_iter().map(|(key, value)| shortened((key.to_owned(), value.into()))).collect();
        Self { name: "Task".into(), args, quotation: None }
    }

    /// Whether a person who reads this card has read what a review asks them to approve.
    pub fn shows(&self, review: &str) -> bool {
        self.quotation.as_ref().is_some_and(|quotation| review.contains(quotation))
    }

    pub fn start(&self, call: &str) -> Event {
        let description = self.args.get("description").and_then(Value::as_str).unwrap_or(&self.name);
        Event::ToolCallStart {
            call: call.to_owned(),
            name: self.name.clone(),
            title: self.name.clone(),
            description: text::shorten(description, LONGEST_DESCRIPTION),
            args: self.args.clone(),
        }
    }
}

fn shortened((key, value): (String, Value)) -> (String, Value) {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let value = if text.len() > LONGEST_SHORTENED { text::shorten(&text, LONGEST_SHORTENED).into() } else { value };
    (text::shorten(&key, LONGEST_DESCRIPTION), value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_card_stands_for_a_review_only_if_it_shows_the_same_whole() {
        let shell = |command: &str| {
            let presentation = Presentation::ExecCommand { command: command.into(), output: None };
            Card::of_call("execute", &json!({"cmd": ["sh"]}), Some(&presentation))
        };
        let long = "x".repeat(LARGEST_ARGUMENTS);
        assert_eq!(shell("make").name, "Bash");
        assert!(shell("make").shows(r#"Run "make""#));
        assert!(!shell("make").shows(r#"Run "make; rm x""#));
        assert!(!shell(&long).shows(&format!(r#"Run "{long}""#)));
        assert!(!Card::of_call("Edit", &json!({}), None).shows(r#"Edit with {"files":{}}"#));
        assert!(!Card::of_call("Write", &json!({"a": 1}), None).shows(r#"Write with {"a":1,"b":2}"#));
    }
}
