//! Every body, query and event of the HTTP API, as a Rust type.
//!
//! `docs/openapi.yaml` and the TypeScript types are made from these by `scripts/generate`, so a doc comment here is read
//! by the API's users. Names on the wire are released: add keys, and never change one.
//!
//! An `Option` with `skip_serializing_if` is a key that may be absent. One without is a key that may be `null`.

pub mod actions;
pub mod agents;
pub mod apps;
pub mod calls;
pub mod catalog;
pub mod cost;
pub mod daemon;
pub mod errors;
pub mod events;
pub mod files;
pub mod happy;
pub mod introduction;
pub mod mcp;
pub mod models;
pub mod page;
pub mod paging;
pub mod plugin_socket;
pub mod plugins;
pub mod projects;
pub mod providers;
pub mod rules;
pub mod servers;
pub mod session_events;
pub mod sessions;
pub mod skills;
pub mod spend;
pub mod supervisor;
pub mod tools;
pub mod workflows;
pub mod workspaces;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The pattern of an id that a client chooses.
pub const CHOSEN_ID: &str = "^[a-z][a-z0-9]{1,31}$";

/// The `User-Agent` of the command line.
pub const CLI_AGENT: &str = "mainstay-cli";

/// `{}`. As a request, its members are ignored.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Empty {}
