//! The history of a session: its transcript, its spans and its external calls. A read costs what it
//! returns, however long the session has grown.

use anyhow::Result;
use rusqlite::{OptionalExtension, Params, params};

use super::formats::Format;
use super::{Database, decode};
use crate::domain::sessions::change::{Entry, EntryBody};
use crate::domain::sessions::external::{CallStatus, ExternalCall};
use crate::domain::sessions::timeline::{Span, SpanKind};
use crate::domain::sessions::transcript::{Notice, PastTurn, Transcript, Window};
use crate::util::encoded::Encoded;
use crate::util::time::Millis;

// The values of `entries.sort`.
const MESSAGE: u8 = 0;
const REVIEW: u8 = 1;
const NOTICE: u8 = 2;

impl Database {
    pub(super) fn save_turn(&self, session: &str, turn: &PastTurn, first_event: &str) -> Result<()> {
        self.change(
            "INSERT INTO turns VALUES (?1, ?2, ?3, ?4, 0, ?5) ON CONFLICT DO UPDATE SET turn = ?5",
            params![session, turn.started_at.cast_signed(), turn.run_id, first_event, turn.encode()?],
        )
    }

    /// Removes this turn and all later ones, and leaves their tombstones.
    pub(super) fn remove_turns(&self, session: &str, first_run: &str) -> Result<()> {
        let later = "session = ?1 AND started_at >= (SELECT started_at FROM turns WHERE session = ?1 AND run = ?2)";
        self.change(
            &format!("DELETE FROM entries WHERE session = ?1 AND run IN (SELECT run FROM turns WHERE {later})"),
            [session, first_run],
        )?;
        self.change(&format!("UPDATE turns SET is_removed = 1 WHERE {later}"), [session, first_run])
    }

    pub(super) fn save_entry(&self, session: &str, Entry { run, body, at, event, steered_at }: &Entry) -> Result<()> {
        let (sort, id, body) = match body {
            EntryBody::Message(message) => (MESSAGE, &message.id, message.encode()?),
            EntryBody::Review(review) => (REVIEW, &review.tool_call_id, review.encode()?),
            EntryBody::Notice(message) => (NOTICE, &message.id, message.encode()?),
        };
        self.change(
            "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET body = ?8",
            params![session, run, sort, id, at.cast_signed(), event, steered_at.map(u64::cast_signed), body],
        )
    }

    pub(super) fn time(&self, query: &str, params: impl Params) -> Result<Option<i64>> {
        Ok(self.0.prepare_cached(query)?.query_row(params, |columns| columns.get(0)).optional()?)
    }

