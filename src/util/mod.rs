//! Text, time, ids, files and JSON: what any program needs.

pub mod branch;
pub mod clock;
pub mod encoded;
pub mod files;
pub mod ids;
pub mod json;
pub mod refusal;
pub mod secrets;
pub mod text;
pub mod time;
pub mod validation;
pub mod worktree;
