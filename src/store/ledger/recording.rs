//! Adding entries. One that has an id can be added any number of times, and counts once.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rusqlite::{CachedStatement, params};
use sha2::{Digest, Sha256};

use super::{Ledger, Transcript, signed, tokens, unsigned};
use crate::domain::spend::ledger::{Entry, Response, RunningCost, Session, Tokens};
use crate::util::time::Millis;

const INSERT: &str = "INSERT OR IGNORE INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

/// Records the entries of one transcript. [`Recorder::finish`] must follow.
pub struct Recorder<'a> {
    ledger: &'a Ledger,
    insert: CachedStatement<'a>,
    kind: &'a str,
    /// The transcript that owns the entries, or 0.
    owner: i64,
    /// The name of the session of entries that give none.
    default_session: &'a str,
    sessions: HashMap<String, Known>,
    /// The key and the tokens of the last response, which the next lines often repeat.
    last: Option<(i64, Tokens)>,
    /// For each session that has copies, whose the last of them is and its time.
    forks: HashMap<i64, (i64, Millis)>,
}

#[derive(Clone, Copy)]
struct Known {
    id: i64,
    has_folder: bool,
}

/// The copy of a response that counts.
struct Original {
    session: i64,
    at: Millis,
    tokens: Tokens,
}

impl Ledger {
    /// For entries that have ids, and so belong to no transcript.
    pub fn recorder<'a>(&'a self, kind: &'a str, default_session: &'a str) -> Result<Recorder<'a>> {
        Ok(Recorder {
            ledger: self,
            insert: self.0.prepare_cached(INSERT)?,
            kind,
            owner: 0,
            default_session,
            sessions: HashMap::new(),
            last: None,
            forks: HashMap::new(),
        })
    }
}

impl Recorder<'_> {
    /// For a bundle's entries, which are replaced if their transcript is.
    pub fn owned_by(self, transcript: &Transcript) -> Self {
        Self { owner: transcript.id, ..self }
    }

    pub fn record(&mut self, entry: Entry) -> Result<()> {
        match entry {
            Entry::Response { id, session, response } => {
                let key = id.map_or_else(|| fastrand::i64(..), |id| self.key(&id));
                self.record_response(key, &session, &response)
            }
            Entry::RunningCost { after, cost } => self.record_running_cost(self.key(&after), &cost),
        }
    }

    pub fn finish(self) -> Result<()> {
        for (session, (parent, at)) in self.forks {
            self.ledger.execute(
                "UPDATE sessions SET parent = ?2, forked_at = ?3, is_stale = 1 WHERE id = ?1 AND coalesce(forked_at, 0) < ?3",
                [session, parent, signed(at)],
            )?;
        }
        Ok(())
    }

    /// This is stored. Among a million responses, the chance that two share one is 1 in 30 million.
    fn key(&self, id: &str) -> i64 {
        let digest = Sha256::new().chain_update(self.kind).chain_update("/").chain_update(id).finalize();
        i64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
    }

    fn record_response(&mut self, key: i64, session: &Session, response: &Response) -> Result<()> {
        if self.last.replace((key, response.tokens)) == Some((key, response.tokens)) {
            return Ok(());
        }
        let session = self.session(session)?;
        if self.insert(session, response.at, key, response)? {
            return Ok(());
        }
        let original = self.original(key)?.context("a response is neither new nor known")?;
        // A copy has the time of its original, or a later one.
        let is_copy = original.session != session && original.at <= response.at;
        if is_copy {
            self.forks.insert(session, (original.session, original.at));
        }
        // The lines of one response can each have a larger count than the last.
        let (new, old) = (response.tokens.total(), original.tokens.total());
        if new > old || new == old && !is_copy {
            self.ledger.execute("DELETE FROM responses WHERE key = ?", [key])?;
            self.insert(if is_copy { original.session } else { session }, original.at.min(response.at), key, response)?;
            self.mark_stale(original.session)?;
        }
        Ok(())
    }

    /// Says whether it was new.
    fn insert(&mut self, session: i64, at: Millis, key: i64, response: &Response) -> Result<bool> {
        let tokens = &response.tokens;
        let added = self.insert.execute(params![
            session,
            signed(at),
            key,
            response.model,
            signed(tokens.input),
            signed(tokens.output),
            signed(tokens.cache_read),
            signed(tokens.cache_write),
            signed(response.cache_write_1h),
            signed(response.searches),
            response.speed as u8,
            response.is_regional,
            response.is_aside,
            response.is_several,
            response.cost_usd,
        ])?;
        Ok(added == 1)
    }

    fn original(&self, key: i64) -> Result<Option<Original>> {
        let query = "SELECT session, at, input, output, cache_read, cache_write FROM responses WHERE key = ?";
        let read =
            |row: &rusqlite::Row| Ok(Original { session: row.get(0)?, at: unsigned(row, 1)?, tokens: tokens(row, 2)? });
        Ok(self.ledger.all(query, [key], read)?.pop())
    }

    /// It goes with the response before it, even if that is known from another session's transcript.
    fn record_running_cost(&self, after: i64, cost: &RunningCost) -> Result<()> {
        let Some(Original { session, at, .. }) = self.original(after)? else { return Ok(()) };
        self.ledger.execute(
            "INSERT INTO running_costs VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET tokens = ?4, usd_by_model = ?5 WHERE tokens <= ?4",
            params![
                session,
                signed(at),
                signed(cost.since),
                signed(cost.tokens),
                serde_json::to_string(&cost.usd_by_model)?
            ],
        )?;
        self.mark_stale(session)
    }

    fn mark_stale(&self, session: i64) -> Result<()> {
        self.ledger.execute("UPDATE sessions SET is_stale = 1 WHERE id = ? AND NOT is_stale", [session]).map(drop)
    }

    /// The id of its row, which is made or marked stale when it is first met.
    fn session(&mut self, Session { id, folder }: &Session) -> Result<i64> {
        let name = id.as_deref().unwrap_or(self.default_session);
        if let Some(known) = self.sessions.get(name).filter(|known| known.has_folder || folder.is_none()) {
            return Ok(known.id);
        }
        let statement = "INSERT INTO sessions (kind, name, transcript, folder) VALUES (?1, ?2, ?3, ?4)
                         ON CONFLICT DO UPDATE SET folder = coalesce(folder, ?4), is_stale = 1 RETURNING id";
        let made = self.ledger.all(statement, params![self.kind, name, self.owner, folder], |row| row.get(0));
        let id = made?.pop().context("a session has no row")?;
        self.sessions.insert(name.to_owned(), Known { id, has_folder: folder.is_some() });
        Ok(id)
    }
}