    /// `None` if the window names a run that the session does not have.
    pub fn transcript(&self, session: &str, window: &Window) -> Result<Option<Transcript>> {
        const STARTS: &str = "SELECT started_at FROM turns WHERE session = ?1 AND is_removed = 0";
        let back = |until: i64, turns: u32| {
            let query = format!("{STARTS} AND started_at < ?2 ORDER BY started_at DESC LIMIT 1 OFFSET ?3");
            self.time(&query, params![session, until, turns - 1])
        };
        let (from, until) = match window {
            Window::Newest(turns) => (back(i64::MAX, *turns)?, i64::MAX),
            Window::Before(run, turns) => match self.time(&format!("{STARTS} AND run = ?2"), [session, run])? {
                Some(until) => (back(until, *turns)?, until),
                None => return Ok(None),
            },
            Window::Since(event) => {
                let query = format!("{STARTS} AND first_event <= ?2 ORDER BY started_at DESC LIMIT 1");
                (self.time(&query, [session, event])?, i64::MAX)
            }
        };
        let has_older = from.map(|from| back(from, 1)).transpose()?.flatten().is_some();
        let from = from.filter(|_| has_older).unwrap_or(0);
        let is_append = matches!(window, Window::Since(_));
        let mut transcript = Transcript::new(is_append || !has_older);

        let turns = self.rows(
            "SELECT is_removed, turn FROM (
                 SELECT * FROM turns WHERE session = ?1 AND is_removed = 0 AND started_at >= ?2 AND started_at < ?3
                 UNION ALL SELECT * FROM turns WHERE ?4 AND session = ?1 AND is_removed = 1
             ) ORDER BY started_at",
            params![session, from, until, is_append],
            |columns| Some((columns.get::<_, bool>(0).ok()?, decode::<PastTurn>(columns, 1)?)),
        )?;
        for (is_removed, turn) in turns {
            if is_removed {
                transcript.add_tombstone(&turn);
            } else {
                self.read_turn(session, turn, &mut transcript)?;
            }
        }
        transcript.notices = self.rows(
            "SELECT at, event, body FROM entries WHERE session = ? AND sort = 2 AND at >= ? AND at < ? ORDER BY at",
            params![session, from, until],
            |columns| {
                let (at, event_id, body): (i64, String, String) = columns.try_into().ok()?;
                Some(Notice { created_at: at.cast_unsigned(), event_id, message: Encoded::from_text(body)? })
            },
        )?;
        Ok(Some(transcript))
    }

    fn read_turn(&self, session: &str, turn: PastTurn, transcript: &mut Transcript) -> Result<()> {
        let mut query = self.0.prepare_cached(
            "SELECT sort, id, at, event, steered_at, body FROM entries WHERE session = ? AND run = ? ORDER BY +rowid",
        )?;
        let mut entries = query.query([session, &turn.run_id])?;
        transcript.add_turn(turn);
        while let Some(columns) = entries.next()? {
            let (sort, id, at, event, steered_at, body): (u8, String, i64, String, Option<i64>, String) =
                columns.try_into()?;
            if sort == REVIEW {
                transcript.permission_reviews.extend(decode(columns, 5));
                continue;
            }
            let Some(message) = Encoded::from_text(body) else { continue };
            transcript.message_created_at.insert(id.clone(), at.cast_unsigned());
            transcript.message_event_id.insert(id.clone(), event);
            if let Some(at) = steered_at {
                transcript.message_steered_at.insert(id.clone(), at.cast_unsigned());
            }
            transcript.add_message(id, message);
        }
        Ok(())
    }

    pub(super) fn save_span(&self, session: &str, span: &Span) -> Result<()> {
        let kind = match span.kind {
            SpanKind::Waiting => "waiting",
            SpanKind::Working => "working",
            SpanKind::Asking => "asking",
        };
        self.change(
            "REPLACE INTO spans VALUES (?, ?, ?, ?, ?)",
            params![session, span.started_at.cast_signed(), kind, span.ended_at.map(u64::cast_signed), span.encode()?],
        )
    }

    /// Those that had not ended by this time.
    pub fn spans(&self, session: &str, since: Millis) -> Result<Vec<Span>> {
        self.records(
            "SELECT span FROM spans WHERE session = ?1 AND coalesce(ended_at, ?2) >= ?2 ORDER BY started_at",
            params![session, i64::try_from(since).unwrap_or(i64::MAX)],
        )
    }

    pub(super) fn save_external_call(&self, call: &ExternalCall) -> Result<()> {
        self.change(
            "INSERT INTO external_calls VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET status = ?3, call = ?4",
            [&call.id, &call.session_id, &call.status.to_string(), &call.encode()?],
        )
    }

    pub fn external_call(&self, session: &str, id: &str) -> Result<Option<ExternalCall>> {
        Ok(self.records("SELECT call FROM external_calls WHERE id = ? AND session = ?", [id, session])?.pop())
    }

    /// Oldest first.
    pub fn external_calls(
        &self,
        session: Option<&str>,
        status: Option<CallStatus>,
        most: u32,
    ) -> Result<Vec<ExternalCall>> {
        let of_session = if session.is_some() { "session = ?1" } else { "?1 IS NULL" };
        let of_status = if status.is_some() { "status = ?2" } else { "?2 IS NULL" };
        let query =
            format!("SELECT call FROM external_calls WHERE {of_session} AND {of_status} ORDER BY rowid LIMIT ?3");
        self.records(&query, params![session, status.map(|status| status.to_string()), most])
    }
}
