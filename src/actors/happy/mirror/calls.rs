//! The phone's calls to a session. The relay neither queues nor retries one, so each is done at most once.

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Connection;
use crate::actors::session::Owner;
use crate::actors::session::messages::WithdrawQuestion;
use crate::domain::happy::waiting::Request;
use crate::domain::sessions::Action;
use crate::domain::sessions::questions::Answers;
use crate::protocol::happy::Trouble;
use crate::protocol::happy::crypto;
use crate::protocol::happy::messages::{ReplyStatus, SessionCall};
use crate::protocol::happy::socket::Call;
use crate::util::refusal::Refusable;

/// Ends only with trouble.
pub async fn answer(connection: &Connection<'_>, mut called: mpsc::Receiver<Call>) -> Result<(), Trouble> {
    while let Some(call) = called.recv().await {
        let _answering = connection.answering.lock().await;
        let answer = answer_one(connection, &call).await?;
        connection.socket.answer(&call, &connection.cipher, &answer).await?;
    }
    Ok(())
}

async fn answer_one(connection: &Connection<'_>, call: &Call) -> Result<Value, Trouble> {
    let shared = connection.shared;
    let params = connection.cipher.open::<Value>(&call.sealed);
    let Some(wanted) = params.and_then(|params| SessionCall::parse(&call.method, &params)) else {
        shared.surroundings.board.count_skipped();
        return Ok(json!({"error": "The call cannot be read."}));
    };
    let fingerprint = crypto::fingerprint(&call.sealed);
    if !shared.is_done(&fingerprint).await? {
        shared.note_done(fingerprint.clone()).await?;
        if let Err(why) = carry_out(connection, wanted).await {
            // The app does not show the error of most calls.
            connection.remark(&fingerprint, why.to_string()).await?;
            return Ok(json!({"error": why.to_string()}));
        }
    }
    Ok(json!({"success": true, "message": "Done."}))
}

async fn carry_out(connection: &Connection<'_>, call: SessionCall) -> Refusable {
    let sessions = &connection.shared.surroundings.sessions;
    match call {
        SessionCall::Abort => sessions.open(connection.session).await?.abort(None, None).await.map(drop),
        SessionCall::Archive => {
            let owner = sessions.owner(connection.session).await?;
            if let Owner::Actor(session) = &owner {
                session.halt().await?;
            }
            sessions.act(&owner, Action::SetArchived(true), None).await
        }
        SessionCall::Verdict(verdict) => {
            resolve(connection, &verdict.id, |request| request.verdict(verdict.approved).map(Some)).await
        }
        SessionCall::Reply(reply) if reply.status == ReplyStatus::Cancelled => {
            resolve(connection, &reply.id, |_| Ok(None)).await
        }
        SessionCall::Reply(reply) => {
            resolve(connection, &reply.id.clone(), |request| request.answers(reply).map(Some)).await
        }
    }
}

/// With no answers, the request is called off. One that is no longer open has been answered at the desk meanwhile.
async fn resolve(
    connection: &Connection<'_>,
    id: &str,
    answers: impl FnOnce(&Request) -> Refusable<Option<Answers>>,
) -> Refusable {
    let sessions = &connection.shared.surroundings.sessions;
    let (tree, _) = super::read(connection.shared, connection.session).await?;
    let Some(request) = tree.as_ref().and_then(|tree| tree.open_request(id)) else { return Ok(()) };
    let asker = sessions.open(&request.row.id).await?;
    let request_id = request.item.request_id.clone();
    match answers(&request)? {
        Some(answers) => sessions.act(&Owner::Actor(asker), Action::Answer { request_id, answers }, None).await,
        None => asker.ask(WithdrawQuestion(request_id)).await,
    }
}
