//! Notifications in the Notification Centre, through `osascript`. Only an application can post one itself.
//!
//! The script goes to stdin, since arguments can be read by every user of the machine.

use std::io;
use std::time::Duration;

use super::formats::notice;
use crate::platform::{Command, Environment, Spawner};

const PATIENCE: Duration = Duration::from_secs(5);

/// The way to a desktop's notifications.
#[derive(Clone)]
pub struct Tray(Spawner);

/// A notification that has been shown.
pub struct Shown;

impl Tray {
    /// Every Mac has one. Whether anybody is logged in at it shows by trying.
    pub fn find(_environment: &Environment, spawner: &Spawner) -> Option<Self> {
        Some(Self(spawner.clone()))
    }

    /// Both texts are shown as they are.
    pub async fn show(&self, title: &str, text: &str) -> io::Result<Shown> {
        let command = Command::new("/usr/bin/osascript", Environment::new(), "/").arguments(["-l", "JavaScript", "-"]);
        let shown = self.0.ask("notification", command, notice::script(title, text).as_bytes(), PATIENCE).await;
        shown.map(|_| Shown).map_err(|why| io::Error::other(format!("osascript {why}")))
    }
}

impl Shown {
    /// A script cannot take a notification back.
    pub async fn withdraw(self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
