//! The spend of a period, and the ways of dividing it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use jiff::ToSpan;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::costing::Slice;
use super::periods::{self, Blocks, Calendar};
use super::sum::Sum;
use crate::util::time::Millis;

const DEFAULT_DAYS: u64 = 30;
pub const MOST_DAYS: u64 = 3660;
/// How many weeks or months a report by those has, unless it is given a number of days.
const DEFAULT_PERIODS: i32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "SpendGrouping")]
pub enum By {
    Day,
    Week,
    Month,
    Block,
    Session,
    Kind,
    Model,
    Project,
}

/// Whole days in the user's time zone, up to and including today.
pub struct Period {
    pub calendar: Calendar,
    pub days: u64,
    pub first_day: Date,
    pub start: Millis,
}

impl Period {
    pub fn new(calendar: Calendar, now: Millis, days: Option<u64>, by: Option<By>) -> Self {
        let today = calendar.date(now);
        let earlier = DEFAULT_PERIODS - 1;
        let first_day = match (days, by) {
            (None, Some(By::Week)) => periods::week(today.saturating_sub(earlier.weeks())).start,
            (None, Some(By::Month)) => periods::month(today.saturating_sub(earlier.months())).start,
            _ => today.saturating_sub((days.unwrap_or(DEFAULT_DAYS).clamp(1, MOST_DAYS) as i32 - 1).days()),
        };
        let days = (today.duration_since(first_day).as_hours() / 24 + 1).cast_unsigned();
        Self { start: calendar.start_of(first_day), calendar, days, first_day }
    }
}

/// A session, as its spend knows it.
pub struct Spender {
    pub kind: String,
    pub session: String,
    pub project: Option<String>,
    /// When it first spent anything, to the quarter of an hour.
    pub began_at: Millis,
}

/// What one session spent on one model, within one day and one block.
struct Cell {
    spender: Rc<Spender>,
    model: Option<Arc<str>>,
    day: Date,
    block: Option<Range<Millis>>,
    sum: Sum,
}

/// The number of the spender, the model, and the start of the block.
type CellKey = (i64, Option<Arc<str>>, Option<Millis>);

/// One line of a table.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "SpendGroup")]
pub struct Group {
    /// A local date or time for a length of time, and otherwise the id, kind, model or folder. Null if not reported.
    pub name: Option<String>,
    /// Of a block or a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Of a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Of a length of time or a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Millis>,
    /// Of a length of time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<Millis>,
    /// It began before the period, and only its part within the period is counted.
    pub is_cut: bool,
    #[serde(flatten)]
    pub sum: Sum,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SpendRow")]
pub struct Row {
    /// In local time, as `2026-01-31`.
    pub day: String,
    pub kind: String,
    pub model: Option<String>,
    pub project: Option<String>,
    #[serde(flatten)]
    pub sum: Sum,
}

pub struct Report {
    pub period: Period,
    /// By the kind, since each has an account of its own. Empty unless the report is by block.
    blocks: HashMap<String, Blocks>,
    cells: Vec<Cell>,
    /// Where in `cells` the current day's are.
    open_cells: HashMap<CellKey, usize>,
    day: Date,
    day_ends_at: Millis,
    pub unpriced_models: BTreeSet<String>,
}

impl Report {
    pub fn new(period: Period, blocks: HashMap<String, Blocks>) -> Self {
        Self {
            day: period.first_day,
            day_ends_at: 0,
            period,
            blocks,
            cells: Vec::new(),
            open_cells: HashMap::new(),
            unpriced_models: BTreeSet::new(),
        }
    }

    /// Slices must come oldest first. `number` tells one spender from another.
    pub fn add(&mut self, number: i64, spender: &Rc<Spender>, slice: Slice) {
        if slice.at >= self.day_ends_at {
            self.day = self.period.calendar.date(slice.at);
            self.day_ends_at = self.period.calendar.span(&periods::day(self.day)).end;
            self.open_cells.clear();
        }
        let block = self.blocks.get(&spender.kind).and_then(|blocks| blocks.around(slice.at));
        let key = (number, slice.model.clone(), block.as_ref().map(|block| block.start));
        let position = *self.open_cells.entry(key).or_insert_with(|| {
            let model = slice.model.clone();
            self.cells.push(Cell { spender: spender.clone(), model, day: self.day, block, sum: Sum::default() });
            self.cells.len() - 1
        });
        self.cells[position].sum.add(&slice.sum());
        self.unpriced_models.extend(slice.unpriced.filter(|name| !name.is_empty()));
    }

