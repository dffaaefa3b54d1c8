//! Rules over plain data. Nothing here knows actix, SQL or HTTP.

pub mod browsers;
pub mod bundles;
pub mod calls;
pub mod happy;
pub mod plugins;
pub mod projects;
pub mod rules;
pub mod servers;
pub mod sessions;
pub mod skills;
pub mod spend;
pub mod supervision;
pub mod workflows;
