//! A frame of Socket.IO.

use serde_json::Value;

use super::{random_for, seeds};
use crate::protocol::happy::packet::{self, Packet};
use crate::util::text::whole_characters;

pub fn seeds() -> Vec<Vec<u8>> {
    let shapes = seeds::files("tests/happy/vectors/shapes.json").concat();
    let shapes: serde_json::Map<String, Value> = serde_json::from_str(&shapes).unwrap();
    let events = shapes.iter().map(|(name, shape)| packet::event(name, shape, Some(7)));
    seeds::bytes(seeds::strings_in_tests("src/protocol/happy/packet.rs").into_iter().chain(events))
}

pub fn check(input: &[u8]) {
    let frame = &String::from_utf8_lossy(input);
    if let Some(Packet::Event { name, argument, ack }) = Packet::parse(frame) {
        an_event_arrives_as_it_was_sent(name, argument, ack);
    }
    let id = random_for(input).u64(..);
    an_event_arrives_as_it_was_sent(frame.to_string(), frame.as_ref().into(), Some(id));
    assert_eq!(Packet::parse(&packet::ack(id, frame)), Some(Packet::Ack { id, argument: frame.as_ref().into() }));
    half_a_character_costs_only_itself(frame);
}

fn an_event_arrives_as_it_was_sent(name: String, argument: Value, ack: Option<u64>) {
    let arrived = Packet::parse(&packet::event(&name, &argument, ack));
    let Some(Packet::Event { name: its_name, argument: its_argument, ack: its_ack }) = arrived else {
        panic!("what we wrote is no event")
    };
    assert_eq!((its_name, its_ack), (name, ack));
    assert!(its_argument == argument || has_fraction(&argument));
}

/// serde_json may read the last digit of a fraction differently from how it wrote it.
fn has_fraction(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_fraction),
        Value::Object(members) => members.values().any(has_fraction),
        _ => value.is_f64(),
    }
}

fn half_a_character_costs_only_itself(frame: &str) {
    let json = frame.trim_start_matches(|character: char| character.is_ascii_digit());
    let mended = whole_characters(json);
    assert_eq!(whole_characters(&mended), mended);
    match (serde_json::from_str::<Value>(json), serde_json::from_str::<Value>(&mended)) {
        (Ok(_), _) => assert_eq!(mended, json, "valid JSON was changed"),
        (Err(_), Err(error)) => assert!(!error.to_string().contains("surrogate"), "{error}"),
        (Err(_), Ok(_)) => assert_eq!(mended.len(), json.len()),
    }
}
