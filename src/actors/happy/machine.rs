//! The machine's own connection. It tells the phone what can be started here, and takes the calls that start sessions.

use std::rc::Rc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::generation::{CALLS_QUEUED, Shared};
use super::{roster, spawning};
use crate::domain::happy::metadata::MachineView;
use crate::protocol::happy::Trouble;
use crate::protocol::happy::crypto::Cipher;
use crate::protocol::happy::messages::SPAWN_METHOD;
use crate::protocol::happy::socket::{self, Call, Incoming, Scope, Socket, Versioned};

const KEEP_ALIVE: Duration = Duration::from_secs(20);
const SPAWNS_AT_ONCE: usize = 4;

/// Ends well only when the generation is closing.
pub async fn serve(shared: &Rc<Shared>) -> Result<(), Trouble> {
    let id = &shared.pairing.machine_id;
    let scope = Scope::Machine(id);
    let encryption = shared.pairing.account.keys.for_machine();
    let record = shared.relay.open_machine(id, &encryption, &view(shared).await?.metadata(&Value::Null)).await?;
    let (socket, wire) = socket::connect(&shared.relay, scope, &[SPAWN_METHOD]).await?;
    let (metadata, mut state) = Versioned::of(scope, &record, &encryption.cipher);

    let (calls, called) = mpsc::channel(CALLS_QUEUED);
    let wire = wire.run(|incoming| match incoming {
        Incoming::Call(call) => shared.queue_call(&calls, call),
        Incoming::Unreadable => shared.surroundings.board.count_skipped(),
        Incoming::Message { .. } => {}
    });
    let work = async {
        let running = json!({"status": "running", "pid": std::process::id(), "startedAt": shared.host.started_at});
        // Its answer also shows that the relay has taken the method.
        state.write(&socket, |_| running.clone()).await?;
        shared.surroundings.board.set_machine(Some(Ok(())));
        shared.link.remark(&format!("Connected to {}.", shared.pairing.relay));
        tokio::select! {
            outcome = roster::follow(shared) => outcome?,
            outcome = stay_current(shared, &socket, metadata) => outcome?,
            outcome = answer_calls(shared, &socket, &encryption.cipher, called) => outcome?,
        }
        socket.leave().await
    };
    tokio::try_join!(wire, work).map(drop)
}

async fn view(shared: &Shared) -> anyhow::Result<MachineView<'_>> {
    let config = shared.surroundings.services.config();
    let drivable = shared.surroundings.models.drivable_offers().await?;
    Ok(MachineView {
        host: &shared.host,
        providers: drivable.iter().map(|(kind, _)| shared.provider(kind)).collect(),
        default_mode: config.default_mode().ok().flatten().unwrap_or_default(),
        max_mode: config.settings.happy.max_mode,
    })
}

/// Nothing tells of an agent that has been installed, so each sign of life is also a look at what is on offer.
async fn stay_current(shared: &Shared, socket: &Socket, mut metadata: Versioned) -> Result<(), Trouble> {
    let mut config = shared.surroundings.services.config.clone();
    loop {
        config.mark_unchanged();
        socket.machine_alive(&shared.pairing.machine_id).await?;
        let view = view(shared).await?;
        metadata.update(socket, |theirs| view.metadata(theirs)).await?;
        tokio::select! {
            Ok(()) = config.changed() => {}
            () = tokio::time::sleep(KEEP_ALIVE) => {}
        }
    }
}

async fn answer_calls(
    shared: &Shared,
    socket: &Socket,
    cipher: &Cipher,
    mut called: mpsc::Receiver<Call>,
) -> Result<(), Trouble> {
    let answer = |call: Call| async move {
        let spawned = spawning::answer(shared, cipher, &call).await;
        socket.answer(&call, cipher, &json!(spawned)).await
    };
    stream::poll_fn(|context| called.poll_recv(context)).map(Ok).try_for_each_concurrent(SPAWNS_AT_ONCE, answer).await
}
