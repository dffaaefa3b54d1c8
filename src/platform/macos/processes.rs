//! Reading processes through libproc and sysctl. The `proc_` calls return a number of bytes, and 0 for any failure.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::ptr::null_mut;

use libc::{c_char, c_int, proc_fdinfo};
use rustix::event::kqueue::{self, Event, EventFilter, EventFlags, ProcessEvents};
use rustix::process::Pid;

use super::formats::arguments::Arguments;
use super::formats::descriptors::Flavor;
use crate::platform::tree::Stat;
use crate::util::time::Millis;

/// From `sys/proc_info.h`.
const PROC_ALL_PIDS: u32 = 1;
const PROC_PPID_ONLY: u32 = 6;
const PROC_FLAG_TRACED: u32 = 2;
const PROC_FLAG_INEXIT: u32 = 4;
/// The argument with which `proc_pidinfo` also finds a process that has yet to be collected.
const ZOMBIES_TOO: u64 = 1;
/// For processes or descriptors that come between asking for a list's size and for the list.
const SPARE_ENTRIES: usize = 64;

pub(super) const NO_DESCRIPTOR: proc_fdinfo = proc_fdinfo { proc_fd: -1, proc_fdtype: 0 };

/// Every process that can be seen, the newest first.
pub fn all() -> impl Iterator<Item = u32> {
    list(PROC_ALL_PIDS, 0).into_iter()
}

pub fn are_children_listed() -> bool {
    true
}

pub fn children(pid: u32) -> Vec<u32> {
    list(PROC_PPID_ONLY, pid)
}

pub fn children_of_only_thread(pid: u32) -> Vec<u32> {
    children(pid)
}

fn list(kind: u32, argument: u32) -> Vec<u32> {
    // SAFETY: with no buffer, the call only says how large one has to be.
    let size = unsafe { libc::proc_listpids(kind, argument, null_mut(), 0) };
    let mut pids = vec![0; count_of::<u32>(size) + SPARE_ENTRIES];
    // SAFETY: the call writes no more than the size that it is given, which is the buffer's.
    let size =
        unsafe { libc::proc_listpids(kind, argument, pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int) };
    pids.truncate(count_of::<u32>(size));
    // That is the kernel, which is its own parent.
    pids.retain(|pid| *pid != 0);
    pids
}

fn count_of<T>(size: c_int) -> usize {
    usize::try_from(size).unwrap_or(0) / size_of::<T>()
}

/// # Safety
///
/// `T` must be the structure of plain numbers that this flavor gives.
unsafe fn info<T>(pid: u32, flavor: c_int, argument: u64) -> Option<T> {
    let mut answer = MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as c_int;
    // SAFETY: the call is given room for a `T`, and any bytes are a valid one.
    unsafe {
        let written = libc::proc_pidinfo(pid.cast_signed(), flavor, argument, answer.as_mut_ptr().cast(), size);
        (written == size).then(|| answer.assume_init())
    }
}

/// Another user's process, such as the `login` above each of Terminal's shells, has no start, memory or time here.
pub(in crate::platform) fn stat(pid: u32) -> Option<Stat> {
    // SAFETY: each type is the one of its flavor.
    let (brief, full, task) = unsafe {
        (
            info::<libc::proc_bsdshortinfo>(pid, libc::PROC_PIDT_SHORTBSDINFO, ZOMBIES_TOO)?,
            info::<libc::proc_bsdinfo>(pid, libc::PROC_PIDTBSDINFO, ZOMBIES_TOO),
            info::<libc::proc_taskinfo>(pid, libc::PROC_PIDTASKINFO, 0),
        )
    };
    let has_exited = brief.pbsi_status == libc::SZOMB;
    // SAFETY: the call takes and returns only numbers.
    let session = unsafe { libc::getsid(pid.cast_signed()) };
    Some(Stat {
        name: text(&brief.pbsi_comm),
        parent: brief.pbsi_ppid,
        session: session.try_into().unwrap_or(0),
        started: full.map_or(0, |full| full.pbi_start_tvsec * 1_000_000 + full.pbi_start_tvusec),
        ticks: task.map_or(0, |task| task.pti_total_user + task.pti_total_system),
        is_stopped: brief.pbsi_status == libc::SSTOP && brief.pbsi_flags & PROC_FLAG_TRACED == 0,
        is_dying: has_exited || brief.pbsi_flags & PROC_FLAG_INEXIT != 0,
        has_exited,
        threads: task.map_or(0, |task| task.pti_threadnum.try_into().unwrap_or(0)),
        resident: task.map_or(0, |task| task.pti_resident_size),
    })
}

pub(super) fn user(pid: u32) -> Option<u32> {
    // SAFETY: the type is the one of the flavor.
    Some(unsafe { info::<libc::proc_bsdshortinfo>(pid, libc::PROC_PIDT_SHORTBSDINFO, 0) }?.pbsi_uid)
}

