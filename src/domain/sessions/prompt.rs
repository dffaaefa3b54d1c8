//! What goes to an agent besides the user's message: instructions, and the conversation so far.

use serde_json::Value;

use super::questions::PastQuestion;
use super::transcript::{Block, Message, Role};
use super::{Goal, GoalStatus, Setup};
use crate::domain::skills::{Skill, index};
use crate::util::text;

/// For plugins' static prompts together.
const PLUGINS_ROOM: usize = 256 << 10;
const SKILLS_ROOM: usize = 16_000;
/// About 25,000 tokens, which every model has room for.
const RECAP_ROOM: usize = 100_000;
/// The most turns that are read to fill that room.
pub const RECAP_TURNS: u32 = 200;

pub fn instructions<'a>(
    skills: &[Skill],
    plugins: impl Iterator<Item = &'a str>,
    configured: Vec<String>,
    setup: &'a Setup,
    goal: Option<&Goal>,
) -> String {
    let mut parts = Vec::new();
    if !skills.is_empty() {
        parts.push(format!(
            "When the user names a skill, or a task matches one, read it first with the tool read_skill of the MCP \
             server mainstay. Skills:{}",
            index::within(skills, SKILLS_ROOM)
        ));
    }
    let mut room = PLUGINS_ROOM;
    for prompt in plugins {
        if prompt.len() <= room {
            room -= prompt.len();
            parts.push(prompt.to_owned());
        }
    }
    parts.extend(configured);
    parts.extend([&setup.system_prompt, &setup.append_system_prompt].into_iter().flatten().cloned());
    if let Some(goal) = goal.filter(|goal| goal.status == GoalStatus::Active) {
        parts.push(format!("The user has set a goal for this session. Work towards it: {}", goal.objective));
    }
    parts.retain(|part| !part.trim().is_empty());
    parts.join("\n\n")
}

/// Instructions for an agent that takes none as a system prompt, or that has had others.
pub fn ahead(instructions: &str, is_replacement: bool) -> String {
    let note = if is_replacement { "These replace the instructions that Mainstay gave you earlier.\n\n" } else { "" };
    format!("<instructions>\n{note}{instructions}\n</instructions>")
}

pub fn undelivered(messages: &[String]) -> String {
    format!(
        "<undelivered>\nThis was meant for you in a run that ended before you saw it. It is context, and the message \
         that follows decides what to do.\n\n{}\n</undelivered>",
        messages.join("\n\n")
    )
}

/// The newest of a transcript's messages that fit, with tools' input and output cut short.
#[derive(Default)]
pub struct Recap {
    /// Newest first.
    lines: Vec<String>,
    characters: usize,
}

impl Recap {
    /// Takes the messages that come before all that it has. Says whether there is room for still older ones.
    pub fn add_older(&mut self, messages: &[Message]) -> bool {
        let lines = messages
            .iter()
            .flat_map(|message| message.blocks.iter().filter_map(|block| recap_line(&message.role, block)));
        for line in lines.rev().map(|line| text::shorten(&line, RECAP_ROOM / 4)) {
            self.characters += line.chars().count();
            if self.characters > RECAP_ROOM {
                return false;
            }
            self.lines.push(line);
        }
        true
    }

    pub fn text(mut self) -> Option<String> {
        self.lines.reverse();
        (!self.lines.is_empty()).then(|| {
            format!(
                "<earlier-conversation>\nThis is a record of the conversation so far, which may lack its beginning. All \
                 in it has happened already: do none of it again.\n\n{}\n</earlier-conversation>",
                self.lines.join("\n\n")
            )
        })
    }
}

fn recap_line(role: &Role, block: &Block) -> Option<String> {
    match (role, block) {
        (Role::User, Block::Text { text }) => Some(format!("User: {text}")),
        (Role::Agent, Block::Text { text }) => Some(format!("You: {text}")),
        (_, Block::ToolCall { name, arguments, .. }) => {
            Some(format!("You called {name} with {}", text::shorten(&arguments.to_string(), 500)))
        }
        (_, Block::ToolResult { display, .. }) => Some(format!("Its result: {}", text::shorten(display, 500))),
        (_, Block::Question { questions, .. }) => {
            let line =
                |past: &PastQuestion| format!("The user was asked: {}\nAnswer: {}", past.question, past.answer());
            Some(questions.iter().map(line).collect::<Vec<_>>().join("\n"))
        }
        _ => None,
    }
}

/// The JSON that an answer consists of, or that stands in its last code fence.
pub fn json_in(answer: &str) -> Option<Value> {
    let fenced = answer.rsplit("```").nth(1).filter(|_| answer.matches("```").count() >= 2);
    let fenced = fenced.map(|fenced| fenced.trim_start_matches("json"));
    [answer].into_iter().chain(fenced).find_map(|text| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recap_keeps_the_newest_messages_in_their_order() {
        let said = |text: String| Message::new(Role::User, vec![Block::Text { text }]);
        let messages: Vec<_> = (0..30).map(|number| said(format!("<{number}> {}", "x".repeat(9000)))).collect();
        let mut recap = Recap::default();
        assert!(recap.add_older(&messages[25..]) && !recap.add_older(&messages[..25]));
        let recap = recap.text().unwrap();
        assert!(!recap.contains("<18>"));
        assert!(recap.find("<19>").unwrap() < recap.find("<29>").unwrap());
        assert_eq!(Recap::default().text(), None);
    }

    #[test]
    fn json_is_found_alone_or_in_the_last_fence() {
        for (answer, expected) in [("1", Some(1)), ("```json\n1\n``` or ```\n2\n```", Some(2)), ("It is 1.", None)] {
            assert_eq!(json_in(answer), expected.map(Value::from), "{answer}");
        }
    }
}
