//! The JSON that the database holds.
//!
//! Each record has a type of the store's own, which gives its names on disk. They are serde's *remote* definitions, so
//! they read and write the live types directly, and the compiler refuses one that no longer matches. Renaming a field of
//! a live type thus changes nothing on disk. The small values within records, and what was stored as clients were sent
//! it, keep their own definitions. `schema.json` freezes the shapes of both, and a test fails when any of them changes.

mod columns;
mod others;
mod sessions;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::browsers::Browser;
use crate::domain::happy::Mirror;
use crate::domain::projects::{Project, Workspace};
use crate::domain::rules::Adopted;
use crate::domain::sessions::external::ExternalCall;
use crate::domain::sessions::launch::Plan;
use crate::domain::sessions::timeline::Span;
use crate::domain::sessions::transcript::{Message, PastTurn, Review};
use crate::domain::sessions::{Facts, Observation, Row, Setup};
use crate::domain::spend::provider::Provider;
use crate::domain::workflows::{Call, LogLine, Script, Workflow};
use crate::protocol::acp::options::Offer;
pub use columns::damaged_rows;

/// A type that a column holds.
pub trait Format: Sized {
    /// The type that says what it is like on disk.
    type OnDisk: schemars::JsonSchema;

    fn encode(&self) -> Result<String>;
    fn decode(json: &[u8]) -> Option<Self>;
}

macro_rules! formats {
    ($($live:ty => $on_disk:ty,)*) => {$(
        impl Format for $live {
            type OnDisk = $on_disk;

            fn encode(&self) -> Result<String> {
                let mut json = Vec::new();
                <$on_disk>::serialize(self, &mut serde_json::Serializer::new(&mut json))?;
                Ok(String::from_utf8(json)?)
            }

            fn decode(json: &[u8]) -> Option<Self> {
                let mut deserializer = serde_json::Deserializer::from_str(str::from_utf8(json).ok()?);
                let decoded = <$on_disk>::deserialize(&mut deserializer).ok()?;
                deserializer.end().ok().map(|()| decoded)
            }
        }
    )*};
}

formats! {
    Row => sessions::StoredRow,
    Facts => sessions::StoredFacts,
    Observation => sessions::StoredObservation,
    Setup => sessions::StoredSetup,
    Plan => sessions::StoredPlan,
    Project => others::StoredProject,
    Workspace => others::StoredWorkspace,
    Provider => others::StoredProvider,
    Offer => others::StoredOffer,
    Browser => others::StoredBrowser,
    Adopted => others::StoredRule,
    Mirror => others::StoredMirror,
    Workflow => others::StoredWorkflow,
    Script => others::StoredScript,
    Call => others::StoredCall,

    // These are stored as clients were sent them.
    PastTurn => PastTurn,
    Message => Message,
    Review => Review,
    Span => Span,
    ExternalCall => ExternalCall,
    LogLine => LogLine,
    Value => Value,
}
