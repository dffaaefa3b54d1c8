//! Sessions as the Happy app is shown them.
//!
//! A session that is on the phone has a [`Mirror`]. Nothing is queued for it: the mirror has a place in the stored
//! transcript, and all that the phone is sent is a function of what is stored.

pub mod cards;
pub mod metadata;
pub mod pairing;
pub mod reach;
pub mod transcript;
pub mod waiting;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sessions::{Facts, Row};
use crate::util::time::{DAY, Millis};

/// A session that has been quiet for longer is not connected until it changes again.
pub const RECENT: Millis = 7 * DAY;
/// How much of its past a session takes along when it is first mirrored.
pub const TURNS_OF_HISTORY: u32 = 100;

/// What is stored of one session's copy at the relay.
#[derive(Clone, PartialEq)]
pub struct Mirror {
    /// The relay's id for it.
    pub remote: String,
    /// That of the session. A client may give a deleted session's id to a new one.
    pub created_at: Millis,
    pub stage: Stage,
    /// The `seq` of the last message that has been dealt with.
    pub read: u64,
    /// The references of the images that wait for their text.
    pub images: Vec<String>,
    pub sent: Progress,
    /// No envelope has been given a later time. It is stored before they are sent, so times rise across a crash.
    pub time: Millis,
}

impl Mirror {
    /// `since` is the time from which the session is to be sent.
    pub fn new(remote: String, created_at: Millis, since: Millis) -> Self {
        let sent = Progress { since, ..Progress::default() };
        Self { remote, created_at, stage: Stage::Open, read: 0, images: Vec::new(), sent, time: 0 }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "MirrorStage")]
pub enum Stage {
    Open,
    Archived,
    /// The user has deleted it on the phone, and does not get it back.
    Deleted,
}

/// How much of a tree of sessions the relay has.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MirrorProgress")]
pub struct Progress {
    /// Where a session that has no place yet begins.
    pub since: Millis,
    /// By the id of the session.
    pub places: BTreeMap<String, Place>,
    /// The latest turn of the session at the top, in which its subagents are shown.
    pub turn: String,
}

/// How much of one session the relay has.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MirrorPlace")]
pub struct Place {
    /// All that happened until this time, by the session's own clock.
    pub at: Millis,
    /// The run whose start has been sent, and whose end has not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The same for calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
}

impl Progress {
    pub fn reached(&self, session: &str) -> Millis {
        self.places.get(session).map_or(self.since, |place| place.at)
    }
}

/// One session of a tree.
pub struct Member {
    pub row: Row,
    pub facts: Facts,
}

impl Member {
    pub fn is_running(&self) -> bool {
        self.facts.turn.is_some()
    }

    fn is_working(&self) -> bool {
        self.is_running() && self.row.open_requests().next().is_none()
    }
}

/// A session with all that works for it, at one moment.
pub struct Tree {
    pub top: Member,
    /// The agent of a session in a terminal has gone.
    pub has_exited: bool,
    /// Those that have a run, or something that has not been sent.
    pub subagents: Vec<Member>,
    pub all_subagents: usize,
}

impl Tree {
    pub fn members(&self) -> impl Iterator<Item = &Member> + Clone {
        std::iter::once(&self.top).chain(&self.subagents)
    }

    pub fn is_running(&self) -> bool {
        self.members().any(Member::is_running)
    }

    /// Whether it gets on without the user.
    pub fn is_working(&self) -> bool {
        self.members().any(Member::is_working)
    }

    pub fn changed_at(&self) -> Millis {
        self.members().map(|member| member.facts.clock).max().unwrap_or_default()
    }

    pub fn is_ahead_of(&self, sent: &Progress) -> bool {
        self.members().any(|member| member.facts.clock > sent.reached(&member.row.id))
    }
}

