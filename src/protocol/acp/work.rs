//! What an agent says of its work between prompts. Version 1 of ACP has no message for that, so an agent kind that can
//! tell has an extension of its own.

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub enum Work {
    /// It has begun a turn, whether or not it was prompted.
    Begun,
    Ended,
    /// All that it has running in the background now. It takes a turn by itself when one of these ends.
    Tasks(Vec<BackgroundTask>),
}

#[derive(Debug, PartialEq)]
pub struct BackgroundTask {
    pub id: String,
    pub description: String,
}

#[derive(Clone, Copy)]
pub struct WorkExtension {
    /// Adds the request for these reports to the `_meta` with which a session is opened.
    pub request: fn(&mut Value),
    /// Reads a notification, by its method and its params.
    pub read: fn(&str, &Value) -> Option<Work>,
}
