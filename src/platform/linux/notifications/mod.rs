//! Notifications on the user's desktop, by the freedesktop.org protocol.
//!
//! Mainstay speaks to the session bus itself. Many desktops have no `notify-send`, and what is passed to that as an
//! argument can be read by every user of the machine.

mod bus;

use std::ffi::OsStr;
use std::io;
use std::time::Duration;

use crate::platform::{Environment, Spawner};
use bus::{Address, Bus, Call, Encoder};

const SERVICE: &str = "org.freedesktop.Notifications";
const OBJECT: &str = "/org/freedesktop/Notifications";
const APPLICATION: &str = "Mainstay";
const ICON: &str = "utilities-terminal";
const DESKTOPS_OWN_TIMEOUT: u32 = -1i32 as u32;
/// The bus may first have to start the program that shows notifications.
const PATIENCE: Duration = Duration::from_secs(5);

/// The way to a desktop's notifications.
#[derive(Clone)]
pub struct Tray {
    address: Address,
    has_display: bool,
}

/// A notification that has been shown.
pub struct Shown {
    tray: Tray,
    /// A number means something only to the program that gave it, on that run of the bus.
    bus: String,
    server: String,
    number: u32,
}

impl Tray {
    /// `None` if these are not the variables of a user's session. No bus is guessed at.
    pub fn find(environment: &Environment, _spawner: &Spawner) -> Option<Self> {
        let variable = |name: &str| environment.get(OsStr::new(name)).filter(|value| !value.is_empty());
        let address = match variable("DBUS_SESSION_BUS_ADDRESS") {
            Some(addresses) => Address::first_local(addresses.to_str()?)?,
            None => Address::in_runtime_folder(variable("XDG_RUNTIME_DIR")?.as_ref()),
        };
        Some(Self { address, has_display: variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).is_some() })
    }

    /// Both texts are shown as they are. The error is `NotFound` if nothing there shows notifications.
    pub async fn show(&self, title: &str, text: &str) -> io::Result<Shown> {
        tokio::time::timeout(PATIENCE, self.notify(title, text)).await?
    }

    async fn notify(&self, title: &str, text: &str) -> io::Result<Shown> {
        let mut bus = Bus::connect(&self.address).await?;
        // With no display, a program that the bus started for us would only fail.
        let ask = Call { may_start: self.has_display, ..call(SERVICE, "GetCapabilities") };
        let answer = bus.call(ask).await?;
        let takes_markup = answer.body().strings()?.iter().any(|capability| capability == "body-markup");

        let mut arguments = Encoder::default();
        arguments.string(APPLICATION);
        arguments.number(0); // It replaces none.
        arguments.string(ICON);
        arguments.string(title);
        arguments.string(&if takes_markup { escape(text) } else { text.to_owned() });
        arguments.number(0); // No actions,
        arguments.empty_dictionary(); // and no hints.
        arguments.number(DESKTOPS_OWN_TIMEOUT);
        let shown = bus.call(Call { signature: "susssasa{sv}i", arguments, ..call(&answer.sender, "Notify") }).await?;
        Ok(Shown { tray: self.clone(), bus: bus.id, number: shown.body().number()?, server: shown.sender })
    }
}

impl Shown {
    /// Some desktops give an error for one that the user has dismissed already.
    pub async fn withdraw(self) -> io::Result<()> {
        tokio::time::timeout(PATIENCE, self.close()).await?
    }

    async fn close(self) -> io::Result<()> {
        let mut bus = Bus::connect(&self.tray.address).await?;
        if bus.id == self.bus {
            let mut arguments = Encoder::default();
            arguments.number(self.number);
            bus.call(Call { signature: "u", arguments, ..call(&self.server, "CloseNotification") }).await?;
        }
        Ok(())
    }
}

fn call<'a>(destination: &'a str, method: &'a str) -> Call<'a> {
    Call { destination, object: OBJECT, interface: SERVICE, method, ..Call::default() }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
