//! What a server has, as it said it ([`Catalog`]) and as Mainstay offers it ([`Offer`]).

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::aliases::Aliases;
use super::headers::Mirror;
use super::jsonrpc::{self, Object, Raw};
use super::protocol::Era;
use super::{names, schema};
use crate::util::{ids, text};

/// The lists that a server keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The key of the items in a result.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
        }
    }

    pub fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources | Self::Templates => "resources",
        }
    }

    /// The notification that announces a change.
    pub fn changed(self) -> String {
        format!("notifications/{}/list_changed", self.capability())
    }

    /// The key that asks for that notification in `subscriptions/listen`.
    pub fn filter(self) -> String {
        format!("{}ListChanged", self.capability())
    }
}

/// This is stored as JSON, so a field that is added needs a default.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Catalog {
    pub era: Option<Era>,
    pub info: Object,
    pub capabilities: Object,
    pub instructions: Option<String>,
    pub tools: Vec<Raw>,
    pub prompts: Vec<Raw>,
    pub resources: Vec<Raw>,
    pub templates: Vec<Raw>,
    /// If it has asked its one client for roots, a digest of the answer, on which its lists may depend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub roots: Option<String>,
}

impl Catalog {
    pub fn list_mut(&mut self, list: List) -> &mut Vec<Raw> {
        match list {
            List::Tools => &mut self.tools,
            List::Prompts => &mut self.prompts,
            List::Resources => &mut self.resources,
            List::Templates => &mut self.templates,
        }
    }

    /// Whether a flag such as `resources.subscribe` is set.
    pub fn can(&self, capability: &str, flag: &str) -> bool {
        self.capabilities.get::<Object>(capability).and_then(|flags| flags.get(flag)) == Some(true)
    }
}

/// A tool, prompt, resource or template.
pub struct Item {
    /// The server's own name for it; of a resource, the URI.
    pub own: String,
    /// Its name among those of all servers.
    pub listed: String,
    /// For a client that sees this server alone.
    pub definition: Raw,
    /// For a client that sees all servers, where that differs.
    renamed: Option<Raw>,
    pub mirrors: Vec<Mirror>,
    /// The arguments that have other names in the listing of all servers.
    pub aliases: Aliases,
}

impl Item {
    pub fn listing(&self) -> &Raw {
        self.renamed.as_ref().unwrap_or(&self.definition)
    }
}

#[derive(Default)]
pub struct Items {
    pub all: Vec<Item>,
    by_own: HashMap<String, usize>,
    /// By listed name and by full name.
    by_name: HashMap<String, usize>,
    /// Changes when any item does.
    pub digest: String,
}

impl Items {
    /// Every name that finds an item, either way.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.by_own.keys().chain(self.by_name.keys())
    }

    pub fn by_own(&self, own: &str) -> Option<&Item> {
        self.by_own.get(own).map(|&index| &self.all[index])
    }

    pub fn by_name(&self, name: &str) -> Option<&Item> {
        self.by_name.get(name).map(|&index| &self.all[index])
    }
}

pub struct Offer {
    /// Without its lists, which are in `lists`.
    pub about: Catalog,
    lists: [Items; 4],
    /// A sentence for each item that is not offered because something is wrong with it.
    pub withheld: Vec<String>,
}

/// Which of a server's tools to offer.
pub struct Rules<'a> {
    pub allows_tool: &'a dyn Fn(&str) -> bool,
    /// The server needs arguments repeated in headers, so a tool that asks for that wrongly cannot be called.
    pub needs_mirrors: bool,
}

impl Offer {
    pub fn new(server: &str, mut catalog: Catalog, rules: &Rules) -> Self {
        let mut withheld = Vec::new();
        let lists = List::ALL.map(|list| {
            let definitions = std::mem::take(catalog.list_mut(list));
            Builder { server, list, rules, items: Items::default() }.build(definitions, &mut withheld)
        });
        Self { about: catalog, lists, withheld }
    }

    pub fn list(&self, list: List) -> &Items {
        &self.lists[list as usize]
    }
}

struct Builder<'a> {
    server: &'a str,
    list: List,
    rules: &'a Rules<'a>,
    items: Items,
}

