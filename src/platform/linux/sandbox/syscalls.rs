//! The seccomp filter: which sockets may be made, and the few calls that would lead around the rest.

use std::collections::BTreeMap;

use anyhow::Result;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// On x86-64, a call with this bit set in its number is the same call under the x32 convention.
const X32: i64 = 0x4000_0000;

pub fn filter(network: bool) -> Result<BpfProgram> {
    // Resolving a name lists the machine's addresses over netlink.
    let families: &[_] =
        if network { &[libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK] } else { &[libc::AF_UNIX] };
    let refused = [
        (libc::SYS_socket, unless_first_argument_is(families)?),
        // Lowering another process's CPU limit would kill it without a signal being sent.
        (libc::SYS_prlimit64, unless_first_argument_is(&[0])?),
        // io_uring can open sockets without the `socket` call.
        (libc::SYS_io_uring_setup, Vec::new()),
        (libc::SYS_keyctl, Vec::new()),
        (libc::SYS_add_key, Vec::new()),
        (libc::SYS_request_key, Vec::new()),
    ];
    let rules: BTreeMap<_, _> =
        refused.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]).collect();
    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()?)
}

pub fn are_available() -> bool {
    rustix::thread::secure_computing_mode().is_ok()
}

fn unless_first_argument_is(allowed: &[i32]) -> Result<Vec<SeccompRule>> {
    let differs = |&value: &i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, value as u64);
    Ok(vec![SeccompRule::new(allowed.iter().map(differs).collect::<Result<_, _>>()?)?])
}
