//! What opencode's database says was used.
//!
//! A response is a row of `message`, which is added before the request and completed in place. The same counts are
//! also in `part` and summed in `session`, and those are left alone.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::native::usage::{End, Sink};
use crate::domain::spend::ledger::{Entry, Response, Session, Tokens};
use crate::util::time::Millis;

const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// A larger message is a prompt with its diffs.
const MESSAGE_LIMIT: i64 = 16 << 20;
/// A response that opencode was killed in stays open for good.
const MOST_OPEN: usize = 1024;
const DEEPEST_SUBAGENT: usize = 16;

const ROWS: &str = "
    WITH wanted (number) AS (SELECT value FROM json_each(?2) UNION ALL SELECT rowid FROM message WHERE rowid > ?1)
    SELECT number, id, session_id, iif(octet_length(data) <= ?3, data, NULL)
    FROM wanted CROSS JOIN message ON message.rowid = number";
/// opencode is moving to this table, and so far fills it only beside the old one, if at all.
const ONLY_IN_NEWER_TABLE: &str = "
    SELECT 1 FROM session_message AS newer
    WHERE type = 'assistant' AND NOT EXISTS (SELECT 1 FROM message WHERE session_id = newer.session_id)";

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The number and the id of the last row that was read. A number is given out again after a delete.
    last: Option<(i64, String)>,
    /// The numbers of the rows that were not complete then.
    open: Vec<i64>,
    unreadable: u64,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    time: Times,
    #[serde(rename = "modelID")]
    model: Option<String>,
    tokens: Option<Counts>,
    cost: Option<f64>,
}

#[derive(Deserialize)]
struct Times {
    created: Millis,
    completed: Option<Millis>,
}

#[derive(Deserialize)]
struct Counts {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: Cache,
    total: Option<u64>,
}

#[derive(Deserialize)]
struct Cache {
    read: u64,
    write: u64,
}

enum Row {
    Response { id: String, response: Response },
    Open,
    Unreadable,
    Other,
}

impl Row {
    fn of(data: &[u8]) -> Self {
        let Ok(message) = serde_json::from_slice::<Message>(data) else { return Self::Unreadable };
        if message.role != "assistant" {
            return Self::Other;
        }
        let Some(completed) = message.time.completed else { return Self::Open };
        let Some(Counts { input, output, reasoning, cache, total }) = message.tokens else { return Self::Unreadable };
        let tokens = Tokens { input, output, cache_read: cache.read, cache_write: cache.write };
        let response = Response {
            at: message.time.created,
            model: message.model,
            tokens: tokens.with_reasoning(reasoning, total),
            // It writes 0 for a model whose price it does not know.
            cost_usd: message.cost.filter(|usd| *usd > 0.0),
            ..Response::default()
        };
        // A request that was cancelled or refused.
        if response.tokens.total() == 0 {
            return Self::Other;
        }
        // A fork's copy has a new id, and the same times and counts.
        Self::Response { id: format!("{} {completed}", response.made_up_id()), response }
    }
}

pub fn read(file: &Path, cursor: Value, sink: Sink) -> Result<End> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut database = Connection::open_with_flags(file, flags)?;
    database.busy_timeout(LOCK_PATIENCE)?;
    // One snapshot, which in WAL mode holds up no write of opencode's.
    let snapshot = database.transaction()?;
    if !snapshot.table_exists(None, "message")? {
        let is_new = !snapshot.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
        let problem = (!is_new).then(|| "is in a format that Mainstay does not know".to_owned());
        return Ok(End { cursor: Value::Null, problem });
    }
    let mut cursor = Cursor::resumed(cursor, &snapshot)?;
    cursor.advance(&snapshot, sink)?;
    let has_newer =
        snapshot.table_exists(None, "session_message")? && snapshot.prepare(ONLY_IN_NEWER_TABLE)?.exists([])?;
    let problem = match cursor.unreadable {
        0 => has_newer.then(|| "has sessions in a format that Mainstay does not know".to_owned()),
        1 => Some("has a message that cannot be read".to_owned()),
        messages => Some(format!("has {messages} messages that cannot be read")),
    };
    Ok(End { cursor: serde_json::to_value(cursor)?, problem })
}

impl Cursor {
    /// From the start, if its last row is no longer where it was.
    fn resumed(stored: Value, database: &Connection) -> Result<Self> {
        let cursor: Self = serde_json::from_value(stored).unwrap_or_default();
        let Some((number, id)) = &cursor.last else { return Ok(Self::default()) };
        let holds =
            database.prepare("SELECT 1 FROM message WHERE rowid = ? AND id = ?")?.exists(params![number, id])?;
        Ok(if holds { cursor } else { Self::default() })
    }

    /// In the order in which the rows were added, so that a session comes before its forks.
    fn advance(&mut self, database: &Connection, sink: Sink) -> Result<()> {
        let after = self.last.as_ref().map_or(i64::MIN, |(number, _)| *number);
        let open = serde_json::to_string(&std::mem::take(&mut self.open))?;
        let mut sessions = HashMap::new();
        let mut statement = database.prepare(ROWS)?;
        let mut rows = statement.query(params![after, open, MESSAGE_LIMIT])?;
        while let Some(row) = rows.next()? {
            let number = row.get(0)?;
            match row.get_ref(3)?.as_bytes_or_null().map_or(Row::Unreadable, |data| data.map_or(Row::Other, Row::of)) {
                Row::Response { id, mut response } => {
                    let own: String = row.get(2)?;
                    let session = match sessions.get(&own) {
                        Some(session) => Session::clone(session),
                        None => sessions.entry(own.clone()).or_insert(root_of(database, &own)?).clone(),
                    };
                    response.is_aside = session.id != Some(own);
                    sink(Entry::Response { id: Some(id), session, response })?;
                }
                Row::Open => self.open.push(number),
                Row::Unreadable => self.unreadable += 1,
                Row::Other => {}
            }
            if self.last.as_ref().is_none_or(|(last, _)| *last < number) {
                self.last = Some((number, row.get(1)?));
            }
        }
        self.open.drain(..self.open.len().saturating_sub(MOST_OPEN));
        Ok(())
    }
}

