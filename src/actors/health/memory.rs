//! Replacing a generation that has passed its `memory_limit_mb`, at a moment when that costs no call.

use std::time::Duration;

use actix::prelude::*;

use super::Watched;
use crate::actors::blocking_in_turn;
use crate::actors::calls::Instruction;
use crate::domain::supervision::Ending;
use crate::platform::tree::Family;
use crate::util::text;

/// Between a call and the measuring that follows it, and so between two measurings.
const MEASURE_AFTER: Duration = Duration::from_millis(500);
/// Calls that overlap leave no gap by themselves, so new ones are held back for this long.
const LONGEST_HOLD: Duration = Duration::from_secs(5);
/// A call that outlasts the hold is a long one. Others are let through for this long before the next try.
const BETWEEN_HOLDS: Duration = Duration::from_secs(30);

pub(super) struct Limit {
    megabytes: u64,
    is_measuring: bool,
    /// The size at which it was found to be past the limit.
    excess: Option<u64>,
    /// While calls are held back, those. A child admits only so many calls, which bounds them.
    held: Option<Vec<Instruction>>,
}

impl Limit {
    pub fn new(megabytes: u64) -> Self {
        Self { megabytes, is_measuring: false, excess: None, held: None }
    }
}

pub(super) fn measure_soon<A: Watched>(actor: &mut A, ctx: &mut Context<A>) {
    let Some(limit) = &mut actor.health().memory else { return };
    if limit.excess.is_some() || std::mem::replace(&mut limit.is_measuring, true) {
        return;
    }
    ctx.run_later(MEASURE_AFTER, |actor, ctx| {
        // A call that is under way now may take more memory after this measuring.
        let had_calls = actor.has_calls();
        let pid = actor.link().pid();
        let size = blocking_in_turn(move || Ok(pid.and_then(|pid| Family::now().memory(pid))));
        ctx.spawn(fut::wrap_future(size).map(move |size, actor: &mut A, ctx| {
            let Some(limit) = &mut actor.health().memory else { return };
            limit.is_measuring = false;
            limit.excess = size.ok().flatten().filter(|bytes| *bytes > limit.megabytes << 20);
            if limit.excess.is_some() {
                hold_calls(actor, ctx);
            } else if had_calls || actor.has_calls() {
                measure_soon(actor, ctx);
            }
        }));
    });
}

fn hold_calls<A: Watched>(actor: &mut A, ctx: &mut Context<A>) {
    let Some(limit) = &mut actor.health().memory else { return };
    limit.held = Some(Vec::new());
    ctx.run_later(LONGEST_HOLD, |actor, ctx| {
        between_calls(actor, ctx);
        let held = actor.health().memory.as_mut().and_then(|limit| limit.held.take());
        for instruction in held.into_iter().flatten() {
            actor.handle(instruction, ctx);
        }
        ctx.run_later(BETWEEN_HOLDS, hold_calls);
    });
    between_calls(actor, ctx);
}

/// Gives the instruction back, unless it is a call that is to wait for the next generation.
pub fn admit<A: Watched>(actor: &mut A, instruction: Instruction) -> Option<Instruction> {
    let Some(Limit { held: Some(held), .. }) = &mut actor.health().memory else { return Some(instruction) };
    match instruction {
        Instruction::Relay { .. } => {
            held.push(instruction);
            None
        }
        Instruction::Cancel { id: cancelled, .. } => {
            held.retain(|call| !matches!(call, Instruction::Relay { id, .. } if *id == cancelled));
            Some(instruction)
        }
        _ => Some(instruction),
    }
}

/// Ends a generation that is past its limit, if it has no call. To be called whenever one may have ended.
pub fn between_calls<A: Watched>(actor: &mut A, ctx: &mut Context<A>) {
    let Some(Limit { excess: Some(bytes), megabytes, .. }) = actor.health().memory else { return };
    if actor.has_calls() || actor.link().is_ending() {
        return;
    }
    let reason = format!("grew to {}, past its memory_limit_mb of {megabytes}", text::size(bytes));
    actor.link().conclude(Ending::Outgrown, reason);
    // The calls that were held back are dropped with it, which leaves them for the next generation.
    actor.health().memory = None;
    actor.retire(ctx);
}
