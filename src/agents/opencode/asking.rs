//! Having opencode ask before it uses some tools, and still refuse what the user's own rules deny.
//!
//! Its rules are a list in which the last match counts, and a variable can only be merged over them. So opencode is asked
//! for the user's rules, and they are given again after ours, with each `allow` made an `ask`.

use std::ffi::OsStr;

use anyhow::{Result, anyhow};
use glob::Pattern;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value, json};

use crate::agents::native::Asking;
use crate::platform::Environment;

pub const ASKING: Asking = Asking { show_settings: &["debug", "config", "--pure"], amend };

/// Is merged over the rules for all of opencode's agents.
const RULES_VARIABLE: &str = "OPENCODE_PERMISSION";
/// Is merged over all of its settings.
const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

fn amend(settings: &Value, tools: &[&str], environment: &mut Environment) -> Result<()> {
    let mut rules = object_in(environment, RULES_VARIABLE)?;
    for &tool in tools {
        let own = patterns(&settings["permission"], tool);
        rules[tool] = "ask".into();
        if !own.is_empty() {
            rules[last_key(tool)] = as_questions([("*", "ask")].into_iter().chain(own));
        }
    }
    environment.insert(RULES_VARIABLE.into(), rules.to_string().into());

    // An agent's own rules come after those for all.
    let mut amendments = object_in(environment, SETTINGS_VARIABLE)?;
    let mut is_amended = false;
    for (name, agent) in settings["agent"].as_object().into_iter().flatten() {
        for &tool in tools {
            let own = patterns(&agent["permission"], tool);
            if own.iter().any(|(_, action)| *action == "allow") {
                object_at(&mut amendments, &["agent", name, "permission"])[last_key(tool)] = as_questions(own);
                is_amended = true;
            }
        }
    }
    if is_amended {
        environment.insert(SETTINGS_VARIABLE.into(), amendments.to_string().into());
    }
    Ok(())
}

/// A key that the user has keeps its place in the list. This one matches the same tool, and so comes last.
fn last_key(tool: &str) -> String {
    format!("{tool} *")
}

/// Each pattern of the rules that are about a tool, with its action, in order.
fn patterns<'a>(rules: &'a Value, tool: &str) -> Vec<(&'a str, &'a str)> {
    let mut found = Vec::new();
    for (key, rule) in rules.as_object().into_iter().flatten() {
        if Pattern::new(key.trim_end_matches(" *")).is_ok_and(|key| key.matches(tool)) {
            found.extend(rule.as_str().map(|action| ("*", action)));
            let by_pattern = rule.as_object().into_iter().flatten();
            found.extend(by_pattern.filter_map(|(pattern, action)| Some((pattern.as_str(), action.as_str()?))));
        }
    }
    found
}

fn as_questions<'a>(patterns: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    let mut rules = Map::new();
    for (pattern, action) in patterns {
        rules.shift_remove(pattern);
        rules.insert(pattern.to_owned(), if action == "deny" { "deny" } else { "ask" }.into());
    }
    rules.into()
}

/// What the user has set a variable to.
fn object_in(environment: &Environment, variable: &str) -> Result<Value> {
    let text = environment.get(OsStr::new(variable)).map(|text| text.to_string_lossy()).unwrap_or_default();
    let root =
        CstRootNode::parse(&text, &ParseOptions::default()).map_err(|why| anyhow!("{variable} is not JSON: {why}"))?;
    Ok(root.to_serde_value().filter(Value::is_object).unwrap_or_else(|| json!({})))
}

/// Makes an object of whatever is not one on the way there.
fn object_at<'a>(mut value: &'a mut Value, keys: &[&str]) -> &'a mut Value {
    for key in keys {
        value = &mut value[key];
        match value {
            Value::Object(_) => {}
            // The short form of a rule for everything.
            Value::String(action) => *value = json!({"*": action}),
            _ => *value = json!({}),
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As text, since the order counts.
    fn amended(settings: Value, variable: &str) -> Option<String> {
        let mut environment = Environment::default();
        amend(&settings, &["bash"], &mut environment).unwrap();
        environment.get(OsStr::new(variable)).map(|text| text.to_string_lossy().into_owned())
    }

    #[test]
    fn what_is_denied_stays_so_and_all_else_is_asked_about() {
        for (own, last) in [
            (json!({"bash": "allow"}), r#"{"*":"ask"}"#),
            (json!({"*": "deny", "read": "allow"}), r#"{"*":"deny"}"#),
            (json!({"bash": {"rm *": "deny"}}), r#"{"*":"ask","rm *":"deny"}"#),
            (json!({"*": "deny", "bash": {"git *": "allow"}}), r#"{"*":"deny","git *":"ask"}"#),
            (json!({"bash": {"rm *": "deny"}, "b*": "allow"}), r#"{"rm *":"deny","*":"ask"}"#),
        ] {
            let rules = amended(json!({"permission": own}), RULES_VARIABLE).unwrap();
            assert_eq!(rules, format!(r#"{{"bash":"ask","bash *":{last}}}"#));
        }
        assert_eq!(amended(json!({"permission": {"edit": "deny"}}), RULES_VARIABLE).unwrap(), r#"{"bash":"ask"}"#);
    }

    #[test]
    fn an_agents_own_allowance_is_asked_about_too() {
        let with = |permission| amended(json!({"agent": {"build": {"permission": permission}}}), SETTINGS_VARIABLE);
        assert_eq!(with(json!({"bash": "deny"})), None);
        assert_eq!(
            with(json!({"*": "allow", "bash": {"rm *": "deny"}})).unwrap(),
            r#"{"agent":{"build":{"permission":{"bash *":{"*":"ask","rm *":"deny"}}}}}"#
        );
    }
}
