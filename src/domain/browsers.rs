//! A browser that has been signed in to the page.

use crate::util::time::Millis;

/// Further sign-ins replace the oldest.
pub const MOST_BROWSERS: usize = 64;

#[derive(Clone)]
pub struct Browser {
    pub id: String,
    /// A digest of its credential, which only the browser has.
    pub credential: String,
    /// A digest of the daemon's token at the sign-in. The credential ends with that token.
    pub issuer: String,
    pub name: String,
    pub signed_in_at: Millis,
}

/// What people call the browser that sends this `User-Agent`. Each also names those that it descends from.
pub fn name_of(user_agent: &str) -> &'static str {
    let names =
        [("Edg/", "Edge"), ("OPR/", "Opera"), ("Firefox/", "Firefox"), ("Chrome/", "Chrome"), ("Safari/", "Safari")];
    names.into_iter().find(|(mark, _)| user_agent.contains(mark)).map_or("Unknown", |(_, name)| name)
}
