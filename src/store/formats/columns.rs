//! Which type each column of JSON holds, for `doctor` and for the test that freezes their shapes.

use anyhow::Result;
use serde_json::Value;

use super::{
    Adopted, Browser, Call, ExternalCall, Facts, Format, LogLine, Message, Mirror, Observation, Offer, PastTurn, Plan,
    Project, Provider, Review, Row, Script, Setup, Span, Workflow, Workspace,
};
use crate::store::{Column, Database};

struct Typed {
    /// What the user calls a row.
    noun: &'static str,
    column: Column,
    decodes: fn(&[u8]) -> bool,
    #[cfg(test)]
    shape: fn(&mut schemars::SchemaGenerator) -> schemars::Schema,
}

impl Typed {
    fn new<T: Format>(noun: &'static str, table: &'static str, name: &'static str) -> Self {
        Self {
            noun,
            column: Column { table, name, key: "id", condition: "true" },
            decodes: |json| T::decode(json).is_some(),
            #[cfg(test)]
            shape: schemars::SchemaGenerator::subschema_for::<T::OnDisk>,
        }
    }

    fn keyed_by(mut self, key: &'static str) -> Self {
        self.column.key = key;
        self
    }

    fn only(mut self, condition: &'static str) -> Self {
        self.column.condition = condition;
        self
    }
}

fn columns() -> Vec<Typed> {
    vec![
        Typed::new::<Observation>("the agent's session", "conversations", "observation")
            .keyed_by("agent_id")
            .only("observation IS NOT NULL"),
        Typed::new::<Plan>("the launch", "launches", "launch"),
        Typed::new::<Provider>("the limits of", "providers", "state").keyed_by("kind"),
        Typed::new::<Project>("the project", "documents", "body").only("shelf = 'projects'"),
        Typed::new::<Workspace>("the workspace", "documents", "body").only("shelf = 'workspaces'"),
        Typed::new::<Offer>("the models of", "documents", "body").only("shelf = 'offers'"),
        Typed::new::<Browser>("the browser", "documents", "body").only("shelf = 'browsers'"),
        Typed::new::<Adopted>("the rule", "documents", "body").only("shelf = 'rules'"),
        Typed::new::<Mirror>("the phone's copy of the session", "documents", "body").only("shelf = 'mirrors'"),
        Typed::new::<Row>("the session", "conversations", "row"),
        Typed::new::<Facts>("the session", "conversations", "facts"),
        Typed::new::<Setup>("the session", "setups", "setup").keyed_by("session"),
        Typed::new::<PastTurn>("a turn of the session", "turns", "turn").keyed_by("session"),
        Typed::new::<Message>("a message of the session", "entries", "body").keyed_by("session").only("sort != 1"),
        Typed::new::<Review>("a review of the session", "entries", "body").keyed_by("session").only("sort = 1"),
        Typed::new::<Span>("a span of the session", "spans", "span").keyed_by("session"),
        Typed::new::<Value>("an answer of the session", "mutations", "answer").keyed_by("session"),
        Typed::new::<ExternalCall>("the external call", "external_calls", "call"),
        Typed::new::<Workflow>("the workflow", "workflows", "run"),
        Typed::new::<Script>("the script of the workflow", "workflows", "script"),
        Typed::new::<Value>("the result of the workflow", "workflows", "result").only("result IS NOT NULL"),
        Typed::new::<Call>("a call of the workflow", "workflow_calls", "call").keyed_by("workflow"),
        Typed::new::<LogLine>("a line of the workflow", "workflow_log", "line").keyed_by("workflow"),
    ]
}

/// Names each row that cannot be decoded, with its table and column.
pub fn damaged_rows(database: &Database) -> Result<Vec<String>> {
    let mut damaged = Vec::new();
    for Typed { noun, column, decodes, .. } in columns() {
        for key in database.undecodable(&column, decodes)? {
            damaged.push(format!("{noun} {key} ({}.{})", column.table, column.name));
        }
    }
    Ok(damaged)
}

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;
    use schemars::transform::RecursiveTransform;
    use serde_json::{Map, json};

    use super::*;

    const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/store/formats/schema.json");

    fn shapes() -> Value {
        let without_comments = RecursiveTransform(|schema: &mut schemars::Schema| {
            schema.remove("description");
        });
        let mut generator = SchemaSettings::default().with_transform(without_comments).into_generator();
        let mut places = Map::new();
        for Typed { column: Column { table, name, condition, .. }, shape, .. } in columns() {
            places.insert(format!("{table}.{name} where {condition}"), shape(&mut generator).into());
        }
        places.insert(
            "a line of the spool".into(),
            generator.subschema_for::<crate::agents::spool::Entry<Value>>().into(),
        );
        json!({"places": places, "$defs": generator.take_definitions(true)})
    }

    #[test]
    fn what_is_stored_keeps_its_shape() {
        let shapes = serde_json::to_string_pretty(&shapes()).unwrap() + "\n";
        if std::env::var_os("FREEZE").is_some() {
            std::fs::write(FROZEN, &shapes).unwrap();
        }
        let frozen = std::fs::read_to_string(FROZEN).unwrap();
        assert!(
            shapes == frozen,
            "A stored type has changed. If released data still decodes as it did, or a migration sees to that, \
             run this again with FREEZE=1.\n{}",
            similar::TextDiff::from_lines(&frozen, &shapes).unified_diff()
        );
    }
}