    pub fn total(&self) -> Sum {
        // Nothing used costs nothing, which is not the same as an unknown cost.
        let mut total = Sum { cost_usd: self.cells.is_empty().then_some(0.0), ..Sum::default() };
        for cell in &self.cells {
            total.add(&cell.sum);
        }
        total
    }

    pub fn sessions(&self) -> u64 {
        self.sums(|cell| (&cell.spender.kind, &cell.spender.session)).count() as u64
    }

    pub fn rows(&self) -> Vec<Row> {
        let sums = self.sums(|cell| (cell.day, &cell.spender.kind, &cell.model, &cell.spender.project));
        let row = |(cell, sum): (&Cell, Sum)| Row {
            day: cell.day.to_string(),
            kind: cell.spender.kind.clone(),
            model: cell.model.as_deref().map(str::to_owned),
            project: cell.spender.project.clone(),
            sum,
        };
        sums.map(row).collect()
    }

    /// Lengths of time come oldest first, and all else dearest first.
    pub fn groups(&self, by: By) -> Vec<Group> {
        let named = |name: Option<&str>, sum| Group { name: name.map(str::to_owned), sum, ..Group::default() };
        let mut groups: Vec<_> = match by {
            By::Day => return self.by_dates(periods::day, "%F"),
            By::Week => return self.by_dates(periods::week, "%F"),
            By::Month => return self.by_dates(periods::month, "%Y-%m"),
            By::Block => return self.by_block(),
            By::Session => self.by_session(),
            By::Kind => {
                self.sums(|cell| &cell.spender.kind).map(|(cell, sum)| named(Some(&cell.spender.kind), sum)).collect()
            }
            By::Model => self.sums(|cell| &cell.model).map(|(cell, sum)| named(cell.model.as_deref(), sum)).collect(),
            By::Project => {
                let sums = self.sums(|cell| &cell.spender.project);
                sums.map(|(cell, sum)| named(cell.spender.project.as_deref(), sum)).collect()
            }
        };
        let cost = |group: &Group| group.sum.cost_usd.unwrap_or(0.0);
        groups.sort_by(|a, b| cost(b).total_cmp(&cost(a)).then(b.sum.tokens.cmp(&a.sum.tokens)));
        groups
    }

    /// The sum of the cells that have each key, with the oldest of them, in the order of the keys.
    fn sums<'a, K: Ord>(&'a self, key: impl Fn(&'a Cell) -> K) -> impl Iterator<Item = (&'a Cell, Sum)> {
        let mut sums = BTreeMap::new();
        for cell in &self.cells {
            sums.entry(key(cell)).or_insert((cell, Sum::default())).1.add(&cell.sum);
        }
        sums.into_values()
    }

    fn lasting(&self, name: String, span: Range<Millis>, sum: Sum) -> Group {
        let is_cut = span.start < self.period.start;
        Group {
            name: Some(name),
            starts_at: Some(span.start),
            ends_at: Some(span.end),
            is_cut,
            sum,
            ..Group::default()
        }
    }

    fn by_dates(&self, around: fn(Date) -> Range<Date>, format: &str) -> Vec<Group> {
        let group = |(cell, sum): (&Cell, Sum)| {
            let dates = around(cell.day);
            self.lasting(dates.start.strftime(format).to_string(), self.period.calendar.span(&dates), sum)
        };
        self.sums(|cell| around(cell.day).start).map(group).collect()
    }

    fn by_block(&self) -> Vec<Group> {
        let group = |(cell, sum): (&Cell, Sum)| {
            let block = cell.block.clone()?;
            let kind = Some(cell.spender.kind.clone());
            Some(Group { kind, ..self.lasting(self.period.calendar.minute(block.start), block, sum) })
        };
        self.sums(|cell| (cell.block.as_ref().map(|block| block.start), &cell.spender.kind)).filter_map(group).collect()
    }

    fn by_session(&self) -> Vec<Group> {
        let group = |(Cell { spender, .. }, sum): (&Cell, Sum)| Group {
            name: Some(spender.session.clone()),
            kind: Some(spender.kind.clone()),
            project: spender.project.clone(),
            starts_at: Some(spender.began_at),
            ends_at: None,
            is_cut: spender.began_at < self.period.start,
            sum,
        };
        self.sums(|cell| (&cell.spender.kind, &cell.spender.session)).map(group).collect()
    }
}
