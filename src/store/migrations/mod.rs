//! The schema, as the steps that build it. A released step is never edited; add another.

mod one_session;
mod own_ledger;

use super::schema::{Schema, Step};

pub const SCHEMA: Schema = Schema(STEPS);

const STEPS: &[Step] = &[
    Step::Sql("
    CREATE TABLE held_children (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
    CREATE TABLE id_lease (until INTEGER NOT NULL) STRICT;
    INSERT INTO id_lease VALUES (0);
    CREATE TABLE trusted_servers (
        project TEXT NOT NULL,
        name TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        PRIMARY KEY (project, name)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE server_catalogs (key TEXT NOT NULL UNIQUE, catalog TEXT NOT NULL) STRICT;
"),
    Step::Sql("
    CREATE TABLE sessions (
        kind TEXT NOT NULL,
        id TEXT NOT NULL,
        launch TEXT,
        is_over INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (id, kind)
    ) STRICT;
    CREATE INDEX sessions_by_age ON sessions (is_over, updated_at);
    CREATE INDEX sessions_by_launch ON sessions (launch);
    CREATE TABLE spool (segment TEXT PRIMARY KEY, applied INTEGER NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE launches (id TEXT PRIMARY KEY, launch TEXT NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE providers (kind TEXT PRIMARY KEY, state TEXT NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE transcripts (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        path TEXT NOT NULL,
        size INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        cursor TEXT NOT NULL,
        origin TEXT,
        UNIQUE (kind, path)
    ) STRICT;
    CREATE TABLE spend (
        transcript INTEGER NOT NULL REFERENCES transcripts,
        at INTEGER NOT NULL,
        thread TEXT NOT NULL,
        model TEXT,
        input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cost REAL,
        response TEXT,
        series TEXT,
        after TEXT,
        UNIQUE (response, transcript)
    ) STRICT;
    CREATE INDEX spend_by_transcript ON spend (transcript, at);
    CREATE INDEX spend_with_cost ON spend (thread, at) WHERE cost IS NOT NULL;
    CREATE INDEX spend_by_series ON spend (series) WHERE series IS NOT NULL;
"),
    Step::Sql("
    CREATE TABLE documents (shelf TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (shelf, id)) STRICT;
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY,
        project TEXT NOT NULL,
        workspace TEXT,
        owner TEXT,
        root TEXT,
        is_driven INTEGER NOT NULL,
        is_archived INTEGER NOT NULL,
        is_running INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        row TEXT NOT NULL,
        facts TEXT NOT NULL
    ) STRICT;
    CREATE INDEX conversations_by_project ON conversations (project);
    CREATE INDEX conversations_by_workspace ON conversations (workspace) WHERE workspace IS NOT NULL;
    CREATE INDEX conversations_by_owner ON conversations (owner, is_archived);
    CREATE INDEX conversations_by_root ON conversations (root) WHERE root IS NOT NULL;
    CREATE INDEX conversations_running ON conversations (is_driven) WHERE is_running;
    CREATE INDEX conversations_watched ON conversations (updated_at) WHERE NOT is_driven AND NOT is_archived;
    CREATE TABLE setups (session TEXT PRIMARY KEY, setup TEXT NOT NULL) STRICT;
    CREATE TABLE mutations (session TEXT NOT NULL, id TEXT NOT NULL, answer TEXT NOT NULL) STRICT;
    CREATE INDEX mutations_by_session ON mutations (session);
    CREATE TABLE turns (
        session TEXT NOT NULL,
        started_at INTEGER NOT NULL,
        run TEXT NOT NULL,
        first_event TEXT NOT NULL,
        is_removed INTEGER NOT NULL,
        turn TEXT NOT NULL,
        PRIMARY KEY (session, run)
    ) STRICT;
    CREATE INDEX turns_by_time ON turns (session, is_removed, started_at);
    CREATE TABLE entries (
        session TEXT NOT NULL,
        run TEXT NOT NULL,
        sort INTEGER NOT NULL,
        id TEXT NOT NULL,
        at INTEGER NOT NULL,
        event TEXT NOT NULL,
        steered_at INTEGER,
        body TEXT NOT NULL,
        PRIMARY KEY (session, run, sort, id)
    ) STRICT;
    CREATE INDEX notices_by_time ON entries (session, at) WHERE sort = 2;
    CREATE TABLE spans (
        session TEXT NOT NULL,
        started_at INTEGER NOT NULL,
        kind TEXT NOT NULL,
        ended_at INTEGER,
        span TEXT NOT NULL,
        PRIMARY KEY (session, started_at, kind)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE external_calls (id TEXT PRIMARY KEY, session TEXT NOT NULL, status TEXT NOT NULL, call TEXT NOT NULL) STRICT;
    CREATE INDEX external_calls_by_session ON external_calls (session, status);
    CREATE INDEX external_calls_by_status ON external_calls (status);
    CREATE TABLE workflows (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        is_running INTEGER NOT NULL,
        run TEXT NOT NULL,
        result TEXT,
        script TEXT NOT NULL
    ) STRICT;
    CREATE TABLE workflow_calls (workflow TEXT NOT NULL, key TEXT NOT NULL, call TEXT NOT NULL, PRIMARY KEY (workflow, key)) STRICT;
    CREATE TABLE workflow_log (workflow TEXT NOT NULL, line TEXT NOT NULL) STRICT;
    CREATE INDEX workflow_log_by_workflow ON workflow_log (workflow);
"),
    Step::Sql("
    DROP INDEX spend_by_series;
    CREATE INDEX spend_by_series ON spend (series, cost) WHERE series IS NOT NULL;
"),
    Step::Code(one_session::apply),
    Step::Code(own_ledger::apply),
];
