//! Taking the looks that a [`Vigil`](crate::domain::supervision::Vigil) asks for, and acting on its verdicts.

use actix::prelude::*;

use super::Watched;
use crate::actors::blocking_in_turn;
use crate::domain::supervision::Verdict;
use crate::platform::activity::Activity;

pub(super) fn keep_watch<A: Watched>(actor: &mut A, ctx: &mut Context<A>) {
    if actor.health().looking.is_none() {
        look_later(actor, ctx);
    }
}

/// A caller has stopped waiting for a call that the child has not answered.
pub fn given_up<A: Watched>(actor: &mut A, timed_out: bool, ctx: &mut Context<A>) {
    let health = actor.health();
    health.vigil.given_up();
    if !(timed_out && health.vigil.hurry()) {
        return keep_watch(actor, ctx);
    }
    if let Some(planned) = health.looking.take() {
        ctx.cancel_future(planned);
    }
    look(actor, ctx);
}

fn look_later<A: Watched>(actor: &mut A, ctx: &mut Context<A>) {
    let hang_timeout = actor.hang_timeout();
    let health = actor.health();
    health.looking = Some(ctx.run_later(health.vigil.pause(hang_timeout), look));
}

fn look<A: Watched>(actor: &mut A, ctx: &mut Context<A>) {
    actor.health().looking = None;
    if actor.is_asking() {
        actor.health().answered();
    }
    let has_answered = actor.health().vigil.take_answer();
    if actor.link().is_ending() || !(actor.has_calls() || actor.health().vigil.has_doubt()) {
        // What was seen of this work says nothing of the next.
        actor.health().vigil = Default::default();
        return;
    }
    if has_answered {
        return look_later(actor, ctx);
    }
    let pid = actor.link().pid();
    let reading = async move {
        // Nothing can be seen of a remote server.
        let Some(pid) = pid else { return Activity::Busy };
        blocking_in_turn(move || Ok(Activity::of(pid))).await.unwrap_or_default()
    };
    actor.health().looking = Some(ctx.spawn(fut::wrap_future(reading).map(judge::<A>)));
}

fn judge<A: Watched>(activity: Activity, actor: &mut A, ctx: &mut Context<A>) {
    if actor.link().is_ending() {
        return;
    }
    let horizon = actor.health().vigil.horizon();
    let is_wanted = actor.may_be_serving(horizon);
    match actor.health().vigil.look(activity, is_wanted) {
        Verdict::Wait => {}
        Verdict::Ask(probe) => {
            let id = actor.probe(probe);
            actor.health().vigil.probed(probe, id);
        }
        Verdict::Hung(reason) => return actor.abort(reason.into(), ctx),
    }
    look_later(actor, ctx);
}
