//! Pseudo-terminals for agents that run with nobody watching, and the user's own terminal while attached to one.

use std::io;
use std::os::fd::OwnedFd;

use rustix::termios::{self, OptionalActions, Termios, Winsize};
use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Default for Size {
    fn default() -> Self {
        Self { columns: 120, rows: 40 }
    }
}

impl Size {
    /// Of the terminal on stdout, if that is one.
    pub fn of_stdout() -> Option<Self> {
        let size = termios::tcgetwinsize(io::stdout()).ok()?;
        (size.ws_col > 0).then_some(Self { columns: size.ws_col, rows: size.ws_row })
    }
}

/// Our side of a pseudo-terminal.
pub struct Terminal(AsyncFd<OwnedFd>);

impl Terminal {
    /// Returns the program's side too.
    pub fn open(size: Size) -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = super::os::system::open_terminal()?;
        rustix::io::ioctl_fionbio(&ours, true)?;
        let terminal = Self(super::system::watch(ours, Interest::READABLE | Interest::WRITABLE)?);
        terminal.resize(size)?;
        Ok((terminal, theirs))
    }

    pub fn resize(&self, Size { columns, rows }: Size) -> io::Result<()> {
        Ok(termios::tcsetwinsize(&self.0, Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 })?)
    }

    /// `None` once every process has closed the other side.
    pub async fn read(&self, buffer: &mut [u8]) -> Option<usize> {
        let read = self.0.async_io(Interest::READABLE, |ours| Ok(rustix::io::read(ours, &mut *buffer)?));
        read.await.ok().filter(|length| *length > 0)
    }

    pub async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let mut ready = self.0.writable().await?;
            if ready.ready().is_write_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            if let Ok(written) = ready.try_io(|ours| Ok(rustix::io::write(ours, bytes)?)) {
                bytes = &bytes[written?..];
            }
        }
        Ok(())
    }
}

/// While this is held, each key reaches this process as it is pressed.
pub struct RawMode(Termios);

impl RawMode {
    /// `None` if stdin is not a terminal.
    pub fn enter() -> Option<Self> {
        let before = termios::tcgetattr(io::stdin()).ok()?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok()?;
        Some(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // This fails only when the terminal has gone.
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}

/// Whether stdin is a terminal that this process may read without being suspended.
pub fn is_in_foreground() -> bool {
    termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group == rustix::process::getpgrp())
}
