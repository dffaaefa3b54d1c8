//! An agent's questions at the command line.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use tokio::sync::mpsc;

use crate::cli::client::{Client, encode};
use crate::cli::output::{self, BOLD, DIM, PLAIN, WARN};
use crate::domain::sessions::questions::{Answers, Question};
use crate::wire::Empty;
use crate::wire::actions::UserInput;
use crate::wire::sessions::InputRequest;

/// A question, and a line for each of its options.
pub fn lines(question: &Question) -> Vec<String> {
    let mut lines = vec![question.question.clone()];
    for (number, option) in (1..).zip(&question.options) {
        lines.push(format!("  {number}. {}  {}", option.label, option.description));
    }
    lines
}

fn ask(question: &Question) {
    for (index, line) in lines(question).iter().enumerate() {
        output::aside(if index == 0 { BOLD } else { PLAIN }, line);
    }
}

/// Shows a request that cannot be answered here.
pub fn hint(session: &str, request: &InputRequest) {
    for question in &request.questions {
        ask(question);
    }
    output::aside(DIM, how_to_answer(session, request));
}

/// The command names the request, so that it cannot answer one that has taken its place.
pub fn how_to_answer(session: &str, request: &InputRequest) -> String {
    let request = &request.request_id;
    format!("Answer with `mainstay sessions answer {session} ANSWER --request {request}`, or in `mainstay open`.")
}

/// What was typed, as the labels that it stands for.
fn chosen(question: &Question, typed: &str) -> Vec<String> {
    let labels: Vec<_> = question.options.iter().map(|option| option.label.as_str()).collect();
    let label = |word: &str| {
        let named = labels.iter().find(|label| label.eq_ignore_ascii_case(word));
        let numbered = || labels.get(word.parse::<usize>().ok()?.checked_sub(1)?);
        named.or_else(numbered).map_or(word, |label| label).to_owned()
    };
    let is_list = question.multi_select && !labels.contains(&typed);
    typed.split(|c| is_list && c == ',').map(str::trim).filter(|word| !word.is_empty()).map(label).collect()
}

pub async fn answer(client: &Client, session: &str, request: &InputRequest, typed: &[String]) -> Result<Empty> {
    let questions = &request.questions;
    ensure!(
        typed.len() <= questions.len(),
        "that is more answers than the {} that it asks for. Put each in quotes",
        questions.len()
    );
    let answers = questions.iter().zip(typed).map(|(question, typed)| (question.id.clone(), chosen(question, typed)));
    client.submit(&route(session, request), &UserInput { answers: answers.collect(), decline: false }).await
}

pub async fn decline(client: &Client, session: &str, request: &InputRequest) -> Result<Empty> {
    client.submit(&route(session, request), &UserInput { answers: Answers::new(), decline: true }).await
}

fn route(session: &str, request: &InputRequest) -> String {
    format!("/sessions/{}/user-input/{}", encode(session), encode(&request.request_id))
}

struct OpenRequest {
    session: String,
    request: InputRequest,
}

/// The requests that are open, put to the person at the terminal one part at a time.
#[derive(Default)]
pub struct Asking {
    open: VecDeque<OpenRequest>,
    typed: Vec<String>,
    keyboard: Option<mpsc::Receiver<String>>,
}

impl Asking {
    pub fn add(&mut self, session: &str, request: InputRequest) {
        self.open.push_back(OpenRequest { session: session.to_owned(), request });
        if self.open.len() == 1 {
            self.begin();
        }
    }

    pub fn remove(&mut self, request_id: &str) {
        let Some(index) = self.open.iter().position(|open| open.request.request_id == request_id) else { return };
        self.open.remove(index);
        if index == 0 {
            self.begin();
        }
    }

    fn begin(&mut self) {
        self.typed.clear();
        // What was typed before the question was shown is no answer to it.
        while self.keyboard.as_mut().is_some_and(|keyboard| keyboard.try_recv().is_ok()) {}
        if let Some(question) = self.open.front().and_then(|open| open.request.questions.first()) {
            ask(question);
        }
    }

    /// Takes one line, and never returns while there is nothing to ask.
    pub async fn converse(&mut self, client: &Client) {
        let keyboard = self.keyboard.get_or_insert_with(read_lines);
        let Some(OpenRequest { session, request }) = self.open.front() else { return std::future::pending().await };
        if self.typed.len() < request.questions.len() {
            let Some(line) = keyboard.recv().await else { return std::future::pending().await };
            self.typed.push(line);
        }
        if let Some(next) = request.questions.get(self.typed.len()) {
            return ask(next);
        }
        match answer(client, session, request, &self.typed).await {
            Ok(Empty {}) => {
                self.open.pop_front();
            }
            Err(refusal) => output::aside(WARN, format!("{refusal:#}")),
        }
        self.begin();
    }
}

/// On a thread that nobody joins, since a read of a terminal cannot be cancelled.
fn read_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(16);
    if crate::platform::terminal::is_in_foreground() {
        std::thread::spawn(move || {
            std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
        });
    }
    lines
}
