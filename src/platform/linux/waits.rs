//! What the threads of a silent process are waiting for.

use std::fs;

use libc::c_long;

use super::processes;

/// What a thread waits for, with no time limit.
#[derive(Debug, PartialEq)]
enum Wait {
    /// A lock or a condition that no other process shares.
    Lock,
    Child,
    Read(u64),
    /// Any of the descriptors that this one stands for.
    Epoll(u64),
}

#[cfg(target_arch = "x86_64")]
const EPOLL_WAITS: [c_long; 2] = [libc::SYS_epoll_pwait, libc::SYS_epoll_wait];
#[cfg(not(target_arch = "x86_64"))]
const EPOLL_WAITS: [c_long; 1] = [libc::SYS_epoll_pwait];

impl Wait {
    /// From a line in the form of proc_pid_syscall(5).
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let call: c_long = words.next()?.parse().ok()?;
        let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
        let [descriptor, operation, _, timeout] = [argument()?, argument()?, argument()?, argument()?];
        match call {
            libc::SYS_futex => {
                let waits = [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET].map(|wait| wait | libc::FUTEX_PRIVATE_FLAG);
                let operation = operation as i32 & !libc::FUTEX_CLOCK_REALTIME;
                (waits.contains(&operation) && timeout == 0).then_some(Self::Lock)
            }
            libc::SYS_wait4 | libc::SYS_waitid => Some(Self::Child),
            libc::SYS_read => Some(Self::Read(descriptor)),
            _ => (EPOLL_WAITS.contains(&call) && timeout as i32 == -1).then_some(Self::Epoll(descriptor)),
        }
    }
}

/// Whether only its own tree, or the daemon, could wake any thread of this process.
pub fn waits_within_tree(pid: u32) -> bool {
    let is_within = |descriptor: u64| {
        opened(pid, descriptor).is_some_and(|name| name.starts_with("pipe:") || name == "anon_inode:[eventfd]")
    };
    processes::threads(pid).all(|thread| {
        let line = fs::read_to_string(format!("/proc/{pid}/task/{thread}/syscall")).unwrap_or_default();
        match Wait::parse(&line) {
            Some(Wait::Lock | Wait::Child) => true,
            Some(Wait::Read(descriptor)) => is_within(descriptor),
            Some(Wait::Epoll(descriptor)) => polled(pid, descriptor).is_some_and(|all| all.into_iter().all(is_within)),
            None => false,
        }
    })
}

/// Equal for processes that have the same one.
pub fn stdin_of(pid: u32) -> Option<String> {
    opened(pid, 0)
}

/// The kernel's name for what a descriptor leads to.
fn opened(pid: u32, descriptor: u64) -> Option<String> {
    fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()?.into_os_string().into_string().ok()
}

fn polled(pid: u32, epoll: u64) -> Option<Vec<u64>> {
    let about = fs::read_to_string(format!("/proc/{pid}/fdinfo/{epoll}")).ok()?;
    let targets = about.lines().filter_map(|line| line.strip_prefix("tfd:"));
    targets.map(|target| target.split_ascii_whitespace().next()?.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_wait_with_no_time_limit_is_one() {
        for (call, arguments, wait) in [
            (libc::SYS_futex, "0x7f00 0x189 0x0 0x0", Some(Wait::Lock)),
            (libc::SYS_futex, "0x7f00 0x80 0x2 0x0", Some(Wait::Lock)),
            (libc::SYS_futex, "0x7f00 0x89 0x0 0x7ffe10", None),
            (libc::SYS_futex, "0x7f00 0x109 0x0 0x0", None),
            (libc::SYS_epoll_pwait, "0xd 0x7f00 0x400 0xffffffff", Some(Wait::Epoll(13))),
            (libc::SYS_epoll_pwait, "0xd 0x7f00 0x400 0xffffffffffffffff", Some(Wait::Epoll(13))),
            (libc::SYS_epoll_pwait, "0xd 0x7f00 0x400 0xea60", None),
            (libc::SYS_read, "0x0 0x7f00 0x2000 0x5", Some(Wait::Read(0))),
            (libc::SYS_clock_nanosleep, "0x1 0x1 0x7f00 0x0", None),
        ] {
            assert_eq!(Wait::parse(&format!("{call} {arguments} 0x0 0x0 0x7ffe 0x7f9b\n")), wait, "{call} {arguments}");
        }
        for line in ["", "running\n", "-1 0x7ffe 0x7f9b\n"] {
            assert_eq!(Wait::parse(line), None, "{line}");
        }
    }
}