impl Builder<'_> {
    fn build(mut self, definitions: Vec<Raw>, withheld: &mut Vec<String>) -> Items {
        let key = match self.list {
            List::Tools | List::Prompts => "name",
            List::Resources => "uri",
            List::Templates => "uriTemplate",
        };
        let own_name = |definition: &Raw| Object::parse(definition)?.get::<String>(key).filter(|own| !own.is_empty());
        let named: Vec<_> = definitions.into_iter().map(|definition| (own_name(&definition), definition)).collect();

        // `a.b` and `a_b` have one full name. It goes to the one that needs no change, whichever comes first.
        let mut claims = HashMap::<_, HashSet<_>>::new();
        for own in named.iter().filter_map(|(own, _)| own.clone()) {
            claims.entry(names::normalize(&own)).or_default().insert(own);
        }
        for (own, definition) in named {
            let Some(own) = own else {
                withheld.push(format!("an entry of {} is withheld: it has no {key}", self.list.key()));
                continue;
            };
            let plain = names::normalize(&own);
            let contested = plain != own && claims[&plain].len() > 1;
            if let Err(why) = self.add(&own, definition, contested) {
                withheld.push(format!("{:?} is withheld from {}: {why}", text::shorten(&own, 100), self.list.key()));
            }
        }
        let definitions: Vec<_> = self.items.all.iter().map(|item| &item.definition).collect();
        self.items.digest = ids::digest(jsonrpc::raw(&definitions).get());
        self.items
    }

    fn add(&mut self, own: &str, definition: Raw, contested: bool) -> Result<(), &'static str> {
        if self.list == List::Tools && !(self.rules.allows_tool)(own) {
            return Ok(());
        }
        if self.items.by_own.contains_key(own) {
            return Err("the server lists it twice");
        }
        let listed = if contested { names::hashed(self.server, own) } else { names::listed(self.server, own) };
        let mut item = Item {
            own: own.to_owned(),
            listed,
            definition,
            renamed: None,
            mirrors: Vec::new(),
            aliases: Aliases::default(),
        };
        match self.list {
            List::Tools => self.finish_tool(&mut item)?,
            List::Prompts => {
                item.renamed =
                    Object::parse(&item.definition).map(|prompt| jsonrpc::raw(&prompt.with("name", &item.listed)));
            }
            List::Resources | List::Templates => {
                let resource = Object::parse(&item.definition).unwrap_or_default();
                if resource.get::<String>("name").is_none() {
                    item.definition = jsonrpc::raw(&resource.with("name", own));
                }
                item.listed = own.to_owned();
            }
        }
        let index = self.items.all.len();
        if !contested && item.renamed.is_some() {
            self.items.by_name.insert(names::full(self.server, own), index);
        }
        self.items.by_name.insert(item.listed.clone(), index);
        self.items.by_own.insert(item.own.clone(), index);
        self.items.all.push(item);
        Ok(())
    }

    fn finish_tool(&self, item: &mut Item) -> Result<(), &'static str> {
        let mut tool: Map<String, Value> = serde_json::from_str(item.definition.get())
            .map_err(|_| "it is nested too deeply, or is not valid Unicode")?;
        schema::mend(&mut tool)?;
        item.mirrors = match Mirror::all_in(&tool["inputSchema"]) {
            Err(why) if self.rules.needs_mirrors => return Err(why),
            mirrors => mirrors.unwrap_or_default(),
        };
        item.definition = jsonrpc::raw(&tool);
        schema::flatten(&mut tool["inputSchema"]);
        item.aliases = Aliases::give(&mut tool["inputSchema"]);
        // The listed name has lost its meaning, and of the rest a model is shown only the description.
        let description = tool.get("description").and_then(Value::as_str).unwrap_or_default();
        if !item.own.is_ascii() && !description.contains(&item.own) {
            let described =
                if description.is_empty() { item.own.clone() } else { format!("{}: {description}", item.own) };
            tool.insert("description".into(), described.into());
        }
        tool["name"] = item.listed.as_str().into();
        item.renamed = Some(jsonrpc::raw(&tool));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn offer(tools: &[Value]) -> Offer {
        let catalog = Catalog { tools: tools.iter().map(jsonrpc::raw).collect(), ..Catalog::default() };
        Offer::new("s", catalog, &Rules { allows_tool: &|tool| tool != "off", needs_mirrors: false })
    }

    #[test]
    fn tools_whose_names_collide_are_both_offered_in_either_order() {
        for order in [["a.b", "a_b"], ["a_b", "a.b"]] {
            let offer = offer(&order.map(|name| json!({"name": name})));
            let tools = offer.list(List::Tools);
            assert_eq!(tools.by_name("mcp__s__a_b").unwrap().own, "a_b");
            assert_eq!(tools.by_name(&names::hashed("s", "a.b")).unwrap().own, "a.b");
        }
    }

    #[test]
    fn a_bad_tool_is_reported_and_costs_only_itself() {
        let bad = json!({"name": "bad", "inputSchema": {"type": "array"}});
        let offer = offer(&[json!(7), bad, json!({"name": "off"}), json!({"name": "good"}), json!({"name": "good"})]);
        let offered: Vec<_> = offer.list(List::Tools).all.iter().map(|tool| tool.listed.as_str()).collect();
        assert_eq!((offered, offer.withheld.len()), (vec!["mcp__s__good"], 3));
    }
}
