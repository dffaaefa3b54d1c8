//! List prices: those of the embedded table, and the user's own.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::ledger::{Response, Speed};
use super::models;
use crate::config::prices::{Rates, Tariff};
use crate::util::ids;
use crate::util::time::{DAY, MINUTE, Millis};

/// `scripts/prices` makes it.
const TABLE: &str = include_str!("../../../prices/table.json");
/// Raise this with any change to how a cost is worked out, so that stored sums are worked out again.
const METHOD: u32 = 1;
const REGIONAL_FACTOR: f64 = 1.1;

#[derive(Deserialize)]
struct Table {
    models: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    /// Models that cost the same.
    names: Vec<String>,
    prices: Arc<[Rule]>,
}

/// Of the rules that fit a response, the last counts.
#[derive(Deserialize)]
struct Rule {
    #[serde(default)]
    speed: Speed,
    #[serde(default)]
    from: Millis,
    /// From and until which minute of each day in UTC.
    minutes: Option<(u64, u64)>,
    #[serde(flatten)]
    tariff: Tariff,
}

impl Rule {
    fn fits(&self, speed: Speed, at: Millis) -> bool {
        let minute = at % DAY / MINUTE;
        let is_its_time = self.minutes.is_none_or(|(from, until)| {
            if from <= until { (from..until).contains(&minute) } else { !(until..from).contains(&minute) }
        });
        self.speed == speed && self.from <= at && is_its_time
    }
}

/// A model, however it is spelled.
#[derive(Clone)]
pub struct Model {
    pub name: Arc<str>,
    rules: Arc<[Rule]>,
    own: Option<Arc<Tariff>>,
}

/// By the key of each name.
static LISTED: LazyLock<HashMap<String, Model>> = LazyLock::new(|| {
    let table: Table = serde_json::from_str(TABLE).expect("the embedded table of prices is valid");
    let mut by_key = HashMap::new();
    for Listed { names, prices } in table.models {
        for name in names {
            by_key.insert(models::key(&name), Model { name: name.into(), rules: prices.clone(), own: None });
        }
    }
    by_key
});

pub struct Prices {
    /// The models that the user has priced, by key.
    own: HashMap<String, Model>,
}

impl Prices {
    /// Changes whenever any cost may.
    pub fn version(own: &BTreeMap<String, Tariff>) -> String {
        static OF_TABLE: LazyLock<String> = LazyLock::new(|| ids::digest(TABLE));
        ids::digest(format!("{METHOD} {} {}", *OF_TABLE, serde_json::to_string(own).unwrap_or_default()))
    }

    pub fn new(own: &BTreeMap<String, Tariff>) -> Self {
        let mut prices = Self { own: HashMap::new() };
        for (spelling, tariff) in own {
            let model = Model { own: Some(Arc::new(tariff.clone())), ..prices.model(spelling) };
            prices.own.insert(models::key(&model.name), model);
        }
        prices
    }

    /// Never by the start of a name, since `gpt-5.4` says nothing of `gpt-5.4-mini`.
    pub fn model(&self, spelling: &str) -> Model {
        let bare = models::bare(spelling);
        let undated = models::undated(bare);
        let mut names = [bare, undated, undated.trim_end_matches("-preview")].into_iter().map(models::key);
        let known = names.find_map(|key| self.own.get(&key).or_else(|| LISTED.get(&key)));
        known.cloned().unwrap_or_else(|| Model { name: undated.into(), rules: Arc::default(), own: None })
    }
}

impl Model {
    /// `None` if the model has no price, or none at that speed.
    pub fn cost(&self, response: &Response) -> Option<f64> {
        let listed = |speed| self.rules.iter().rfind(|rule| rule.fits(speed, response.at)).map(|rule| &rule.tariff);
        let Some(own) = &self.own else { return Some(cost(listed(response.speed)?, response, 1.0)) };
        // The user's price is for the standard speed. Another is as much dearer as it is in the table.
        let factor = listed(response.speed).zip(listed(Speed::Standard).filter(|usual| usual.rates.output > 0.0));
        Some(cost(own, response, factor.map_or(1.0, |(paid, usual)| paid.rates.output / usual.rates.output)))
    }

    /// What to tell the user has no price.
    pub fn unpriced_name(&self, speed: Speed) -> String {
        if self.rules.is_empty() { self.name.to_string() } else { format!("{} ({})", self.name, speed.name()) }
    }
}

