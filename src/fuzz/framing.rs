//! A stream of JSON-RPC messages.

use bytes::BytesMut;
use tokio_util::codec::Decoder;

use super::{random_for, seeds};
use crate::protocol::mcp::batch;
use crate::protocol::mcp::framing::{Line, Lines};
use crate::protocol::mcp::jsonrpc::{self, Message};
use crate::util::files::BOM;

/// An outline is cut off at this length.
const OUTLINE_LIMIT: usize = 4096;

pub fn seeds() -> Vec<Vec<u8>> {
    let sources = ["framing", "jsonrpc", "batch"].map(|name| format!("src/protocol/mcp/{name}.rs"));
    let mut seeds = seeds::bytes(sources.iter().flat_map(|source| seeds::strings_in_tests(source)));
    let params = serde_json::json!({"name": "echo", "arguments": {"text": "é\n", "list": [1, {"id": 2}]}});
    let messages = [
        jsonrpc::request(1, "tools/call", &params),
        jsonrpc::notification("notifications/progress", &params),
        jsonrpc::response("a", &Ok(jsonrpc::raw(&params))),
        jsonrpc::response(2, &Err(jsonrpc::Error::internal("No.").with_data(&params))),
    ];
    seeds.extend([messages.concat(), batch::join(&messages)]);
    seeds.extend(messages);
    seeds
}

pub fn check(stream: &[u8]) {
    let lines: Vec<_> =
        stream.split_inclusive(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line)).collect();
    every_line_comes_out_however_the_stream_is_cut(stream, &lines);

    let mut relayed = Vec::new();
    for line in lines {
        let parts = batch::split(line).and_then(Result::ok).unwrap_or_else(|| vec![line]);
        for part in parts {
            if let Ok(message) = Message::parse(part) {
                a_message_is_known_by_its_outline(part, &message);
                relayed.push(relay(&message));
            }
        }
        let _ = Message::each_of_server(line, |message| drop(encoded(&message)));
    }
    a_batch_holds_its_messages(&relayed);
}

#[derive(Debug, PartialEq)]
enum Frame {
    Whole(Vec<u8>),
    Outline(Vec<u8>),
}

/// Drives the decoder as `FramedRead` does. `read` says how many of the remaining bytes come next.
fn frames(mut stream: &[u8], limit: usize, mut read: impl FnMut(usize) -> usize) -> Vec<Frame> {
    let mut decoder = Lines::with_limit(limit);
    let mut buffer = BytesMut::new();
    let mut lines = Vec::new();
    while !stream.is_empty() {
        buffer.extend_from_slice(stream.split_off(..read(stream.len())).unwrap());
        lines.extend(std::iter::from_fn(|| decoder.decode(&mut buffer).unwrap()));
        assert!(buffer.len() <= limit, "more than the limit is held");
    }
    lines.extend(std::iter::from_fn(|| decoder.decode_eof(&mut buffer).unwrap()));
    let frame = |line| match line {
        Line::Whole(line) => Frame::Whole(line.to_vec()),
        Line::TooLong(outline) => Frame::Outline(outline),
    };
    lines.into_iter().map(frame).collect()
}

fn every_line_comes_out_however_the_stream_is_cut(stream: &[u8], lines: &[&[u8]]) {
    let mut random = random_for(stream);
    let limit = random.usize(..=stream.len());
    let at_once = frames(stream, limit, |left| left);
    assert_eq!(frames(stream, limit, |left| random.usize(1..=left.min(64))), at_once);
    assert_eq!(at_once.len(), lines.len(), "a line was lost or made up");
    for (frame, line) in at_once.iter().zip(lines) {
        match frame {
            Frame::Whole(whole) => assert!(whole == line && line.len() <= limit),
            Frame::Outline(outline) => assert!(line.len() > limit && outline.len() <= OUTLINE_LIMIT),
        }
    }
}

/// What it takes to answer a message, or to find who waits for it.
fn address(message: &Message) -> (Option<&str>, Option<&str>) {
    match message {
        Message::Request { id, method, .. } => (Some(id.get()), Some(method)),
        Message::Notification { method, .. } => (None, Some(method)),
        Message::Response { id, .. } => (Some(id.get()), None),
    }
}

fn a_message_is_known_by_its_outline(json: &[u8], message: &Message) {
    for line in [[json, b"\n"].concat(), [BOM.as_bytes(), json, b"\r\n"].concat()] {
        let [Frame::Outline(outline)] = &frames(&line, 0, |left| left)[..] else { panic!("it has no outline") };
        if line.len() < OUTLINE_LIMIT {
            assert_eq!(Message::parse(outline).ok().as_ref().map(address), Some(address(message)));
        }
    }
}

fn encoded(message: &Message) -> Vec<u8> {
    let line = match message {
        Message::Request { id, method, params } => jsonrpc::request(id, method, params),
        Message::Notification { method, params } => jsonrpc::notification(method, params),
        Message::Response { id, outcome } => jsonrpc::response(id, outcome),
    };
    let first_break = line.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
    assert_eq!(first_break, Some(line.len() - 1), "a message is one line");
    line
}

/// The next reader gets the same message.
fn relay(message: &Message) -> Vec<u8> {
    let line = encoded(message);
    let Ok(received) = Message::parse(&line) else { panic!("what we wrote is no message") };
    assert_eq!(address(&received), address(message));
    assert_eq!(encoded(&received), line);
    line
}

fn a_batch_holds_its_messages(lines: &[Vec<u8>]) {
    let mut delivered = Vec::new();
    let outcome = Message::each_of_server(&batch::join(lines), |message| delivered.push(encoded(&message)));
    if (1..=batch::MOST_MESSAGES).contains(&lines.len()) {
        assert_eq!(delivered, lines);
    } else {
        assert!(outcome.is_err() && delivered.is_empty());
    }
}
