//! The transcripts of every built-in kind. The first byte of an input chooses the format, and the rest is the file.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::Value;

use super::{from_windows, plain, random_for, seeds};
use crate::agents::BuiltIn;
use crate::agents::native::{self, Adapter, Seen};
use crate::domain::spend::ledger::Entry;

#[derive(Clone, Copy)]
enum Format {
    Lines(&'static str),
    /// An older chat of Gemini's, which is one object.
    Object,
    /// opencode's, with a message for each line.
    Database,
}

const FORMATS: [Format; 6] = [
    Format::Lines("claude"),
    Format::Lines("codex"),
    Format::Lines("gemini"),
    Format::Lines("qwen"),
    Format::Object,
    Format::Database,
];
const RECORDINGS: &str = "tests/bundles/fixtures/recordings";

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (number, format) in (0..).zip(FORMATS) {
        seeds.extend(format.seeds().iter().map(|seed| [&[number], seed.as_bytes()].concat()));
    }
    seeds
}

impl Format {
    fn seeds(self) -> Vec<String> {
        match self {
            Self::Lines(kind) => seeds::excerpts(&format!("{RECORDINGS}/usage-{kind}*.jsonl")),
            Self::Object => {
                let chat = |lines: &String| {
                    format!(r#"{{"sessionId":"s","messages":[{}]}}"#, lines.trim_end().replace('\n', ",\n"))
                };
                Self::Lines("gemini").seeds().iter().map(chat).collect()
            }
            Self::Database => {
                let events = seeds::files(&format!("{RECORDINGS}/hooks-opencode.jsonl")).concat();
                let events = events.lines().map(|event| serde_json::from_str::<Value>(event).unwrap());
                let messages = events.map(|mut event| event["args"][0]["event"]["properties"]["info"].take());
                let messages: Vec<_> = messages
                    .filter(|message| message["role"].is_string())
                    .map(|message| format!("{message}\n"))
                    .collect();
                messages.chunks(3).map(<[_]>::concat).collect()
            }
        }
    }
}

pub fn check(input: &[u8]) {
    let Some((choice, content)) = input.split_first() else { return };
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    match FORMATS[usize::from(*choice) % FORMATS.len()] {
        Format::Lines(kind) => {
            let transcript = Transcript::new(kind, folder.join("chat.jsonl"));
            it_reads_the_same_while_it_grows(&transcript, content);
            it_reads_the_same_from_windows(&transcript, &plain(content));
        }
        Format::Object => {
            it_reads_the_same_from_windows(&Transcript::new("gemini", folder.join("chat.json")), &plain(content));
        }
        Format::Database => a_database_reads_the_same_while_it_grows(folder, content),
    }
}

struct Transcript {
    adapter: &'static dyn Adapter,
    path: PathBuf,
}

/// What the readings of a transcript add up to.
#[derive(Debug, Default, PartialEq)]
struct Usage {
    /// The ledger counts an entry once, however often it is read.
    entries: IndexSet<String>,
    problem: Option<String>,
}

impl Transcript {
    fn new(kind: &str, path: PathBuf) -> Self {
        Self { adapter: BuiltIn::named(kind).unwrap().adapter.unwrap(), path }
    }

    /// Returns the next cursor.
    fn read_on(&self, cursor: Value, usage: &mut Usage) -> Value {
        let mut take = |entry: Entry| {
            assert!(!matches!(entry, Entry::Response { id: None, .. }), "a response that is read again counts twice");
            usage.entries.insert(format!("{entry:?}"));
            Ok(())
        };
        let end = self.adapter.read_usage(&self.path, cursor, &mut take).unwrap();
        usage.problem = end.problem;
        end.cursor
    }

    fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        self.read_on(Value::Null, &mut usage);
        usage
    }

    fn state(&self) -> Seen {
        Seen { modified_at: 0, ..native::inspect(self.adapter, &self.path).unwrap() }
    }
}

fn it_reads_the_same_while_it_grows(transcript: &Transcript, content: &[u8]) {
    let mut random = random_for(content);
    let mut cuts = [random.usize(..=content.len()), random.usize(..=content.len()), content.len()];
    cuts.sort_unstable();
    let mut file = File::create(&transcript.path).unwrap();
    let mut written = 0;
    let mut cursor = Value::Null;
    let mut usage = Usage::default();
    for cut in cuts.into_iter().filter(|cut| !turns_into_junk(content, *cut)) {
        file.write_all(&content[written..cut]).unwrap();
        written = cut;
        cursor = transcript.read_on(cursor, &mut usage);
    }
    assert_eq!(usage, transcript.usage());
}

/// Whether a line may be a whole value at the cut, and goes on all the same. No reader can know that in time.
fn turns_into_junk(content: &[u8], cut: usize) -> bool {
    let (before, after) = content.split_at(cut);
    let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_whole = serde_json::from_str::<serde::de::IgnoredAny>(&plain(line)).is_ok();
    is_whole && after.first().is_some_and(|next| *next != b'\n')
}

fn it_reads_the_same_from_windows(transcript: &Transcript, text: &str) {
    let read = |content: &str| {
        fs::write(&transcript.path, content).unwrap();
        (transcript.usage(), transcript.state())
    };
    assert_eq!(read(&from_windows(text)), read(text));
}

/// opencode adds a row before its request, and completes it later.
fn a_database_reads_the_same_while_it_grows(folder: &Path, content: &[u8]) {
    const OPEN: &str = r#"{"role":"assistant","time":{"created":1}}"#;
    let transcript = Transcript::new("opencode", folder.join("opencode.db"));
    let database = rusqlite::Connection::open(&transcript.path).unwrap();
    let schema = "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;
        CREATE TABLE session (id, parent_id, directory);
        CREATE TABLE message (id, session_id, data);
        INSERT INTO session VALUES ('s', 'parent', '/a'), ('parent', NULL, '/b')";
    database.execute_batch(schema).unwrap();
    let mut random = random_for(content);
    let mut cursor = Value::Null;
    let mut usage = Usage::default();
    for (id, message) in (0..8).zip(content.split(|byte| *byte == b'\n')) {
        let id = format!("m{id}");
        database.execute("INSERT INTO message VALUES (?, 's', ?)", [&id, OPEN]).unwrap();
        if random.bool() {
            cursor = transcript.read_on(cursor, &mut usage);
        }
        database.execute("UPDATE message SET data = ? WHERE id = ?", (message, &id)).unwrap();
    }
    transcript.read_on(cursor, &mut usage);
    assert_eq!(usage, transcript.usage());
}
