//! One call while it is under way, and what is kept of it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Instant;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::Recorder;
use super::policy::Policy;
use crate::actors::calls::{self, Failure};
use crate::actors::registry::Child;
use crate::domain::calls::mask::Mask;
use crate::domain::calls::{CallId, Entry, Method, OWN_SERVER, Outcome, Payload};
use crate::domain::supervision::State;
use crate::protocol::mcp::jsonrpc::{self, Error, Raw};
use crate::util::text;
use crate::util::time::Millis;

const LONGEST_NAME: usize = 512;
const LONGEST_ERROR: usize = 2048;

/// Who makes calls. What is empty is not known.
#[derive(Clone, Default)]
pub struct Caller {
    pub kind: String,
    pub session: String,
    pub cwd: String,
}

pub(super) struct Call {
    pub id: CallId,
    at: Millis,
    began: Instant,
    caller: Rc<Caller>,
    method: Method,
    tool: String,
    is_tool_cut: bool,
    /// As much of them as is kept.
    arguments: String,
    arguments_bytes: usize,
    server: Option<(String, Child)>,
    generation: u64,
    allowed_by: String,
    has_timed_out: bool,
}

/// How a call has ended. The default is that it has not.
#[derive(Default)]
pub struct Ending<'a> {
    outcome: Outcome,
    result: &'a str,
    error: &'a str,
}

/// The hold on a call of whoever sees it through. It ends once, and whatever is said of it later is ignored.
pub struct Recording {
    recorder: Rc<Recorder>,
    call: Rc<RefCell<Call>>,
}

impl<'a> Ending<'a> {
    pub fn failed(outcome: Outcome, error: &'a str) -> Self {
        Self { outcome, result: "", error }
    }
}

impl Recording {
    pub(super) fn new(recorder: Rc<Recorder>, call: Rc<RefCell<Call>>) -> Self {
        Self { recorder, call }
    }

    pub fn method(&self) -> Method {
        self.call.borrow().method
    }

    /// Says what is called. A tool that only passes a call on says so again, and the record has the inner one.
    pub fn is_for(&self, method: Method, tool: &str, arguments: &str) {
        let room = self.recorder.policy().settings.payload_bytes;
        let mut call = self.call.borrow_mut();
        call.method = method;
        call.name(tool);
        text::head(arguments, room).clone_into(&mut call.arguments);
        call.arguments_bytes = arguments.len();
    }

    /// Gives the server's own name for what is called.
    pub fn is_named(&self, own: &str) {
        self.call.borrow_mut().name(own);
    }

    pub fn is_allowed_by(&self, rule: String) {
        self.call.borrow_mut().allowed_by = rule;
    }

    pub fn has_server(&self) -> bool {
        self.call.borrow().server.is_some()
    }

    pub fn goes_to(&self, server: &str, child: &Child) {
        let mut call = self.call.borrow_mut();
        if call.server.as_ref().is_none_or(|(_, known)| known.serial() != child.serial()) {
            call.server = Some((server.to_owned(), child.clone()));
        }
    }

    /// Notes the generation that is about to get it, for a call that is never answered.
    pub fn is_sent(&self, child: &Child) {
        let status = child.status();
        self.call.borrow_mut().generation = if status.state == State::Running { status.generation } else { 0 };
    }

    /// Notes what only the request to the child knows, once that is done.
    pub fn was_served(&self, request: &calls::Call) {
        let mut call = self.call.borrow_mut();
        call.generation = if call.server.is_some() { request.generation() } else { 0 };
        call.has_timed_out = request.has_timed_out();
    }

    pub fn end(&self, ending: Ending) {
        self.recorder.end(&self.call.borrow(), ending);
    }

    pub fn end_with(&self, outcome: Result<&Raw, &Failure>) {
        match outcome {
            Ok(result) => {
                let outcome = if is_error(result) { Outcome::Error } else { Outcome::Ok };
                self.end(Ending { outcome, result: result.get(), error: "" });
            }
            Err(Failure::Refused(error)) => self.end_with_error(error),
            Err(Failure::Unanswered(sentence)) => self.end(Ending::failed(self.failure(), sentence)),
        }
    }

