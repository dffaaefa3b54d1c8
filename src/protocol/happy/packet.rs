//! The packets of Socket.IO 5 over Engine.IO 4, in the default namespace. One text frame is one packet.

use serde_json::{Value, json};

use crate::util::text;

pub const PONG: &str = "3";
pub const LEAVE: &str = "41";

#[derive(Debug, PartialEq)]
pub enum Packet {
    /// The transport is open.
    Open,
    Ping,
    Admitted,
    Refused,
    Closed,
    Event {
        name: String,
        argument: Value,
        ack: Option<u64>,
    },
    Ack {
        id: u64,
        argument: Value,
    },
}

impl Packet {
    pub fn parse(frame: &str) -> Option<Self> {
        let (kind, rest) = frame.split_at_checked(if frame.starts_with('4') { 2 } else { 1 })?;
        match kind {
            "0" => Some(Self::Open),
            "1" | "41" => Some(Self::Closed),
            "2" => Some(Self::Ping),
            "40" => Some(Self::Admitted),
            "44" => Some(Self::Refused),
            "42" => {
                let (ack, mut items) = id_and_items(rest)?;
                let name = items.next()?.as_str()?.to_owned();
                Some(Self::Event { name, argument: items.next().unwrap_or_default(), ack })
            }
            "43" => {
                let (id, mut items) = id_and_items(rest)?;
                Some(Self::Ack { id: id?, argument: items.next().unwrap_or_default() })
            }
            _ => None,
        }
    }
}

fn id_and_items(body: &str) -> Option<(Option<u64>, impl Iterator<Item = Value>)> {
    let (id, array) = body.split_at(body.find('[')?);
    let id = if id.is_empty() { None } else { Some(id.parse().ok()?) };
    let items: Vec<Value> = serde_json::from_str(&text::whole_characters(array)).ok()?;
    Some((id, items.into_iter()))
}

pub fn join(credentials: &Value) -> String {
    format!("40{credentials}")
}

pub fn event(name: &str, argument: &Value, ack: Option<u64>) -> String {
    format!("42{}{}", ack.map(|id| id.to_string()).unwrap_or_default(), json!([name, argument]))
}

pub fn ack(id: u64, answer: &str) -> String {
    format!("43{id}{}", json!([answer]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_one_packet_or_unreadable() {
        let named = |argument, ack| Some(Packet::Event { name: "e".into(), argument, ack });
        for (frame, expected) in [
            (r#"0{"sid":"e1"}"#, Some(Packet::Open)),
            ("2", Some(Packet::Ping)),
            (r#"40{"sid":"c1"}"#, Some(Packet::Admitted)),
            (r#"44{"message":"No"}"#, Some(Packet::Refused)),
            ("41", Some(Packet::Closed)),
            (r#"42["e"]"#, named(Value::Null, None)),
            (r#"420["e",{"a":[1]}]"#, named(json!({"a": [1]}), Some(0))),
            (r#"437[5]"#, Some(Packet::Ack { id: 7, argument: json!(5) })),
            ("", None),
            ("4", None),
            ("4é", None),
            ("42[]", None),
            ("43[5]", None),
            (r#"42/other,["e"]"#, None),
            (r#"42["e""#, None),
        ] {
            assert_eq!(Packet::parse(frame), expected, "{frame}");
        }
    }

    #[test]
    fn an_event_has_its_ack_ahead_of_its_array() {
        assert_eq!(event("e", &json!({}), None), r#"42["e",{}]"#);
        assert_eq!(event("e", &json!({}), Some(7)), r#"427["e",{}]"#);
        assert_eq!(ack(0, "AA=="), r#"430["AA=="]"#);
    }
}
