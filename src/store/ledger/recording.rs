//! Adding entries. One that has an id can be added any number of times, and counts once.

use anyhow::{Context, Result};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rusqlite::params;
use sha2::{Digest, Sha256};

use super::batch::Batch;
use super::{Ledger, Transcript, signed};
use crate::domain::spend::ledger::{Entry, Response, RunningCost, Session};
use crate::util::time::Millis;

/// When more batches than this are in memory, all are put away.
const MOST_BATCHES: usize = 32;

/// Records the entries of one transcript. [`Recorder::finish`] must follow.
pub struct Recorder<'a> {
    ledger: &'a Ledger,
    kind: &'a str,
    /// The transcript that owns the entries, or 0.
    owner: i64,
    /// The name of the session of entries that give none.
    default_session: &'a str,
    /// The last session, which the next entry nearly always names too, and the id of its row.
    last_session: Option<(Session, i64)>,
    batches: IndexMap<i64, Batch, RandomState>,
    /// For each session, the batch that takes its new responses.
    open_batches: HashMap<i64, i64>,
    /// For each session that has copies, whose the last of them is and its time.
    forks: HashMap<i64, (i64, Millis)>,
    earliest: Option<Millis>,
}

/// The copy of a response that counts.
struct Original {
    batch: i64,
    session: i64,
    response: Response,
}

impl Ledger {
    /// For entries that have ids, and so belong to no transcript.
    pub fn recorder<'a>(&'a self, kind: &'a str, default_session: &'a str) -> Recorder<'a> {
        Recorder {
            ledger: self,
            kind,
            owner: 0,
            default_session,
            last_session: None,
            batches: IndexMap::default(),
            open_batches: HashMap::default(),
            forks: HashMap::default(),
            earliest: None,
        }
    }
}

impl Recorder<'_> {
    /// For a bundle's entries, which are replaced if their transcript is.
    pub fn owned_by(self, transcript: &Transcript) -> Self {
        Self { owner: transcript.id, ..self }
    }

    pub fn record(&mut self, entry: Entry) -> Result<()> {
        if self.batches.len() > MOST_BATCHES {
            self.save_batches()?;
        }
        match entry {
            Entry::Response { id, session, response } => {
                let session = self.session(session)?;
                self.earliest = Some(self.earliest.unwrap_or(response.at).min(response.at));
                match id {
                    Some(id) => self.record_once(self.key(&id), session, response),
                    None => self.open_batch(session).map(|batch| batch.add(0, &response)),
                }
            }
            Entry::RunningCost { after, cost } => self.record_running_cost(self.key(&after), &cost),
        }
    }

    /// Keeps what has been recorded so far, whatever becomes of the rest of the change.
    pub fn commit(&mut self) -> Result<()> {
        self.save_batches()?;
        self.ledger.commit()
    }

    pub fn finish(mut self) -> Result<()> {
        self.save_batches()?;
        for (session, (parent, at)) in self.forks {
            self.ledger.execute(
                "UPDATE sessions SET parent = ?2, forked_at = ?3, is_stale = 1 WHERE id = ?1 AND coalesce(forked_at, 0) < ?3",
                [session, parent, signed(at)],
            )?;
        }
        let opened = "UPDATE transcripts SET opening = ? WHERE id = ? AND opening IS NULL";
        self.ledger.execute(opened, params![self.earliest.map(signed), self.owner]).map(drop)
    }

    /// This is stored. Among a million responses, the chance that two share one is 1 in 30 million.
    fn key(&self, id: &str) -> u64 {
        let digest = Sha256::new().chain_update(self.kind).chain_update("/").chain_update(id).finalize();
        u64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
    }

    fn record_once(&mut self, key: u64, mut session: i64, mut response: Response) -> Result<()> {
        if let Some(original) = self.original(key)? {
            // A copy has the time of its original, or a later one.
            let is_copy = original.session != session && original.response.at <= response.at;
            if is_copy {
                self.forks.insert(session, (original.session, original.response.at));
                session = original.session;
            }
            response.at = response.at.min(original.response.at);
            // The lines of one response can each have a larger count than the last.
            let (new, old) = (response.tokens.total(), original.response.tokens.total());
            if new < old || new == old && (is_copy || response == original.response) {
                return Ok(());
            }
            self.batch(original.batch)?.remove(key);
        }
        let batch = self.open_batch(session)?;
        batch.add(key, &response);
        let batch = batch.id;
        self.ledger.index.borrow_mut().set(&self.ledger.connection, key, batch)
    }

    fn original(&mut self, key: u64) -> Result<Option<Original>> {
        let known = self.ledger.index.borrow_mut().batch_of(&self.ledger.connection, key)?;
        let Some(batch) = known.map(|id| self.batch(id)).transpose()? else { return Ok(None) };
        Ok(batch.get(key).map(|response| Original { batch: batch.id, session: batch.session, response }))
    }

    /// It goes with the response before it, even if that is known from another session's transcript.
    fn record_running_cost(&mut self, after: u64, cost: &RunningCost) -> Result<()> {
        let Some(Original { session, response, .. }) = self.original(after)? else { return Ok(()) };
        let usd_by_model = serde_json::to_string(&cost.usd_by_model)?;
        let changed = self.ledger.execute(
            "INSERT INTO running_costs VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET tokens = ?4, usd_by_model = ?5 WHERE tokens <= ?4 AND usd_by_model != ?5",
            params![session, signed(response.at), signed(cost.since), signed(cost.tokens), usd_by_model],
        )?;
        if changed > 0 {
            let forks = "UPDATE sessions SET is_stale = 1 WHERE parent = ? AND forked_at >= ?";
            self.ledger.execute(forks, [session, signed(response.at)])?;
            self.ledger.mark_stale(session)?;
        }
        Ok(())
    }

    /// The id of its row, which is made if there is none.
    fn session(&mut self, session: Session) -> Result<i64> {
        if let Some((_, id)) = self.last_session.as_ref().filter(|(last, _)| *last == session) {
            return Ok(*id);
        }
        let name = session.id.as_deref().unwrap_or(self.default_session);
        let statement = "INSERT INTO sessions (kind, name, transcript, folder) VALUES (?1, ?2, ?3, ?4)
                         ON CONFLICT DO UPDATE SET folder = coalesce(folder, ?4) RETURNING id";
        let made = self.ledger.all(statement, params![self.kind, name, self.owner, session.folder], |row| row.get(0));
        let id = made?.pop().context("a session has no row")?;
        self.last_session = Some((session, id));
        Ok(id)
    }

    fn batch(&mut self, id: i64) -> Result<&mut Batch> {
        match self.batches.entry(id) {
            indexmap::map::Entry::Occupied(loaded) => Ok(loaded.into_mut()),
            indexmap::map::Entry::Vacant(place) => Ok(place.insert(self.ledger.batch(id)?)),
        }
    }

    /// The session's newest, or a new one if that is full.
    fn open_batch(&mut self, session: i64) -> Result<&mut Batch> {
        let newest = match self.open_batches.get(&session) {
            Some(id) => Some(*id),
            None => self.ledger.batches_of(session)?.pop(),
        };
        let id = match newest {
            Some(id) if !self.batch(id)?.is_full() => id,
            _ => {
                let batch = self.ledger.new_batch(session)?;
                self.batches.entry(batch.id).or_insert(batch).id
            }
        };
        self.open_batches.insert(session, id);
        self.batch(id)
    }

    fn save_batches(&mut self) -> Result<()> {
        self.batches.drain(..).try_for_each(|(_, batch)| self.ledger.save_batch(&batch))
    }
}
