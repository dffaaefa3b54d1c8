//! The models, efforts and modes that an agent offers.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::util::json::Lenient;
use crate::util::text;

/// Stands for the agent's own choice of model or effort.
pub const DEFAULT: &str = "default";
const MOST_CHOICES: usize = 2048;

/// One setting of an open session.
#[derive(Clone, Default)]
pub struct Choice {
    /// Its id as a configuration option. Without one it has a method of its own.
    pub option: Option<String>,
    pub current: String,
    /// Each value with its display name.
    pub values: Vec<(String, String)>,
}

#[derive(Clone, Default)]
pub struct Options {
    pub model: Choice,
    pub effort: Choice,
    pub mode: Choice,
}

impl Choice {
    fn new(option: Option<&str>, current: &Value, listed: &Value, key: &str) -> Self {
        let ungrouped = listed
            .items()
            .iter()
            .flat_map(|entry| entry.get("options").map_or(std::slice::from_ref(entry), Lenient::items));
        let values = ungrouped.take(MOST_CHOICES).filter_map(|entry| {
            let value = entry[key].as_str()?;
            Some((value.to_owned(), entry["name"].as_str().unwrap_or(value).to_owned()))
        });
        Self { option: option.map(str::to_owned), current: current.text().to_owned(), values: values.collect() }
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> + Clone {
        self.values.iter().map(|(value, _)| value.as_str())
    }

    pub fn has(&self, value: &str) -> bool {
        self.ids().any(|known| known == value)
    }
}

impl Options {
    /// Takes in a result or an update that may say what is on offer.
    pub fn absorb(&mut self, said: &Value) {
        if let Some(models) = said.get("models").filter(|models| models.is_object()) {
            self.model = Choice::new(None, &models["currentModelId"], &models["availableModels"], "modelId");
        }
        if let Some(modes) = said.get("modes").filter(|modes| modes.is_object()) {
            self.mode = Choice::new(None, &modes["currentModeId"], &modes["availableModes"], "id");
        }
        if let Some(mode) = said["currentModeId"].as_str() {
            self.mode.current = mode.to_owned();
        }
        let Some(options) = said["configOptions"].as_array() else { return };
        for (category, names, choice) in [
            ("model", &["model"][..], &mut self.model),
            ("thought_level", &["thought_level", "effort", "reasoning_effort"], &mut self.effort),
            ("mode", &["mode"], &mut self.mode),
        ] {
            match find_option(options, category, names) {
                Some(option) => {
                    *choice = Choice::new(option["id"].as_str(), &option["currentValue"], &option["options"], "value")
                }
                None if choice.option.is_some() => *choice = Choice::default(),
                None => {}
            }
        }
    }
}

/// ACP leaves the category optional. An option without one is known by its id, or by the name that it is shown with.
fn find_option<'a>(options: &'a [Value], category: &str, names: &[&str]) -> Option<&'a Value> {
    let is_known = |name: &Value| names.contains(&name.text().to_lowercase().replace([' ', '-'], "_").as_str());
    let is_named =
        |option: &&Value| option["category"].is_null() && (is_known(&option["id"]) || is_known(&option["name"]));
    options.iter().find(|option| option["category"] == category).or_else(|| options.iter().find(is_named))
}

/// Fails with the choices unless the value is one of them.
pub fn require<'a>(what: &str, value: &str, choices: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    ensure!(
        value == DEFAULT || choices.clone().any(|choice| choice == value),
        "The agent does not offer the {what} {:?}. The choices are: {}",
        text::shorten(value, 200),
        listed(choices)
    );
    Ok(())
}

pub fn listed<'a>(choices: impl Iterator<Item = &'a str>) -> String {
    let choices: Vec<_> = choices.filter(|choice| *choice != DEFAULT).chain([DEFAULT]).collect();
    text::shorten(&choices.join(", "), 4000)
}

/// What sessions of one kind have shown.
#[derive(Clone, Default, PartialEq)]
pub struct Offer {
    pub default_model: Option<String>,
    pub models: Vec<Model>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "OfferedModel")]
pub struct Model {
    pub id: String,
    pub name: String,
    /// Known only once the model has been chosen in some session.
    pub efforts: Option<Vec<String>>,
    pub default_effort: Option<String>,
}

impl Offer {
    /// `is_untouched` says that the options are as a new session had them.
    pub fn learn(&mut self, Options { model, effort, .. }: &Options, is_untouched: bool) {
        let only = [(DEFAULT.to_owned(), "Default".to_owned())];
        let (values, current) =
            if model.values.is_empty() { (&only[..], DEFAULT) } else { (&model.values[..], model.current.as_str()) };
        let learn = |(id, name): &(String, String)| {
            let known = self.models.iter().find(|known| known.id == *id).cloned().unwrap_or_default();
            let mut model = Model { id: id.clone(), name: name.clone(), ..known };
            if id == current {
                model.efforts = Some(effort.ids().map(str::to_owned).collect());
                if is_untouched {
                    model.default_effort = Some(effort.current.clone()).filter(|effort| !effort.is_empty());
                }
            }
            model
        };
        self.models = values.iter().map(learn).collect();
        if is_untouched {
            self.default_model = Some(current.to_owned());
        }
    }

    pub fn model(&self, id: &str) -> Option<&Model> {
        let find = |id: &str| self.models.iter().find(|model| model.id == id);
        find(id).or_else(|| find(self.default_model.as_deref().filter(|_| id == DEFAULT)?))
    }

    pub fn default_model(&self) -> &str {
        self.default_model.as_deref().unwrap_or(DEFAULT)
    }

    pub fn check(&self, model: &str, effort: Option<&str>) -> Result<()> {
        require("model", model, self.models.iter().map(|model| model.id.as_str()))?;
        let efforts = self.model(model).and_then(|model| model.efforts.as_deref()).unwrap_or_default();
        require("effort", effort.unwrap_or(DEFAULT), efforts.iter().map(String::as_str))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn configuration_options_outrank_the_older_lists_and_may_be_grouped() {
        let mut options = Options::default();
        options.absorb(&json!({
            "models": {"currentModelId": "a[low]", "availableModels": [{"modelId": "a[low]"}]},
            "modes": {"currentModeId": "plan", "availableModes": [{"id": "plan"}]},
            "configOptions": [{"id": "m", "category": "model", "currentValue": "a", "options": [
                {"group": "g", "options": [{"value": "a"}, {"value": "b"}]},
            ]}],
        }));
        assert_eq!(options.model.ids().collect::<Vec<_>>(), ["a", "b"]);
        assert_eq!((options.model.option.as_deref(), options.mode.option.as_deref()), (Some("m"), None));

        let mut offer = Offer::default();
        offer.learn(&options, true);
        assert!(offer.check("b", Some(DEFAULT)).is_ok());
        assert!(offer.check("c", None).unwrap_err().to_string().ends_with("a, b, default"));
    }
}
