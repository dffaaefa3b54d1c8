//! Other people's messages.

pub mod acp;
pub mod happy;
pub mod mcp;
