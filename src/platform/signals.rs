//! A keeper's signals, as bytes in a pipe that it can wait for beside its socket.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::sync::atomic::{AtomicI32, Ordering};

use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

/// The end that the handler writes to. It is never closed.
static WRITER: AtomicI32 = AtomicI32::new(-1);

pub struct Signals(PipeReader);

impl Signals {
    /// Call it once, while the process has one thread.
    pub fn catch() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        WRITER.store(writer.into_raw_fd(), Ordering::Relaxed);
        let action = SigAction::new(SigHandler::Handler(note), SaFlags::SA_RESTART, SigSet::empty());
        for signal in [Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
            // SAFETY: the handler only writes to a pipe, which a handler may do.
            unsafe { sigaction(signal, &action) }?;
        }
        // Neither the keeper nor its program is to inherit a mask.
        SigSet::empty().thread_set_mask()?;
        Ok(Self(reader))
    }

    /// Takes signals that have come, and says whether any asks the keeper to stop. It waits if there is none.
    pub fn take_stop(&mut self) -> io::Result<bool> {
        let mut numbers = [0; 64];
        let count = self.0.read(&mut numbers)?;
        Ok(numbers[..count].iter().any(|&number| i32::from(number) != libc::SIGCHLD))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

extern "C" fn note(signal: libc::c_int) {
    let interrupted = Errno::last_raw();
    // SAFETY: the byte outlives the call. A pipe that is too full to take it wakes the keeper all the same.
    unsafe { libc::write(WRITER.load(Ordering::Relaxed), [signal as u8].as_ptr().cast(), 1) };
    Errno::set_raw(interrupted);
}
