//! Telling the user of what needs them, on their desktop and through their `notify_command`.
//!
//! Whoever learns of something makes a [`Notice`] and calls [`raise`], once. The settings are applied here.

mod command;
mod notice;
mod popups;

use super::Services;
use crate::platform::notifications::Tray;
use crate::util::time;
pub use notice::{Finish, Notice, Subject};
pub use popups::Popups;

pub fn raise(services: &Services, notice: Notice) {
    let config = services.config();
    let settings = &config.settings.notifications;
    if notice.lasted.is_some_and(|lasted| lasted < time::millis(settings.long_turn)) {
        return;
    }
    if settings.desktop.contains(&notice.topic)
        && let Some(tray) = Tray::find(&services.user_environment(), &services.spawner)
    {
        services.popups.show(tray, &notice);
    }
    if settings.command.contains(&notice.topic) {
        command::run(services, notice);
    }
}
