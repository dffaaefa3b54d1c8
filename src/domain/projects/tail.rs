//! The end of what a program prints, which is where it says why it failed.

use crate::util::{secrets, text};

const KEPT: usize = 8 << 10;

#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    pub fn add(&mut self, piece: &[u8]) {
        self.0.extend_from_slice(piece);
        // More than is shown, so that a secret at the cut is still whole when it is masked.
        let excess = self.0.len().saturating_sub(2 * KEPT);
        self.0.drain(..excess);
    }

    /// Without terminal codes or known secrets, since it is stored and may be shown to an agent.
    pub fn text(&self) -> String {
        let mut printed = text::printable(&String::from_utf8_lossy(&self.0));
        for secret in secrets::all() {
            printed = printed.replace(&*secret, "[secret]");
        }
        let cut = if printed.len() > KEPT { "…" } else { "" };
        format!("{cut}{}", text::tail(&printed, KEPT).trim())
    }
}