/// What has to be done about a session's copy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Duty {
    Nothing,
    /// Keep it current, and take what the phone sends.
    Follow,
    /// Send the rest, and mark it as archived.
    Archive,
    /// Take it off the relay.
    Withdraw,
}

/// `tree` is `None` for a session that is deleted, or in a project that is left out.
pub fn duty(tree: Option<&Tree>, mirror: Option<&Mirror>, now: Millis) -> Duty {
    let Some(tree) = tree.filter(|tree| mirror.is_none_or(|mirror| mirror.created_at == tree.top.row.created_at))
    else {
        return if mirror.is_some() { Duty::Withdraw } else { Duty::Nothing };
    };
    let row = &tree.top.row;
    // A workflow or an outside agent may start hundreds of sessions. Each is shown only if it needs the user.
    let is_strangers = row.depth > 0;
    let is_over = row.archived || tree.has_exited || is_strangers && !tree.is_running();
    let is_recent = tree.is_running() || tree.changed_at() + RECENT > now;
    match mirror.map(|mirror| (mirror.stage, &mirror.sent)) {
        Some((Stage::Deleted, _)) => Duty::Nothing,
        Some((Stage::Open, _)) if is_over => Duty::Archive,
        Some((Stage::Open, sent)) if is_recent || tree.is_ahead_of(sent) => Duty::Follow,
        // It has been taken up and put away again while the relay was out of reach.
        Some((Stage::Archived, sent)) if is_over && row.last_message_at > Some(sent.reached(&row.id)) => Duty::Archive,
        _ if is_over || !is_recent || is_strangers && row.open_requests().next().is_none() => Duty::Nothing,
        _ => Duty::Follow,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::sessions::Turn;

    const NOW: Millis = 100 * DAY;

    pub fn tree(change: impl FnOnce(&mut Member)) -> Tree {
        let row = Row { id: "top".into(), ..Row::default() };
        let mut top = Member { row, facts: Facts { clock: NOW, ..Facts::default() } };
        change(&mut top);
        Tree { top, has_exited: false, subagents: Vec::new(), all_subagents: 0 }
    }

    fn mirror(stage: Stage, since: Millis) -> Option<Mirror> {
        Some(Mirror { stage, ..Mirror::new("r".into(), 0, since) })
    }

    #[test]
    fn a_copy_follows_its_session_until_that_is_over_quiet_or_gone() {
        let fresh = || Some(tree(|_| {}));
        let old = || Some(tree(|top| top.facts.clock = DAY));
        let archived = || Some(tree(|top| top.row.archived = true));
        let resumed = tree(|top| {
            top.row.archived = true;
            top.row.last_message_at = Some(NOW);
        });
        let strangers = tree(|top| {
            top.row.depth = 1;
            top.facts.turn = Some(Turn::default());
        });
        let cases = [
            (fresh(), None, Duty::Follow),
            (old(), None, Duty::Nothing),
            (old(), mirror(Stage::Open, 0), Duty::Follow),
            (old(), mirror(Stage::Open, DAY), Duty::Nothing),
            (archived(), None, Duty::Nothing),
            (archived(), mirror(Stage::Open, NOW), Duty::Archive),
            (archived(), mirror(Stage::Archived, 0), Duty::Nothing),
            (Some(resumed), mirror(Stage::Archived, 0), Duty::Archive),
            (fresh(), mirror(Stage::Archived, NOW), Duty::Follow),
            (fresh(), mirror(Stage::Deleted, 0), Duty::Nothing),
            (Some(strangers), None, Duty::Nothing),
            (Some(tree(|top| top.row.created_at = 1)), mirror(Stage::Open, 0), Duty::Withdraw),
            (None, mirror(Stage::Archived, 0), Duty::Withdraw),
            (None, None, Duty::Nothing),
        ];
        for (number, (tree, mirror, expected)) in cases.into_iter().enumerate() {
            assert_eq!(duty(tree.as_ref(), mirror.as_ref(), NOW), expected, "case {number}");
        }
    }
}
