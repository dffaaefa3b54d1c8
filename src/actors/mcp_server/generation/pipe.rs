//! A server that is a process, spoken to over its stdin and stdout.

use std::cell::{Cell, RefCell};

use std::io;
use std::rc::Rc;

use actix::prelude::*;
use bytes::{Buf, BytesMut};
use tokio::net::unix::pipe::Sender;
use tokio_util::codec::FramedRead;
use tokio_util::task::AbortOnDropHandle;

use super::cleanup::Owed;
use super::inbound::our_id;
use super::launch::{self, Launch};
use super::{McpServer, Wire};
use crate::actors::calls::Failure;
use crate::actors::program::{END_PATIENCE, Gone, Program, Stdio};
use crate::actors::{blocking_in_turn, health};
use crate::config::servers::{self, Transport};
use crate::domain::servers::container;
use crate::domain::supervision::Ending;
use crate::platform::log::Source;
use crate::platform::{Termination, system};
use crate::protocol::mcp::framing::{self, Line, Lines, MESSAGE_LIMIT};
use crate::protocol::mcp::jsonrpc::Message;
use crate::protocol::mcp::protocol::Era;

/// How much may wait for a server that is not reading.
const BACKLOG_LIMIT: usize = 2 * MESSAGE_LIMIT;

pub(super) struct Pipe {
    program: Option<Program>,
    stdin: Option<Rc<Stdin>>,
    flush: Option<AbortOnDropHandle<()>>,
    /// Bytes accepted for stdin so far.
    accepted: u64,
    /// The first thing that it was sent is the probe for the modern revision.
    probed: bool,
    stdout: Option<SpawnHandle>,
    end: Option<Termination>,
}

struct Stdin {
    pipe: Sender,
    backlog: RefCell<BytesMut>,
    written: Cell<u64>,
}

impl Stdin {
    /// Writes what the pipe takes now, and returns the rest.
    fn write<'a>(&self, bytes: &'a [u8]) -> io::Result<&'a [u8]> {
        let written = match self.pipe.try_write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
            written => written?,
        };
        self.written.set(self.written.get() + written as u64);
        Ok(&bytes[written..])
    }

    async fn flush(self: Rc<Self>) {
        while !self.backlog.borrow().is_empty() && self.pipe.writable().await.is_ok() {
            let mut backlog = self.backlog.borrow_mut();
            let Ok(written) = self.write(&backlog).map(|rest| backlog.len() - rest.len()) else { return };
            backlog.advance(written);
            if backlog.is_empty() {
                *backlog = BytesMut::new();
            }
        }
    }
}

impl Pipe {
    /// Returns the line's position in stdin, or `None` if too much is waiting already.
    pub fn write(&mut self, line: Vec<u8>, is_probe: bool) -> Option<u64> {
        let stdin = self.stdin.as_ref().filter(|stdin| stdin.backlog.borrow().len() <= BACKLOG_LIMIT)?;
        let offset = self.accepted;
        let mut backlog = stdin.backlog.borrow_mut();
        self.probed |= is_probe && offset == 0;
        self.accepted += line.len() as u64;
        if !backlog.is_empty() {
            backlog.extend_from_slice(&line);
            return Some(offset);
        }
        // A broken pipe is not reported here: the exit will be, and says more.
        backlog.extend_from_slice(stdin.write(&line).unwrap_or(&line));
        if !backlog.is_empty() {
            self.flush = Some(AbortOnDropHandle::new(actix::spawn(stdin.clone().flush())));
        }
        Some(offset)
    }

    /// How many bytes the server has taken from its stdin.
    pub fn consumed(&self) -> u64 {
        self.stdin
            .as_ref()
            .map_or(u64::MAX, |stdin| stdin.written.get().saturating_sub(system::unread_bytes(&stdin.pipe)))
    }

    pub fn has_unread(&self) -> bool {
        self.consumed() < self.accepted
    }

    pub fn stop(&mut self) {
        self.stdin = None;
        self.flush = None;
        if let Some(program) = self.program.take() {
            program.stop();
        }
    }

    pub fn kill(&mut self) {
        self.program = None;
    }
}

impl McpServer {
    pub(super) fn spawn(&mut self, stdio: servers::Stdio, ctx: &mut Context<Self>) {
        let instance = self.instance.clone();
        let link = self.link.clone();
        let owes_cleanup = self.cleanup.is_some();
        let label = self.container_label.get_or_insert_with(container::fresh_label).clone();
        let prepare = async move {
            let services = instance.services.clone();
            let logs = link.logs().clone();
            let mut launch = blocking_in_turn(move || launch::prepare(&instance, &stdio, label, &logs)).await?;
            let cleanup = if launch.cleanup.is_needed() && !owes_cleanup {
                Some(Owed::record(std::mem::take(&mut launch.cleanup), link, &services).await?)
            } else {
                None
            };
            anyhow::Ok((launch, cleanup))
        };
        ctx.spawn(prepare.into_actor(self).map(|prepared, server, ctx| match prepared {
            _ if server.link.is_ending() => ctx.stop(),
            Ok((launch, cleanup)) => {
                server.cleanup = server.cleanup.take().or(cleanup);
                server.start_program(launch, ctx);
            }
            Err(error) => server.fail(Termination::NotStarted(format!("{error:#}")).to_string(), ctx),
        }));
    }