    pub fn end_with_error(&self, error: &Error) {
        self.end(Ending { outcome: self.failure(), result: jsonrpc::raw(error).get(), error: &error.message() });
    }

    fn failure(&self) -> Outcome {
        if self.call.borrow().has_timed_out { Outcome::Timeout } else { Outcome::Error }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // A second panic would end the daemon.
        if !std::thread::panicking() {
            self.end(Ending::failed(Outcome::Cancelled, ""));
        } else if let (Ok(mut under_way), Ok(call)) = (self.recorder.under_way.try_borrow_mut(), self.call.try_borrow())
        {
            under_way.remove(&call.id);
        }
    }
}

/// Whether a tool's result says that it is an error. Few have the words, and only those are parsed.
fn is_error(result: &Raw) -> bool {
    #[derive(Deserialize)]
    struct Flag {
        #[serde(rename = "isError")]
        is_error: bool,
    }
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"isError\""));

    let json = result.get();
    let is_set =
        |at: usize| json[at + KEY.needle().len()..].trim_start_matches([':', ' ', '\t', '\r', '\n']).starts_with('t');
    KEY.find_iter(json.as_bytes()).any(is_set) && serde_json::from_str(json).is_ok_and(|flag: Flag| flag.is_error)
}

impl Call {
    pub fn new(id: CallId, at: Millis, caller: Rc<Caller>) -> Self {
        Self {
            id,
            at,
            began: Instant::now(),
            caller,
            method: Method::Tool,
            tool: String::new(),
            is_tool_cut: false,
            arguments: String::new(),
            arguments_bytes: 0,
            server: None,
            generation: 0,
            allowed_by: String::new(),
            has_timed_out: false,
        }
    }

    fn name(&mut self, tool: &str) {
        text::head(tool, LONGEST_NAME).clone_into(&mut self.tool);
        self.is_tool_cut = tool.len() > LONGEST_NAME;
    }

    /// The one way out for what is known of a call, so that nothing leaves without being masked.
    pub fn describe(&self, ending: &Ending, policy: &mut Policy, take: impl FnOnce(&Entry)) {
        let child = self.server.as_ref().map(|(_, child)| child);
        let server = self.server.as_ref().map_or(OWN_SERVER, |(name, _)| name);
        let child_id = child.map_or("", |child| child.id().as_str());
        let is_withheld = policy.withholds(server, child_id, &self.tool, &self.arguments);
        let unless_withheld = |bytes| if is_withheld { 0 } else { bytes };
        let room = unless_withheld(policy.settings.payload_bytes);
        let mask = policy.mask();

        let history = child.map(|child| child.logs().read());
        // A call that no generation took is explained by the one that did not come up.
        let log = history.as_ref().and_then(|history| match self.generation {
            0 => history.latest(),
            generation => history.of(generation),
        });
        let last_words =
            log.filter(|_| ending.outcome.is_failure() && !is_withheld).map(|it| it.log.before(it.log.end()));
        take(&Entry {
            id: self.id,
            at: self.at,
            micros: self.began.elapsed().as_micros() as u64,
            outcome: ending.outcome,
            method: self.method,
            server,
            tool: mask.apply(&self.tool, self.is_tool_cut),
            kind: &self.caller.kind,
            session: &self.caller.session,
            cwd: &self.caller.cwd,
            allowed_by: &self.allowed_by,
            child: child_id,
            child_serial: child.map_or(0, Child::serial),
            generation: self.generation,
            log_end: log.map_or(0, |it| it.log.end()),
            is_withheld,
            arguments: payload(&self.arguments, self.arguments_bytes, room, mask),
            result: payload(ending.result, ending.result.len(), room, mask),
            error: payload(ending.error, ending.error.len(), unless_withheld(LONGEST_ERROR), mask).text,
            log: mask.apply(last_words.unwrap_or_default(), false),
        });
    }
}

/// What is kept of a text that had this many `bytes`.
fn payload<'a>(whole: &'a str, bytes: usize, room: usize, mask: &Mask) -> Payload<'a> {
    let kept = text::head(whole, room);
    let is_cut = kept.len() < bytes;
    Payload { text: mask.apply(kept, is_cut), bytes: bytes as u64, is_cut }
}
