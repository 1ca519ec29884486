//! The values that plans, schedules and agents share in TOML.

use std::collections::BTreeMap;

use errandry_client::api::{AgentBudget, Budget, Json};
use errandry_local::units;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

/// Each key knows its place in the file.
pub type Table<T> = BTreeMap<Spanned<String>, T>;

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Seconds(pub f64);

impl TryFrom<toml::Value> for Seconds {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = match value {
            toml::Value::String(text) => text,
            toml::Value::Integer(seconds) => seconds.to_string(),
            toml::Value::Float(seconds) => seconds.to_string(),
            _ => String::new(),
        };
        units::duration(&text).map(|duration| Self(duration.as_secs_f64()))
    }
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "write one name, or a list of names")]
pub enum Names {
    One(String),
    Many(Vec<String>),
}

impl Default for Names {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl From<Names> for Vec<String> {
    fn from(names: Names) -> Self {
        match names {
            Names::One(name) => vec![name],
            Names::Many(names) => names,
        }
    }
}

/// Any value, as JSON. A date becomes its text.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Data(pub Json);

impl TryFrom<toml::Value> for Data {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        json(value).map(|value| Self(value.into())).ok_or("JSON has no nan or inf")
    }
}

fn json(value: toml::Value) -> Option<Value> {
    Some(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => serde_json::Number::from_f64(number)?.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(json).collect::<Option<_>>()?,
        toml::Value::Table(table) => {
            Value::Object(table.into_iter().map(|(key, value)| Some((key, json(value)?))).collect::<Option<_>>()?)
        }
    })
}

/// A whole number, or one such as "2M".
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Count(u64);

impl TryFrom<toml::Value> for Count {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let count = match value {
            toml::Value::String(text) => units::count(&text),
            other => other.as_integer().and_then(|number| number.try_into().ok()),
        };
        count.map(Self).ok_or("write a whole number, or one like \"500k\" or \"2M\"")
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    tokens: Option<Count>,
    cost_usd: Option<f64>,
    runs: Option<Count>,
}

impl From<Limits> for Budget {
    fn from(Limits { tokens, cost_usd, runs }: Limits) -> Self {
        Self { tokens: tokens.map(|count| count.0), cost_usd, runs: runs.map(|count| count.0) }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BudgetPerPeriod {
    tokens: Option<Count>,
    cost_usd: Option<f64>,
    runs: Option<Count>,
    per: Seconds,
}

impl From<BudgetPerPeriod> for AgentBudget {
    fn from(BudgetPerPeriod { tokens, cost_usd, runs, per }: BudgetPerPeriod) -> Self {
        let Budget { tokens, cost_usd, runs } = Limits { tokens, cost_usd, runs }.into();
        Self { tokens, cost_usd, runs, per_seconds: per.0 }
    }
}
