//! A message for a session, as a client sends it and as the agent gets it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Setup;
use super::external::{self, DurableSkill, Tool};
use super::transcript::{Block, Message, Role};
use crate::protocol::acp::messages::ContentBlock;
use crate::util::refusal::{Refusable, require};
use crate::util::time::Millis;
use crate::util::{ids, text};

const LONGEST_PROMPT: usize = 262_144;
const LONGEST_ID: usize = 256;
const MOST_BLOCKS: usize = 128;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[schemars(rename = "ContentBlock")]
pub enum Content {
    Text {
        text: String,
    },
    #[serde(rename_all = "camelCase")]
    Image {
        media_type: String,
        data: String,
    },
}

impl From<Content> for Block {
    fn from(content: Content) -> Self {
        match content {
            Content::Text { text } => Self::Text { text },
            Content::Image { media_type, data } => Self::Image { media_type, data },
        }
    }
}

impl From<Content> for ContentBlock {
    fn from(content: Content) -> Self {
        match content {
            Content::Text { text } => Self::Text { text },
            Content::Image { media_type, data } => Self::Image { mime_type: media_type, data },
        }
    }
}

/// Whether a message began a run, or steered the one that was under way.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Run,
    Steer,
}

/// A message that has not been checked yet, with any changes to the session's setup.
#[derive(Clone, Default)]
pub struct Submission {
    pub text: String,
    pub content: Option<Vec<Content>>,
    pub display_text: Option<String>,
    pub client_submission_id: Option<String>,
    /// `Some(None)` removes the system prompt.
    pub system_prompt: Option<Option<String>>,
    pub external_tools: Option<Vec<Tool>>,
    pub skills: Option<Vec<DurableSkill>>,
    pub max_cost_usd: Option<f64>,
    pub is_unattended: bool,
    pub awaits_background: bool,
}

/// A user's message. This is stored while it waits to be handed over.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Input {
    pub id: String,
    pub blocks: Vec<Content>,
    pub display_text: String,
    /// The time and id of the event that told of it.
    pub at: Millis,
    pub event: String,
}

pub fn check_prompt(field: &str, prompt: Option<&str>) -> Refusable {
    let length = prompt.map_or(0, text::utf16_len);
    require!(length <= LONGEST_PROMPT, Invalid, "{field} may have at most {LONGEST_PROMPT} characters.");
    Ok(())
}

impl Submission {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The message, and the session's setup as the submission leaves it.
    pub fn check(self, setup: &Setup) -> Refusable<(Input, Setup)> {
        let Self { text, content, display_text, client_submission_id, system_prompt, external_tools, skills, .. } =
            self;
        let id = client_submission_id.unwrap_or_else(ids::fresh);
        require!(
            (1..=LONGEST_ID).contains(&id.len()),
            Invalid,
            "clientSubmissionId must have 1 to {LONGEST_ID} bytes."
        );
        let blocks =
            content.filter(|blocks| !blocks.is_empty()).unwrap_or_else(|| vec![Content::Text { text: text.clone() }]);
        require!(blocks.len() <= MOST_BLOCKS, Invalid, "A message may have at most {MOST_BLOCKS} blocks.");
        let is_blank = |block: &Content| matches!(block, Content::Text { text } if text.trim().is_empty());
        require!(!blocks.iter().all(is_blank), Invalid, "The message is empty.");
        for block in &blocks {
            if let Content::Image { media_type, data } = block {
                let is_image = media_type.starts_with("image/") && STANDARD.decode(data).is_ok();
                require!(is_image, Invalid, "An image needs an image/… mediaType and its data in base64.");
            }
        }
        let mut setup = setup.clone();
        setup.system_prompt = system_prompt.unwrap_or(setup.system_prompt);
        setup.external_tools = external_tools.unwrap_or(setup.external_tools);
        setup.skills = skills.unwrap_or(setup.skills);
        check_prompt("systemPrompt", setup.system_prompt.as_deref())?;
        external::check(&setup.external_tools, &setup.skills)?;
        Ok((Input { id, blocks, display_text: display_text.unwrap_or(text), at: 0, event: String::new() }, setup))
    }
}

pub fn text_block(text: impl Into<String>) -> ContentBlock {
    ContentBlock::Text { text: text.into() }
}

impl Input {
    pub fn message(&self) -> Message {
        Message::with_id(self.id.clone(), Role::User, self.blocks.iter().cloned().map(Block::from).collect())
    }

    pub fn text(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| match block {
            Content::Text { text } => Some(text.as_str()),
            Content::Image { .. } => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn size(&self) -> usize {
        self.blocks
            .iter()
            .map(|(Content::Text { text: content } | Content::Image { data: content, .. })| content.len())
            .sum()
    }

    pub fn has_image(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block, Content::Image { .. }))
    }

    /// As ACP content, without the images for an agent that takes none.
    pub fn content(&self, with_images: bool) -> impl Iterator<Item = ContentBlock> {
        self.blocks.iter().map(move |block| match block {
            Content::Image { .. } if !with_images => text_block("[An image that cannot be shown to you.]"),
            block => block.clone().into(),
        })
    }
}
