//! What macOS reads and writes as plain data. Nothing here calls the system, so all of it is tested on Linux too.

pub mod arguments;
pub mod conventions;
pub mod descriptors;
pub mod notice;
pub mod plist;
pub mod profile;
