//! The real database on a disk that can fill, and the check that it takes changes whole, once and in order.
//!
//! A *change* stands for what a session does: two writes that belong together, and an event.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use anyhow::{Result, ensure};

use crate::actors::store::Query;
use crate::store::{Database, Write};

pub struct Disk {
    database: Database,
    state: Arc<State>,
    /// The numbers of the changes that this daemon has made and the database does not have.
    unstored: VecDeque<u32>,
    changes_made: u32,
    rows_stored: u32,
}

/// Shared with the writes.
#[derive(Default)]
struct State {
    is_full: AtomicBool,
    /// It fills between the two writes of the next change.
    is_nearly_full: AtomicBool,
    refusals: AtomicU32,
}

impl Disk {
    pub fn new() -> Result<Self> {
        Ok(Self {
            database: Database::scratch()?,
            state: Arc::default(),
            unstored: VecDeque::new(),
            changes_made: 0,
            rows_stored: 0,
        })
    }

    pub fn is_full(&self) -> bool {
        self.state.is_full.load(Relaxed)
    }

    pub fn fill(&self) -> Result<()> {
        self.state.fill(&self.database)
    }

    pub fn nearly_fill(&self) {
        self.state.is_nearly_full.store(true, Relaxed);
    }

    pub fn free(&self) -> Result<()> {
        self.state.is_full.store(false, Relaxed);
        self.state.is_nearly_full.store(false, Relaxed);
        self.database.refuse_writes(false)
    }

    pub fn held(&self) -> Result<HashSet<String>> {
        self.database.held_children()
    }

    /// The number of a new change, and its writes.
    pub fn change(&mut self) -> (u32, [Write; 2]) {
        self.changes_made += 1;
        let number = self.changes_made;
        self.unstored.push_back(number);
        let write = |is_second: bool| -> Write {
            let state = self.state.clone();
            Box::new(move |database| {
                if is_second && state.is_nearly_full.swap(false, Relaxed) {
                    state.fill(database)?;
                }
                database.append_number(number).inspect_err(|_| _ = state.refusals.fetch_add(1, Relaxed))
            })
        };
        (number, [write(false), write(true)])
    }

    pub fn unstored(&self) -> &VecDeque<u32> {
        &self.unstored
    }

    /// The daemon has died. Gives the changes that went with it.
    pub fn take_unstored(&mut self) -> VecDeque<u32> {
        std::mem::take(&mut self.unstored)
    }

    /// Does one job of the store's thread. Says whether the write of a change was refused in it.
    pub fn run(&mut self, Query(query): Query) -> Result<bool> {
        query(&self.database);
        for rows in self.database.numbers(self.rows_stored)?.chunks(2) {
            let due = self.unstored.pop_front();
            ensure!(
                due.is_some_and(|due| rows == [due, due]),
                "changes are stored whole, once and in order: the rows {rows:?} came when change {due:?} was due"
            );
            self.rows_stored += 2;
        }
        Ok(self.state.refusals.swap(0, Relaxed) > 0)
    }
}

impl State {
    fn fill(&self, database: &Database) -> Result<()> {
        self.is_full.store(true, Relaxed);
        database.refuse_writes(true)
    }
}
