//! Sessions. Each has one row in the table `conversations`, and every list of sessions is a query over those rows.

use std::convert::identity;

use anyhow::Result;
use rusqlite::{OptionalExtension, Params, named_params, params};

use super::formats::Format;
use super::{Damaged, Database, Page, Paged, decode};
use crate::domain::sessions::change::{Change, MUTATIONS_KEPT, State};
use crate::domain::sessions::external::CallStatus;
use crate::domain::sessions::observation::Key;
use crate::domain::sessions::{Observation, Observed, Row, Stored};
use crate::util::time::Millis;

/// What [`Listed::read`] takes.
const LISTED: &str = "SELECT rowid, row, observation FROM conversations";
/// How many sessions a search by id or by launch gives.
const MOST_FOUND: u32 = 16;

/// In one transaction, which holds up other writes.
const EXPIRED_TOGETHER: u32 = 200;

/// Which sessions are meant.
pub enum Among<'a> {
    All,
    Project(&'a str),
    Workspace(&'a str),
    /// A session and all below it.
    Tree(&'a str),
    /// The subagents that a session, a workflow or a connection started.
    Children(&'a str),
}

impl<'a> Among<'a> {
    /// A condition that uses `:key`, and the value for that.
    fn condition(&self) -> (&'static str, &'a str) {
        match *self {
            Self::All => (":key = ''", ""),
            Self::Project(id) => ("project = :key", id),
            Self::Workspace(id) => ("workspace = :key", id),
            Self::Tree(id) => ("(id = :key OR root = :key)", id),
            Self::Children(id) => ("owner = :key", id),
        }
    }
}

/// What lists have of a session.
pub struct Listed {
    pub row: Row,
    pub observation: Option<Observation>,
}

impl Listed {
    fn read(columns: &rusqlite::Row) -> Option<Self> {
        let is_observed = columns.get_ref(2).ok()? != rusqlite::types::ValueRef::Null;
        let observation = if is_observed { Some(decode(columns, 2)?) } else { None };
        Some(Self { row: decode(columns, 1)?, observation })
    }

    pub fn into_observed(self) -> Option<Observed> {
        Some(Observed::of(&self.row, self.observation?))
    }
}

impl Database {
    pub fn change_session(&self, id: &str, change: &Change) -> Result<()> {
        match change {
            Change::State(state) => self.save_state(state),
            Change::Setup(setup) => self.change("REPLACE INTO setups VALUES (?, ?)", [id, &setup.encode()?]),
            Change::Turn { turn, first_event } => self.save_turn(id, turn, first_event),
            Change::RemoveTurns { first_run } => self.remove_turns(id, first_run),
            Change::Entry(entry) => self.save_entry(id, entry),
            Change::Span(span) => self.save_span(id, span),
            Change::ExternalCall(call) => self.save_external_call(call),
            Change::Remember { key, answer } => self.save_mutation(id, key, &answer.encode()?),
            Change::Forget { key } => self.change("DELETE FROM mutations WHERE session = ? AND id = ?", [id, key]),
            Change::Rule(adopted) => self.save_rule(adopted),
            Change::Delete => self.withdraw_rules_of(id).and_then(|()| self.delete_session(id)),
        }
    }

    fn save_state(&self, State { row, facts, observation }: &State) -> Result<()> {
        let lineage = facts.lineage.as_ref();
        let observation = observation.as_ref();
        let launch = observation.and_then(|observation| observation.launch.as_ref());
        // A client may choose the id that an observed session is yet to get. Neither then overwrites the other.
        self.change(
            "INSERT INTO conversations VALUES (
                :id, :project, :workspace, :owner, :root, :is_driven, :is_archived, :is_running, :updated_at, :row, :facts,
                :agent_id, :launch, :is_over, :observed_at, :observation
             ) ON CONFLICT DO UPDATE SET
                project = :project, workspace = :workspace, owner = :owner, root = :root, is_archived = :is_archived,
                is_running = :is_running, updated_at = :updated_at, row = :row, facts = :facts, launch = :launch,
                is_over = :is_over, observed_at = :observed_at, observation = :observation
             WHERE is_driven = :is_driven",
            named_params! {
                ":id": row.id,
                ":project": row.project_id,
                ":workspace": row.workspace_id,
                ":owner": lineage.map(|lineage| &lineage.owner),
                ":root": lineage.map(|lineage| &lineage.root),
                ":is_driven": row.is_driven(),
                ":is_archived": row.archived,
                ":is_running": facts.turn.is_some(),
                ":updated_at": facts.clock.cast_signed(),
                ":row": row.encode()?,
                ":facts": facts.encode()?,
                ":agent_id": row.agent_session_id,
                ":launch": launch.map(|launch| &launch.id),
                ":is_over": observation.map(|observation| observation.ended),
                ":observed_at": observation.map(|observation| observation.updated_at.max(row.created_at).cast_signed()),
                ":observation": observation.map(Format::encode).transpose()?,
            },
        )
    }

    fn save_mutation(&self, session: &str, key: &str, answer: &str) -> Result<()> {
        self.change("INSERT INTO mutations VALUES (?, ?, ?)", [session, key, answer])?;
        self.change(
            "DELETE FROM mutations WHERE session = ?1
             AND rowid <= (SELECT rowid FROM mutations WHERE session = ?1 ORDER BY rowid DESC LIMIT 1 OFFSET ?2)",
            params![session, MUTATIONS_KEPT as u32],
        )
    }

    /// Its spend is in the ledger, and stays.
    fn delete_session(&self, id: &str) -> Result<()> {
        for table in ["setups", "mutations", "turns", "entries", "spans", "external_calls"] {
            self.change(&format!("DELETE FROM {table} WHERE session = ?"), [id])?;
        }
        self.delete_calls_answered_by(id)?;
        self.delete_workflows_of(id)?;
        self.change("DELETE FROM conversations WHERE id = ?", [id])
    }

    /// Deletes some of the observed sessions that ended before this time. Says whether there may be more.
    pub fn expire_observed(&self, ended_before: Millis) -> Result<bool> {
        let query = "SELECT id FROM conversations WHERE is_over = 1 AND observed_at < ? LIMIT ?";
        let expired = self.texts(query, params![ended_before.cast_signed(), EXPIRED_TOGETHER])?;
        let change = self.0.unchecked_transaction()?;
        for id in &expired {
            self.delete_session(id)?;
        }
        change.commit()?;
        Ok(!expired.is_empty())
    }

    pub fn archive_silent_observed(&self, silent_since: Millis) -> Result<()> {
        self.change(
            "UPDATE conversations SET is_archived = 1, row = json_set(row, '$.archived', json('true'))
             WHERE NOT is_driven AND NOT is_archived AND NOT is_running AND updated_at < ? AND project != ''
               AND json_valid(row)",
            [silent_since.cast_signed()],
        )
    }

    /// Fails with [`Damaged`] if it cannot be decoded.
    pub fn session(&self, id: &str) -> Result<Option<Stored>> {
        let read = |columns: &rusqlite::Row| Ok(Listed::read(columns).zip(decode(columns, 3)));
        let mut query =
            self.0.prepare_cached("SELECT rowid, row, observation, facts FROM conversations WHERE id = ?")?;
        let Some(found) = query.query_row([id], read).optional()? else { return Ok(None) };
        let (Listed { row, observation }, facts) = found.ok_or(Damaged)?;
        let mutations = "SELECT id, answer FROM mutations WHERE session = ? ORDER BY rowid";
        Ok(Some(Stored {
            row,
            facts,
            observation,
            setup: self.record("SELECT setup FROM setups WHERE session = ?", [id])?.unwrap_or_default(),
            pending_calls: self.external_calls(Some(id), Some(CallStatus::Pending), u32::MAX)?,
            mutations: self.rows(mutations, [id], |columns| Some((columns.get(0).ok()?, decode(columns, 1)?)))?,
        }))
    }

    pub fn session_row(&self, id: &str) -> Result<Option<Row>> {
        self.record("SELECT row FROM conversations WHERE id = ?", [id])
    }

    /// The id of the session that a client means by this id, or by its agent's own id for it, and whether it is driven.
    pub fn identify_session(&self, id: &str) -> Result<Option<(String, bool)>> {
        let query = "SELECT id, is_driven FROM conversations WHERE (id = ?1 OR agent_id = ?1) AND project != ''
                     ORDER BY id = ?1 DESC LIMIT 2";
        let found: Vec<(String, bool)> = self.rows(query, [id], |columns| columns.try_into().ok())?;
        // Agents of two kinds can use one id, which then names neither.
        let is_clear = found.len() == 1 || found.first().is_some_and(|(first, _)| first == id);
        Ok(found.into_iter().next().filter(|_| is_clear))
    }

    /// Oldest first within a page.
    fn session_page<T>(&self, condition: &str, key: &str, page: Page, view: impl Fn(Listed) -> T) -> Result<Paged<T>> {
        let query = format!("{LISTED} WHERE {condition} AND rowid < :before ORDER BY rowid DESC LIMIT :limit");
        let mut found = self.page(&query, key, page, |columns| Listed::read(columns).map(&view))?;
        found.items.reverse();
        Ok(found)
    }

    pub fn sessions(&self, among: Among, archived_too: bool, page: Page) -> Result<Paged<Listed>> {
        let (condition, key) = among.condition();
        self.session_page(
            &format!("{condition} AND project != '' AND is_archived <= {archived_too}"),
            key,
            page,
            identity,
        )
    }

    /// Archived ones too, in the order of their creation.
    pub fn session_rows(&self, among: Among) -> Result<Vec<Row>> {
        Ok(self.sessions(among, true, Page::WHOLE)?.items.into_iter().map(|listed| listed.row).collect())
    }

    /// The sessions that are nobody's subagents, and with `askers_too` the subagents that wait for the user.
    /// Each goes through `view` as it is read.
    pub fn top_sessions<T>(
        &self,
        archived_too: bool,
        askers_too: bool,
        page: Page,
        view: impl Fn(Listed) -> T,
    ) -> Result<Paged<T>> {
        let condition = format!(
            "project != :key AND is_archived <= {archived_too} AND (owner IS NULL OR {askers_too} AND is_running AND EXISTS (
                SELECT 1 FROM json_each(iif(json_valid(row), row, '{{}}'), '$.inboxItems')
                WHERE type = 'object' AND json_extract(value, '$.status') = 'pending'
            ))"
        );
        self.session_page(&condition, "", page, view)
    }

    /// The ids of the driven sessions that have a run.
    pub fn running_driven_sessions(&self) -> Result<Vec<String>> {
        self.texts("SELECT id FROM conversations WHERE is_driven = 1 AND is_running", [])
    }

    pub fn running_in_tree(&self, root: &str) -> Result<u32> {
        let mut query = self.0.prepare_cached("SELECT count(*) FROM conversations WHERE root = ? AND is_running")?;
        Ok(query.query_row([root], |columns| columns.get(0))?)
    }

    /// Observed sessions that have not ended or did so since `ended_since`, and driven ones that have a run or had an
    /// event since `active_since`. A list that is not paged has only the newest `most_ended` of those that have ended.
    pub fn lively_sessions(
        &self,
        ended_since: Millis,
        active_since: Millis,
        most_ended: u32,
        page: Page,
    ) -> Result<Paged<Listed>> {
        let ended = format!("is_over = 1 AND observed_at >= {ended_since}");
        let driven = format!("is_driven AND (is_running OR updated_at >= {active_since} AND NOT is_archived)");
        if page.limit.is_some() {
            return self.session_page(
                &format!("(is_over = 0 OR {ended} OR {driven}) AND :key = ''"),
                "",
                page,
                identity,
            );
        }
        let mut items = Vec::new();
        for rest in ["is_over = 0".to_owned(), format!("{ended} ORDER BY observed_at DESC LIMIT {most_ended}"), driven]
        {
            items.extend(self.rows(&format!("{LISTED} WHERE {rest}"), [], Listed::read)?);
        }
        Ok(Paged { items, next: None })
    }

    fn observed_where(&self, rest: &str, params: impl Params) -> Result<Vec<Observed>> {
        self.rows(&format!("{LISTED} WHERE {rest}"), params, |columns| Listed::read(columns)?.into_observed())
    }

    /// `None` too if it cannot be decoded, so that the session's next event starts it afresh.
    pub fn observed(&self, key: &Key) -> Result<Option<Observed>> {
        Ok(self.observed_where("id = ?", [key.session_id()])?.pop())
    }

    /// A session that is observed, and then its subagents.
    pub fn observed_tree(&self, id: &str) -> Result<Vec<Observed>> {
        self.observed_where("id = ?1 OR owner = ?1 ORDER BY id = ?1 DESC", [id])
    }

    pub fn observed_running_subagents(&self, id: &str) -> Result<Vec<Observed>> {
        self.observed_where("owner = ? AND +is_running", [id])
    }

    /// The observed sessions that have not ended.
    pub fn observed_unended(&self) -> Result<Vec<Observed>> {
        self.observed_where("is_over = 0", [])
    }

    /// Those that have not ended come first, then the newest.
    pub fn observed_of_launch(&self, launch: &str) -> Result<Vec<Observed>> {
        self.observed_where("launch = ? ORDER BY is_over, observed_at DESC LIMIT ?", params![launch, MOST_FOUND])
    }

    /// The one with this id, and those whose agent's id or launch's begins like it. Exact matches come first.
    pub fn observed_like(&self, prefix: &str) -> Result<Vec<Observed>> {
        self.observed_where(
            "id = ?1 OR agent_id BETWEEN ?1 AND ?1 || char(1114111) OR launch BETWEEN ?1 AND ?1 || char(1114111)
             ORDER BY ?1 IN (id, agent_id) DESC, is_over, observed_at DESC LIMIT ?2",
            params![prefix, MOST_FOUND],
        )
    }

    /// The observed sessions whose runs, questions or project may not fit their observations. Subagents come last.
    pub fn observed_unsettled(&self) -> Result<Vec<Observed>> {
        let mut found = Vec::new();
        for condition in [
            "project = ''",
            "project != '' AND is_over = 0",
            "is_driven = 0 AND is_running AND +is_over = 1 AND project != ''",
        ] {
            found.extend(self.rows(&format!("{LISTED} WHERE {condition}"), [], Listed::read)?);
        }
        found.retain(|Listed { row, observation }| {
            observation.as_ref().is_some_and(|observation| !observation.unborn && !observation.fits(row))
        });
        let mut found: Vec<_> = found.into_iter().filter_map(Listed::into_observed).collect();
        found.sort_by_key(|session| (session.observation.parent.is_some(), session.started_at));
        Ok(found)
    }
}