fn cost(tariff: &Tariff, response: &Response, speed_factor: f64) -> f64 {
    let Response { tokens, searches, .. } = *response;
    let long = tariff.long_context.as_ref().filter(|long| tokens.whole_input() > long.above && !response.is_several);
    let Rates { input, output, cache_read, cache_write, cache_write_1h, searches: search } =
        *long.map_or(&tariff.rates, |long| &long.rates);
    let kept_long = response.cache_write_1h.min(tokens.cache_write);
    let charges = [
        (tokens.input, input),
        (tokens.output, output),
        (tokens.cache_read, cache_read.unwrap_or(input)),
        (tokens.cache_write - kept_long, cache_write.unwrap_or(input)),
        (kept_long, cache_write_1h.or(cache_write).unwrap_or(input)),
    ];
    let for_tokens = charges.iter().map(|(count, rate)| *count as f64 * rate).sum::<f64>() / 1e6;
    let for_searches = searches as f64 * search.or(tariff.rates.searches).unwrap_or(0.0) / 1e3;
    for_tokens * speed_factor * if response.is_regional { REGIONAL_FACTOR } else { 1.0 } + for_searches
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::spend::ledger::Tokens;
    use crate::util::time::parse_time;

    /// Input, output, cache read and cache write.
    fn used(day: &str, [input, output, cache_read, cache_write]: [u64; 4]) -> Response {
        let at = parse_time(&format!("{day}T12:00:00Z")).unwrap();
        Response { at, tokens: Tokens { input, output, cache_read, cache_write }, ..Response::default() }
    }

    #[track_caller]
    fn check(prices: &Prices, model: &str, response: &Response, expected: Option<f64>) {
        let cost = prices.model(model).cost(response).map(|usd| (usd * 1e9).round() / 1e9);
        assert_eq!(cost, expected, "{model} {response:?}");
    }

    #[test]
    fn a_response_is_priced_by_its_date_size_speed_and_region() {
        let prices = Prices::new(&BTreeMap::new());
        let now = |tokens| used("2026-12-25", tokens);
        let million = now([0, 1_000_000, 0, 0]);
        for (model, response, expected) in [
            // What Claude Code itself reports for these tokens.
            ("claude-sonnet-5-6", now([420, 70, 280, 0]), Some(0.001568)),
            ("claude-opus-5-5", Response { cache_write_1h: 1000, ..now([0, 0, 0, 3000]) }, Some(0.018)),
            ("claude-opus-5-5", Response { searches: 3, ..now([0; 4]) }, Some(0.03)),
            ("claude-opus-5-5", Response { speed: Speed::Fast, ..million.clone() }, Some(40.0)),
            ("claude-opus-5-5", Response { is_regional: true, ..million.clone() }, Some(22.0)),
            ("claude-haiku-4-5", Response { speed: Speed::Fast, ..million.clone() }, None),
            ("gpt-5.5", Response { speed: Speed::Fast, ..used("2026-05-01", [1000, 0, 0, 0]) }, Some(0.0125)),
            // Past the threshold, which counts the cache, every token is dearer.
            ("claude-sonnet-4-5", now([200_000, 0, 0, 0]), Some(0.6)),
            ("claude-sonnet-4-5", now([100_000, 1000, 100_001, 0]), Some(0.6825006)),
            ("claude-opus-4-6", used("2026-03-12", [300_000, 0, 0, 0]), Some(3.0)),
            ("claude-opus-4-6", used("2026-03-13", [300_000, 0, 0, 0]), Some(1.5)),
            ("gemini-3.8-flash", million.clone(), Some(3.75)),
            ("gemini-3.8-flash", used("2027-01-01", [0, 1_000_000, 0, 0]), Some(7.5)),
            ("deepseek-v4-pro", million.clone(), Some(1.98)),
            ("deepseek-v4-pro", Response { at: million.at - 10 * 60 * MINUTE, ..million.clone() }, Some(3.96)),
            ("claude-opus-5-9", million.clone(), None),
        ] {
            check(&prices, model, &response, expected);
        }
    }

    #[test]
    fn a_model_has_one_name() {
        let prices = Prices::new(&BTreeMap::new());
        for (spelling, name) in [
            ("claude-sonnet-4-5-20250929", "claude-sonnet-4-5"),
            ("claude-sonnet-4-5@20250929", "claude-sonnet-4-5"),
            ("claude-sonnet-4-5-20250929[1m]", "claude-sonnet-4-5"),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
            ("global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
            ("openrouter/anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
            ("claude-3-5-haiku-latest", "claude-3-5-haiku"),
            ("GPT-5.5-2026-04-23", "gpt-5.5"),
            ("gpt-5.4-mini", "gpt-5.4-mini"),
            ("gpt-5.1-codex", "gpt-5.1-codex"),
            ("gpt-4o-2024-05-13", "gpt-4o-2024-05-13"),
            ("models/gemini-3.8-flash-preview", "gemini-3.8-flash"),
            ("acme/Own-20260101", "Own"),
            ("模型模型模型", "模型模型模型"),
            ("/", "/"),
        ] {
            assert_eq!(&*prices.model(spelling).name, name);
        }
    }

    #[test]
    fn the_users_price_holds_for_every_spelling_and_keeps_the_tables_factor_for_speed() {
        let tariff: Tariff = serde_json::from_str(r#"{"rates": {"input": 1, "output": 2}}"#).unwrap();
        let prices =
            Prices::new(&[("anthropic/claude-opus-5.5".into(), tariff.clone()), ("own".into(), tariff)].into());
        let response = used("2026-12-25", [1000, 1000, 1000, 1000]);
        let fast = Response { speed: Speed::Fast, ..response.clone() };
        check(&prices, "claude-opus-5-5-20261001", &response, Some(0.005));
        check(&prices, "claude-opus-5-5", &fast, Some(0.01));
        check(&prices, "acme/own", &fast, Some(0.005));
    }
}
