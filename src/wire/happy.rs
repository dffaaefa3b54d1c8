//! Sync with the Happy app.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::time::Millis;

/// How sync with the Happy app is doing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HappyStatus {
    pub state: HappyState,
    /// Why the state is this one, with the next step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The relay that the daemon is paired with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relay: Option<String>,
    /// How many sessions the phone can reach now.
    pub sessions: usize,
    /// The sessions with changes that the relay does not have yet. This is a reading, which no event announces.
    pub waiting: Vec<HappyBacklog>,
    /// How many unreadable or oversized messages, calls and frames have been skipped since the daemon started. Also a reading.
    pub skipped: u64,
    /// What is mirrored and what the phone may do, in sentences.
    pub terms: Vec<String>,
    /// Set while a pairing waits for the phone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invitation: Option<HappyInvitation>,
    /// Why the latest pairing has ended without a phone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairing_error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HappyState {
    Unpaired,
    /// A setting, a variable or `mainstay stop` has turned sync off.
    Off,
    Connecting,
    Connected,
    /// The relay is out of reach, and is being tried again.
    Offline,
    NeedsPairing,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HappyBacklog {
    pub session_id: String,
    pub reason: String,
}

/// Whoever scans it first can reach the user's agents.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HappyInvitation {
    pub link: String,
    /// The link's QR code without a margin, row by row. `1` is a dark module and `0` a light one.
    pub qr: Vec<String>,
    /// The app has to be set to the same one.
    pub relay: String,
    pub expires_at: Millis,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewHappyPairing {
    /// Its URL. By default, the one that Rig or the Happy CLI is set to, or else Happy's public relay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relay: Option<String>,
    /// Use the Happy CLI's sign-in, which needs no scan.
    #[serde(default)]
    pub import: bool,
}