/// A name that fills its field has no NUL.
fn text(field: &[c_char]) -> String {
    let bytes: Vec<_> = field.iter().map(|byte| byte.cast_unsigned()).take_while(|byte| *byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The time of day that a [`Stat::started`] stands for. The kernel gives that itself, in microseconds.
pub fn time_of_start(started: u64) -> Option<Millis> {
    (started > 0).then_some(started / 1000)
}

/// Its first `limit` bytes, with NUL after each word. Empty if the process has ended.
pub fn command_line(pid: u32, limit: usize) -> Vec<u8> {
    let mut line = with_arguments(pid, |arguments| arguments.command_line.to_vec()).unwrap_or_default();
    line.truncate(limit);
    line
}

/// The one that it was started with, with NUL after each variable. Empty if it is not to be seen.
pub fn environment(pid: u32) -> Vec<u8> {
    with_arguments(pid, |arguments| arguments.environment.to_vec()).unwrap_or_default()
}

/// The path by which its program was started.
pub(super) fn started_file(pid: u32) -> Option<Vec<u8>> {
    with_arguments(pid, |arguments| arguments.file.to_vec())
}

fn with_arguments<T>(pid: u32, take: impl FnOnce(Arguments) -> T) -> Option<T> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()];
    let mut ask = |buffer: *mut u8, mut size: usize| {
        // SAFETY: the name has three parts. The buffer is null, which asks only for the size, or has `size` bytes.
        let failed = unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer.cast(), &raw mut size, null_mut(), 0) } != 0;
        (!failed).then_some(size)
    };
    // With too little room the kernel gives the end of the strings, and with just enough it has been known to.
    let mut answer = vec![0; ask(null_mut(), 0)? + SPARE_ENTRIES];
    let size = ask(answer.as_mut_ptr(), answer.len())?;
    Arguments::parse(answer.get(..size)?).map(take)
}

/// That of the first file that the process has mapped, which is its program.
pub(super) fn program_inode(pid: u32) -> Option<u64> {
    // SAFETY: the type is the one of the flavor. The argument is the address from which to look.
    let region = unsafe { info::<libc::proc_regionwithpathinfo>(pid, libc::PROC_PIDREGIONPATHINFO, 0) }?;
    Some(region.prp_vip.vip_vi.vi_stat.vst_ino).filter(|inode| *inode != 0)
}

/// Its descriptors, as far as there is room. It does not allocate.
pub(super) fn list_descriptors(pid: u32, room: &mut [proc_fdinfo]) -> &[proc_fdinfo] {
    let size = size_of_val(room) as c_int;
    // SAFETY: the call writes no more than the size that it is given, which is the buffer's.
    let size =
        unsafe { libc::proc_pidinfo(pid.cast_signed(), libc::PROC_PIDLISTFDS, 0, room.as_mut_ptr().cast(), size) };
    &room[..count_of::<proc_fdinfo>(size)]
}

/// Empty for another user's process.
pub(super) fn sockets(pid: u32) -> Vec<c_int> {
    // SAFETY: with no buffer, the call only says how large one has to be.
    let size = unsafe { libc::proc_pidinfo(pid.cast_signed(), libc::PROC_PIDLISTFDS, 0, null_mut(), 0) };
    let mut room = vec![NO_DESCRIPTOR; count_of::<proc_fdinfo>(size) + SPARE_ENTRIES];
    let descriptors = list_descriptors(pid, &mut room).iter();
    descriptors
        .filter(|found| found.proc_fdtype == libc::PROX_FDTYPE_SOCKET as u32)
        .map(|found| found.proc_fd)
        .collect()
}

/// `None` if the descriptor is of another kind.
pub(super) fn describe(pid: u32, descriptor: c_int, flavor: Flavor) -> Option<Vec<u8>> {
    let mut answer = vec![0; flavor.size];
    // SAFETY: the call writes no more than the size that it is given, which is the buffer's.
    let size = unsafe {
        libc::proc_pidfdinfo(
            pid.cast_signed(),
            descriptor,
            flavor.number,
            answer.as_mut_ptr().cast(),
            flavor.size as c_int,
        )
    };
    (size > 0).then_some(answer)
}

/// A descriptor that becomes readable when the process exits. For one that is exiting already, the error is `ESRCH`.
pub fn watch_exit(pid: Pid) -> io::Result<OwnedFd> {
    // No child inherits a kqueue.
    let queue = kqueue::kqueue()?;
    let exit = Event::new(EventFilter::Proc { pid, flags: ProcessEvents::EXIT }, EventFlags::ADD, null_mut());
    let no_room: &mut [Event] = &mut [];
    // SAFETY: the event names no descriptor that could be closed under it. With no room for events, the call returns at
    // once, and a failure to add this one is its error.
    unsafe { kqueue::kevent(&queue, &[exit], no_room, None) }?;
    Ok(queue)
}
