//! What Gemini's chats say was used.
//!
//! A chat has a message a line, and a message is written again whenever it changes. An older chat is one JSON object.
//! A resume or an import copies messages with their ids.

use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::native::read_from_start;
use crate::agents::native::usage::{End, Line, LineReader, Sign, Sink, has, read_lines};
use crate::domain::spend::ledger::{Entry, Response, Session, Tokens};
use crate::util::files;
use crate::util::time::parse_time;

/// The folder of a project's chats. A subagent's are in a folder below it, which is named after its session.
const CHATS: &str = "chats";
/// Beside that folder, with the project's path in it.
const PROJECT_MARK: &str = ".project_root";
const PATH_LIMIT: u64 = 4096;
const OLD_CHAT_LIMIT: u64 = 256 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Reader {
    session: Option<String>,
}

/// A chat's first line, a message, an edit, or the whole of an older chat.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    session_id: Option<String>,
    #[serde(default)]
    messages: Vec<Record>,
    #[serde(rename = "$set")]
    set: Option<Box<Record>>,
    id: Option<String>,
    timestamp: Option<String>,
    model: Option<String>,
    tokens: Option<Counts>,
}

/// Only `input` and `cached` overlap.
#[derive(Deserialize)]
struct Counts {
    input: u64,
    output: u64,
    cached: Option<u64>,
    thoughts: Option<u64>,
    /// What Google's own tools added to the prompt.
    tool: Option<u64>,
}

impl Counts {
    fn tokens(&self) -> Tokens {
        let [cache_read, thoughts, tool] = [self.cached, self.thoughts, self.tool].map(Option::unwrap_or_default);
        Tokens {
            input: self.input.saturating_sub(cache_read).saturating_add(tool),
            output: self.output.saturating_add(thoughts),
            cache_read,
            cache_write: 0,
        }
    }
}

pub fn read(chat: &Path, cursor: Value, sink: Sink) -> Result<End> {
    let above = chat.parent().unwrap_or(chat);
    let parent = above.file_name().filter(|name| *name != CHATS).map(|name| name.to_string_lossy().into_owned());
    let folder = project(chat);
    let mut place = |mut entry: Entry| {
        if let Entry::Response { session, response, .. } = &mut entry {
            *session = Session { id: parent.clone().or(session.id.take()), folder: folder.clone() };
            response.is_aside = parent.is_some();
        }
        sink(entry)
    };
    if chat.extension().is_some_and(|extension| extension == "json") {
        read_old(chat, &mut place)
    } else {
        read_lines::<Reader>(chat, cursor, &mut place)
    }
}

fn project(chat: &Path) -> Option<String> {
    let chats = chat.ancestors().find(|folder| folder.ends_with(CHATS))?;
    let path = files::read_text(&chats.with_file_name(PROJECT_MARK), PATH_LIMIT).ok()?;
    Some(path.trim().to_owned()).filter(|path| Path::new(path).is_absolute())
}

/// It is rewritten whole, so there is no cursor.
fn read_old(chat: &Path, sink: Sink) -> Result<End> {
    let mut entries = Vec::new();
    let understood =
        match serde_json::from_reader::<_, Record>(BufReader::new(read_from_start(chat)?.take(OLD_CHAT_LIMIT))) {
            Ok(record) if record.session_id.is_some() => Reader::default().take(record, &mut entries),
            Err(error) if error.is_io() => return Err(error.into()),
            _ => None,
        };
    entries.into_iter().try_for_each(sink)?;
    let problem = understood.is_none().then(|| "is in a format that Mainstay does not know".to_owned());
    Ok(End { cursor: Value::Null, problem })
}

impl LineReader for Reader {
    fn read(&mut self, line: &[u8], entries: &mut Vec<Entry>) -> Line {
        let may_name_session = self.session.is_none() && has(line, "\"sessionId\"");
        if !may_name_session && !has(line, "\"tokens\"") {
            return Line::Other;
        }
        let before = entries.len();
        match serde_json::from_slice(line).ok().and_then(|record| self.take(record, entries)) {
            None => Line::Unreadable,
            Some(()) if entries.len() > before => Line::Usage,
            Some(()) => Line::Other,
        }
    }

    fn classify(line: &[u8]) -> Sign {
        if has(line, "\"type\":\"gemini\"") {
            Sign::Answer
        } else if has(line, "\"sessionId\"") {
            Sign::Familiar
        } else {
            Sign::Foreign
        }
    }
}

impl Reader {
    /// What a later edit takes out of the conversation was spent all the same.
    fn take(&mut self, record: Record, entries: &mut Vec<Entry>) -> Option<()> {
        self.session = self.session.take().or(record.session_id);
        if let Some(counts) = record.tokens {
            let at = parse_time(&record.timestamp?)?;
            let response = Response { at, model: record.model, tokens: counts.tokens(), ..Response::default() };
            let id = record.id.unwrap_or_else(|| response.made_up_id());
            let session = Session { id: self.session.clone(), folder: None };
            entries.push(Entry::Response { id: Some(id), session, response });
        }
        record.messages.into_iter().chain(record.set.map(|set| *set)).try_for_each(|inner| self.take(inner, entries))
    }
}
