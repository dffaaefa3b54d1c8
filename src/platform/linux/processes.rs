//! Reading processes from `/proc`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::process::{Pid, PidfdFlags};

use crate::platform::tree::Stat;
use crate::util::time::{self, Millis};

/// Every process that can be seen.
pub fn all() -> impl Iterator<Item = u32> {
    numbered_entries("/proc")
}

pub(super) fn threads(pid: u32) -> impl Iterator<Item = u32> {
    numbered_entries(&format!("/proc/{pid}/task"))
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

pub fn are_children_listed() -> bool {
    Path::new("/proc/thread-self/children").exists()
}

pub fn children(pid: u32) -> Vec<u32> {
    threads(pid).flat_map(|thread| children_of_thread(pid, thread)).collect()
}

pub fn children_of_only_thread(pid: u32) -> Vec<u32> {
    children_of_thread(pid, pid)
}

fn children_of_thread(pid: u32, thread: u32) -> Vec<u32> {
    let list = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).unwrap_or_default();
    list.split_whitespace().flat_map(str::parse).collect()
}

pub(in crate::platform) fn stat(pid: u32) -> Option<Stat> {
    const EXITING_OR_SIGNALLED: u64 = 0x4 | 0x400;
    const SIGKILL: u64 = 1 << (libc::SIGKILL - 1);
    // The kernel gives the whole line in one read.
    let mut line = [0; 2048];
    let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut line).ok()?;
    // The second field is the name, which may hold any bytes; numbers follow proc_pid_stat(5).
    let (open, close) = (memchr::memchr(b'(', &line[..length])?, memchr::memrchr(b')', &line[..length])?);
    let fields: Vec<_> = str::from_utf8(&line[close + 1..length]).ok()?.split_ascii_whitespace().collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    let threads = field(20)?;
    Some(Stat {
        name: String::from_utf8_lossy(&line[open + 1..close]).into_owned(),
        parent: field(4)? as u32,
        // It is -1 for a process that is being collected.
        session: field(6).unwrap_or(0) as u32,
        started: field(22)?,
        ticks: field(14)? + field(15)?,
        is_stopped: fields[0] == "T",
        is_dying: field(9)? & EXITING_OR_SIGNALLED != 0 || field(31)? & SIGKILL != 0,
        has_exited: fields[0] == "Z" && threads <= 1,
        threads,
        resident: field(24)? * rustix::param::page_size() as u64,
    })
}

/// The time of day that a [`Stat::started`] stands for. The kernel counts clock ticks since boot.
pub fn time_of_start(started: u64) -> Option<Millis> {
    let mut up = std::mem::MaybeUninit::<libc::timespec>::uninit();
    // SAFETY: the call is given room for a `timespec`, and has filled that when it returns 0.
    let up = unsafe { (libc::clock_gettime(libc::CLOCK_BOOTTIME, up.as_mut_ptr()) == 0).then(|| up.assume_init())? };
    let booted_at = time::now().checked_sub(up.tv_sec as u64 * 1000 + up.tv_nsec as u64 / 1_000_000)?;
    Some(booted_at + started * 1000 / rustix::param::clock_ticks_per_second())
}

/// Its first `limit` bytes, with NUL after each word. Empty if the process has ended.
pub fn command_line(pid: u32, limit: usize) -> Vec<u8> {
    let mut line = vec![0; limit];
    let length = File::open(format!("/proc/{pid}/cmdline")).and_then(|mut file| file.read(&mut line)).unwrap_or(0);
    line.truncate(length);
    line
}

/// The one that it was started with, with NUL after each variable. Empty if it is not to be seen.
pub fn environment(pid: u32) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
}

/// A descriptor that becomes readable when the process exits.
pub fn watch_exit(pid: Pid) -> io::Result<OwnedFd> {
    Ok(rustix::process::pidfd_open(pid, PidfdFlags::empty())?)
}