    fn start_program(&mut self, launch: Launch, ctx: &mut Context<Self>) {
        self.may_be_confined = launch.may_be_confined;
        let spawner = &self.instance.services.spawner;
        let started = Program::start(&self.link, spawner, launch.command, Stdio::Piped, ctx.address().recipient())
            .map_err(|error| error.to_string());
        match started {
            Ok((program, Some((stdin, stdout)))) => {
                let stdin = Some(Rc::new(Stdin { pipe: stdin, backlog: RefCell::default(), written: Cell::default() }));
                let stdout = Some(ctx.add_stream(FramedRead::new(stdout, Lines::default())));
                let pipe =
                    Pipe { program: Some(program), stdin, flush: None, accepted: 0, probed: false, stdout, end: None };
                self.connected(Wire::Pipe(pipe), ctx);
            }
            failed => self.fail(Termination::NotStarted(failed.err().unwrap_or_default()).to_string(), ctx),
        }
    }

    /// The process is gone, and all that it wrote has been read.
    fn process_ended(&mut self, ctx: &mut Context<Self>) {
        let Some(Wire::Pipe(mut pipe)) =
            self.wire.take_if(|wire| matches!(wire, Wire::Pipe(Pipe { end: Some(_), .. })))
        else {
            return;
        };
        let consumed = pipe.consumed();
        let end = pipe.end.take().unwrap_or(Termination::KeeperLost);
        for future in [self.handshake.take(), pipe.stdout.take()].into_iter().flatten() {
            ctx.cancel_future(future);
        }

        let choked_on_probe =
            pipe.probed && consumed > 0 && end.is_own_doing() && self.catalog.is_none() && !self.link.is_ending();
        let is_legacy = *self.instance.era.lock() == Some(Era::Legacy);
        if let Transport::Stdio(stdio) = &self.instance.plan.entry.clone().transport
            && choked_on_probe
            && is_legacy
        {
            self.link.remark(&format!("it {end} after server/discover; starting it again with initialize"));
            self.pending.clear();
            return self.spawn(stdio.clone(), ctx);
        }
        self.link.conclude(Ending::Failure, end.to_string());
        // What is still in the pipe, whole, was never seen, so the next generation is the first to get it.
        for (_, pending) in self.pending.extract_if(|_, pending| pending.offset >= consumed) {
            pending.reply.undeliver();
        }
        self.finish(ctx);
    }
}

impl StreamHandler<io::Result<Line>> for McpServer {
    fn handle(&mut self, line: io::Result<Line>, ctx: &mut Context<Self>) {
        match line {
            Ok(Line::Whole(line)) => {
                let text = String::from_utf8_lossy(&line);
                let json = text.trim_start_matches('\u{feff}').as_bytes();
                match Message::each_of_server(json, |message| self.receive(message, None, ctx)) {
                    Ok(()) => {}
                    Err(_) if text.trim().is_empty() => {}
                    Err(_) => self.link.log(Source::Stdout, &format!("{text}\n")),
                }
            }
            Ok(Line::TooLong(outline)) => {
                let error = framing::too_large("server's message");
                self.link.remark(&error.message());
                match Message::parse(&outline) {
                    Ok(Message::Response { id, .. }) => {
                        self.health.answered();
                        self.settle(our_id(&id), Err(Failure::Unanswered(error.message())));
                        health::between_calls(self, ctx);
                    }
                    Ok(Message::Request { id, .. }) => self.respond(id, &Err(error)),
                    _ => {}
                }
            }
            Err(error) => self.fail(format!("could not be read from: {error}"), ctx),
        }
    }

    fn finished(&mut self, ctx: &mut Context<Self>) {
        let Some(Wire::Pipe(pipe)) = &mut self.wire else { return };
        pipe.stdout = None;
        if pipe.end.is_some() {
            return self.process_ended(ctx);
        }
        ctx.run_later(END_PATIENCE, |server, ctx| {
            if matches!(&server.wire, Some(Wire::Pipe(Pipe { stdout: None, .. }))) && !server.link.is_dying() {
                server.fail("closed its stdout".into(), ctx);
            }
        });
    }
}

impl Handler<Gone> for McpServer {
    type Result = ();

    fn handle(&mut self, Gone(end): Gone, ctx: &mut Context<Self>) {
        let Some(Wire::Pipe(pipe)) = &mut self.wire else { return };
        pipe.end = Some(end);
        if pipe.stdout.is_none() {
            return self.process_ended(ctx);
        }
        ctx.run_later(END_PATIENCE, Self::process_ended);
    }
}
