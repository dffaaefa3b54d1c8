//! `[notifications]` in `mainstay.toml`: what the user is told of, and where.

use std::time::Duration;

use super::reader::{Field, Problem};
use crate::util::text;

/// What a notice can be about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Wait,
    Turn,
    Server,
    Limit,
}

impl Topic {
    const ALL: [Self; 4] = [Self::Wait, Self::Turn, Self::Server, Self::Limit];

    pub fn name(self) -> &'static str {
        match self {
            Self::Wait => "wait",
            Self::Turn => "turn",
            Self::Server => "server",
            Self::Limit => "limit",
        }
    }

    fn list(field: Field) -> Result<Vec<Self>, Problem> {
        let names = Self::ALL.map(|topic| format!("{:?}", topic.name()));
        let unknown = field.problem(&format!("may hold only {}", text::listed(&names, "and")));
        let named = |name: &String| Self::ALL.into_iter().find(|topic| topic.name() == name);
        field.strings()?.iter().map(named).collect::<Option<_>>().ok_or(unknown)
    }
}

#[derive(Clone, PartialEq)]
pub struct NotificationSettings {
    pub desktop: Vec<Topic>,
    /// What `notify_command` runs for. A command that was written for waits would misread any other notice.
    pub command: Vec<Topic>,
    /// Whoever began a shorter turn is probably still looking at it.
    pub long_turn: Duration,
}

impl Default for NotificationSettings {
    fn default() -> Self {
        Self { desktop: Topic::ALL.into(), command: vec![Topic::Wait], long_turn: Duration::from_secs(60) }
    }
}

impl NotificationSettings {
    pub(super) fn of(field: Field) -> Result<Self, Problem> {
        let table = field.table()?;
        table.only(&["desktop", "command", "long_turn_sec"])?;
        let usual = Self::default();
        Ok(Self {
            desktop: table.get("desktop", Topic::list)?.unwrap_or(usual.desktop),
            command: table.get("command", Topic::list)?.unwrap_or(usual.command),
            long_turn: table.get("long_turn_sec", Field::seconds)?.unwrap_or(usual.long_turn),
        })
    }
}
