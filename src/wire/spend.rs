//! What agents have spent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::spend::report::{By, Group, MOST_DAYS, Report, Row};
use crate::domain::spend::sum::Sum;
use crate::util::time::Millis;

/// The tables of a report that names none.
const USUAL_TABLES: [By; 4] = [By::Day, By::Kind, By::Model, By::Project];

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SpendQuery {
    /// Run the probes now.
    #[serde(default)]
    pub refresh: bool,
    /// Whole local days, of which today is the last. The default is 30, or by week or month the last 12 of those.
    #[schemars(range(min = 1, max = MOST_DAYS))]
    pub days: Option<u64>,
    /// The one table that is wanted, in place of those by day, kind, model and project.
    pub by: Option<By>,
}

/// The sums of the last `days`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    pub days: u64,
    /// In local time, as `2026-01-31`.
    pub first_day: String,
    /// How far the local time of the rows is ahead of UTC now.
    pub utc_offset_mins: i32,
    pub total: SpendTotal,
    /// One for each day, kind, model and project.
    pub rows: Vec<Row>,
    pub tables: Vec<SpendTable>,
    /// The models whose use has no cost in these sums.
    pub unpriced_models: Vec<String>,
    /// Why some use may be missing from these sums.
    pub problems: Vec<String>,
}

impl Spend {
    pub fn new(report: Report, by: Option<By>, problems: Vec<String>, now: Millis) -> Self {
        let wanted = by.map_or(USUAL_TABLES.to_vec(), |by| vec![by]);
        Self {
            days: report.period.days,
            first_day: report.period.first_day.to_string(),
            utc_offset_mins: report.period.calendar.utc_offset_mins(now),
            total: SpendTotal { sum: report.total(), sessions: report.sessions() },
            rows: report.rows(),
            tables: wanted.into_iter().map(|by| SpendTable { by, groups: report.groups(by) }).collect(),
            unpriced_models: report.unpriced_models.into_iter().collect(),
            problems,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SpendTotal {
    #[serde(flatten)]
    pub sum: Sum,
    pub sessions: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SpendTable {
    pub by: By,
    /// Lengths of time come oldest first, and all else dearest first.
    pub groups: Vec<Group>,
}
