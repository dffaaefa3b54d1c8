//! The notices on the desktop: how fast they may come, and taking away those that no longer hold.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::{Notice, Subject};
use crate::platform::notifications::{Shown, Tray};

/// This many may come at once, and after that one in each interval.
const BURST: u32 = 5;
const INTERVAL: Duration = Duration::from_secs(10);
/// Of those that are held back, and of those that could still be withdrawn. The oldest give way.
const MOST_KEPT: usize = 256;
const TITLES_IN_DIGEST: usize = 5;

#[derive(Clone)]
pub struct Popups(Arc<Shared>);

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    changed: Notify,
}

#[derive(Default)]
struct Board {
    due: IndexMap<Subject, Popup>,
    /// `None` while the desktop has yet to answer.
    shown: IndexMap<Subject, Option<Shown>>,
    outdated: Vec<Shown>,
}

struct Popup {
    tray: Tray,
    title: String,
    text: String,
}

impl Popups {
    pub fn start() -> Self {
        let shared = Arc::<Shared>::default();
        actix::spawn(Courier { shared: shared.clone(), rested_at: Instant::now(), has_complained: false }.run());
        Self(shared)
    }

    pub(super) fn show(&self, tray: Tray, notice: &Notice) {
        self.withdraw(&notice.subject);
        let popup = Popup { tray, title: notice.title.clone(), text: notice.text.clone() };
        keep(&mut self.0.board.lock().due, notice.subject.clone(), popup);
        self.0.changed.notify_one();
    }

    /// Costs next to nothing if the subject has no notice.
    pub fn withdraw(&self, subject: &Subject) {
        let mut board = self.0.board.lock();
        board.due.shift_remove(subject);
        if let Some(shown) = board.shown.shift_remove(subject).flatten() {
            board.outdated.push(shown);
            self.0.changed.notify_one();
        }
    }
}

fn keep<T>(kept: &mut IndexMap<Subject, T>, subject: Subject, value: T) {
    if kept.len() >= MOST_KEPT {
        kept.shift_remove_index(0);
    }
    kept.insert(subject, value);
}

impl Board {
    /// The oldest that is due. With room for only one, it is a digest of all, which has no subject.
    fn take_next(&mut self, has_room_for_more: bool) -> Option<(Option<Subject>, Popup)> {
        if has_room_for_more || self.due.len() == 1 {
            let (subject, popup) = self.due.shift_remove_index(0)?;
            keep(&mut self.shown, subject.clone(), None);
            return Some((Some(subject), popup));
        }
        let due = std::mem::take(&mut self.due);
        let titles: Vec<_> = due.values().take(TITLES_IN_DIGEST).map(|popup| popup.title.as_str()).collect();
        let title = format!("{} more notices", due.len());
        Some((None, Popup { tray: due.last()?.1.tray.clone(), title, text: titles.join("\n") }))
    }

    fn note_shown(&mut self, subject: &Subject, shown: Shown) {
        match self.shown.get_mut(subject) {
            Some(place) => *place = Some(shown),
            // It was withdrawn on its way.
            None => self.outdated.push(shown),
        }
    }
}

/// Talks to the desktop, one request at a time.
struct Courier {
    shared: Arc<Shared>,
    /// When a whole burst will be allowed again.
    rested_at: Instant,
    has_complained: bool,
}

impl Courier {
    async fn run(mut self) {
        loop {
            let outdated = self.shared.board.lock().outdated.pop();
            let is_any_due = !self.shared.board.lock().due.is_empty();
            if let Some(shown) = outdated {
                // The user may have dismissed it, or logged out.
                let _ = shown.withdraw().await;
            } else if !is_any_due {
                self.shared.changed.notified().await;
            } else if self.wait_for_room(1).is_zero() {
                self.show_next().await;
            } else {
                tokio::select! {
                    () = sleep(self.wait_for_room(1)) => {}
                    () = self.shared.changed.notified() => {}
                }
            }
        }
    }

    /// How long it is until this many may be shown.
    fn wait_for_room(&self, count: u32) -> Duration {
        self.rested_at.saturating_duration_since(Instant::now()).saturating_sub(INTERVAL * (BURST - count))
    }

    async fn show_next(&mut self) {
        let next = self.shared.board.lock().take_next(self.wait_for_room(2).is_zero());
        let Some((subject, Popup { tray, title, text })) = next else { return };
        self.rested_at = self.rested_at.max(Instant::now()) + INTERVAL;
        match tray.show(&title, &text).await {
            Ok(shown) => {
                self.has_complained = false;
                if let Some(subject) = subject {
                    self.shared.board.lock().note_shown(&subject, shown);
                }
            }
            // The machine has no desktop, or nobody is logged in at it.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {}
            Err(error) => {
                if !std::mem::replace(&mut self.has_complained, true) {
                    tracing::warn!(why = error.to_string(), "the desktop did not show a notification");
                }
            }
        }
    }
}