/// A subagent has a session of its own, which counts to the one above it.
fn root_of(database: &Connection, id: &str) -> Result<Session> {
    let mut statement = database.prepare_cached("SELECT parent_id, directory FROM session WHERE id = ?")?;
    let mut root = Session { id: Some(id.to_owned()), folder: None };
    for _ in 0..DEEPEST_SUBAGENT {
        let found = statement.query_row([&root.id], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        let Some((parent, folder)): Option<(Option<String>, _)> = found else { break };
        root.folder = folder;
        let Some(parent) = parent else { break };
        root.id = Some(parent);
    }
    Ok(root)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// opencode's database, which stays open as it does while opencode runs.
    struct Opencode {
        folder: tempfile::TempDir,
        database: Connection,
        cursor: Value,
    }

    impl Opencode {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let database = Connection::open(folder.path().join("opencode.db")).unwrap();
            let schema = "PRAGMA journal_mode = WAL;
                CREATE TABLE session (id text PRIMARY KEY, parent_id text, directory text);
                CREATE TABLE message (id text PRIMARY KEY, session_id text, data text);
                INSERT INTO session VALUES ('s', NULL, '/shop')";
            database.execute_batch(schema).unwrap();
            Self { folder, database, cursor: Value::Null }
        }

        fn write(&self, id: &str, data: &Value) {
            let statement = "INSERT INTO message VALUES (?1, 's', ?2) ON CONFLICT DO UPDATE SET data = ?2";
            self.database.execute(statement, [id, &data.to_string()]).unwrap();
        }

        /// What is new since the last reading.
        fn read(&mut self) -> (Vec<Response>, Option<String>) {
            let mut responses = Vec::new();
            let end = read(&self.folder.path().join("opencode.db"), self.cursor.take(), &mut |entry| {
                let Entry::Response { response, .. } = entry else { panic!("{entry:?}") };
                responses.push(response);
                Ok(())
            });
            let End { cursor, problem } = end.unwrap();
            self.cursor = cursor;
            (responses, problem)
        }

        fn read_times(&mut self) -> Vec<Millis> {
            self.read().0.iter().map(|response| response.at).collect()
        }
    }

    fn answer(created: Millis, completed: Option<Millis>) -> Value {
        let tokens = json!({"input": 60, "output": 10, "reasoning": 5, "cache": {"read": 40, "write": 7}});
        json!({"role": "assistant", "time": {"created": created, "completed": completed}, "tokens": tokens, "cost": 0})
    }

    #[test]
    fn a_row_is_read_once_when_it_is_complete_even_behind_later_ones() {
        let mut opencode = Opencode::new();
        opencode.write("slow", &answer(1, None));
        opencode.write("quick", &answer(2, Some(3)));
        assert_eq!(opencode.read_times(), [2]);
        assert!(opencode.read_times().is_empty());
        opencode.write("slow", &answer(1, Some(4)));
        assert_eq!(opencode.read_times(), [1]);
        assert!(opencode.read_times().is_empty());
    }

    #[test]
    fn a_row_that_takes_the_number_of_a_deleted_one_is_read() {
        let mut opencode = Opencode::new();
        opencode.write("undone", &answer(1, Some(2)));
        assert_eq!(opencode.read_times(), [1]);
        opencode.database.execute("DELETE FROM message", []).unwrap();
        opencode.write("again", &answer(3, Some(4)));
        assert_eq!(opencode.read_times(), [3]);
    }

    #[test]
    fn reasoning_is_output_and_a_cost_of_zero_is_no_cost() {
        let mut opencode = Opencode::new();
        let mut priced = answer(3, Some(4));
        priced["cost"] = 0.5.into();
        opencode.write("unpriced", &answer(1, Some(2)));
        opencode.write("priced", &priced);
        let read: Vec<_> = opencode.read().0.iter().map(|response| (response.tokens, response.cost_usd)).collect();
        let tokens = Tokens { input: 60, output: 15, cache_read: 40, cache_write: 7 };
        assert_eq!(read, [(tokens, None), (tokens, Some(0.5))]);
    }

    #[test]
    fn a_write_under_way_holds_up_no_reading() {
        let mut opencode = Opencode::new();
        opencode.write("done", &answer(1, Some(2)));
        opencode.database.execute_batch("BEGIN IMMEDIATE").unwrap();
        opencode.write("uncommitted", &answer(3, Some(4)));
        assert_eq!(opencode.read_times(), [1]);
    }

    #[test]
    fn what_is_not_understood_is_reported() {
        let newer =
            "CREATE TABLE session_message (session_id, type); INSERT INTO session_message VALUES ('t', 'assistant')";
        for (change, problem) in [
            ("INSERT INTO message VALUES ('odd', 's', '[]')", "has a message that cannot be read"),
            (newer, "has sessions in a format that Mainstay does not know"),
            ("DROP TABLE message", "is in a format that Mainstay does not know"),
        ] {
            let mut opencode = Opencode::new();
            opencode.database.execute_batch(change).unwrap();
            for _ in 0..2 {
                assert_eq!(opencode.read().1.as_deref(), Some(problem));
            }
        }
    }
}
