//! Checking tools' arguments against their schemas, in bounded time, memory and stack. An agent wrote both.

mod counted;
mod nullable;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use counted::{Allowance, Counted, CountedJson};
use errandry_api::{Problem, code};
use errandry_core::{Json, Name};
use jsonschema::{PatternOptions, Validator};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::Result;
use crate::parse::count_values;

/// The most values in arguments that are checked, since those have to be parsed.
const MOST_VALUES: usize = 250_000;
/// The most steps for all the checks of one request. A step looks at one value, or at 16 bytes of a string.
const STEPS: u64 = 5_000_000;
/// A regular expression is matched in one step, however long that takes, so there is a limit on time too.
const LONGEST: Duration = Duration::from_secs(5);
/// What a value takes in memory once it is parsed, and what one of a schema takes once that is compiled.
const VALUE_BYTES: u64 = 256;
const COMPILED_VALUE_BYTES: u64 = 1024;
/// The memory for all of one schema's regular expressions, and for any one of them.
const PATTERNS_BYTES: usize = 8 << 20;
const PATTERN_BYTES: usize = 1 << 20;
/// The memory for the schemas that are kept compiled.
const KEPT_BYTES: u64 = 32 << 20;
const CHECKS_EACH: usize = 2;
const FAULTS_SHOWN: usize = 5;
const FAULT_BYTES: usize = 300;

#[derive(Default)]
pub(crate) struct Schemas {
    kept: Arc<Mutex<Kept>>,
    turns: Mutex<HashMap<Name, Arc<Semaphore>>>,
}

#[derive(Default)]
struct Kept {
    /// By the schema's text. `None` is a schema that cannot be compiled, which leaves the check to the tool itself.
    validators: HashMap<String, Option<Arc<Validator<CountedJson>>>>,
    bytes: u64,
}

pub(crate) struct Check {
    pub schema: Json,
    pub arguments: Json,
}

/// The checks of one request, each once.
#[derive(Default)]
pub(crate) struct Checks {
    all: Vec<Check>,
    /// By where their texts are in memory, which is the same for all the branches that share one.
    places: HashMap<(usize, usize), usize>,
}

impl Checks {
    /// Returns the place of its verdict.
    pub fn add(&mut self, check: Check) -> usize {
        *self.places.entry((address(&check.schema), address(&check.arguments))).or_insert_with(|| {
            self.all.push(check);
            self.all.len() - 1
        })
    }

    /// What running them takes. It refuses arguments that are too large to check.
    pub fn memory(&self) -> Result<u64> {
        let arguments =
            self.distinct(|check| &check.arguments).map(|it| (count_values(it.text().as_bytes()), it.bytes()));
        let (values, bytes) = arguments.fold((0, 0), |most, (values, bytes)| (most.0.max(values), most.1.max(bytes)));
        if values > MOST_VALUES {
            let detail = format!("the arguments have {values} values, and a schema is checked on up to {MOST_VALUES}");
            return Err(Problem::new(code::LIMIT_EXCEEDED, detail).suggest("send large contents as a file"));
        }
        let schema = self.distinct(|check| &check.schema).map(|schema| compiled_bytes(schema.text())).max();
        Ok(values as u64 * VALUE_BYTES + bytes + schema.unwrap_or(0))
    }

    fn distinct(&self, part: fn(&Check) -> &Json) -> impl Iterator<Item = &Json> {
        let by_address: HashMap<_, _> = self.all.iter().map(part).map(|json| (address(json), json)).collect();
        by_address.into_values()
    }
}

fn address(json: &Json) -> usize {
    json.text().as_ptr().addr()
}

impl Schemas {
    /// An agent has few checks under way, so costly ones hold up only its own calls.
    pub async fn turn(&self, agent: &Name) -> OwnedSemaphorePermit {
        let turns =
            Arc::clone(self.turns.lock().entry(agent.clone()).or_insert_with(|| Semaphore::new(CHECKS_EACH).into()));
        turns.acquire_owned().await.expect("nothing closes it")
    }

    /// For each check, what is wrong with its arguments. `held` is let go once the work has ended.
    pub async fn run(&self, checks: Checks, held: impl Send + 'static) -> Result<Vec<Option<String>>> {
        let schemas = checks.distinct(|check| &check.schema);
        let Some(values) = schemas.map(|schema| count_values(schema.text().as_bytes())).max() else {
            return Ok(Vec::new());
        };
        // Between two steps, the validator goes no deeper than the schema is large.
        let thread =
            std::thread::Builder::new().name("schema".into()).stack_size(2 * counted::STACK_BYTES + 4096 * values);
        let ((reply, verdicts), kept) = (oneshot::channel(), Arc::clone(&self.kept));
        let checking = thread.spawn(move || {
            let verdicts = run_all(&kept, &checks.all);
            drop((checks, held));
            let _ = reply.send(verdicts);
        });
        checking.map_err(|error| {
            Problem::new(code::OVERLOADED, format!("the arguments cannot be checked now: {error}")).retry_after(1.0)
        })?;
        let verdicts = tokio::time::timeout(LONGEST, verdicts).await;
        verdicts.ok().and_then(|verdicts| verdicts.ok()?).ok_or_else(|| {
            let limits = format!("{STEPS} steps, {} s, or references that nest too deeply", LONGEST.as_secs());
            Problem::new(
                code::LIMIT_EXCEEDED,
                format!("checking the arguments against the tool's schema takes over {limits}"),
            )
            .suggest("send smaller or flatter arguments, or have the tool's agent simplify its schema")
        })
    }
}

/// `None` if that takes too much.
fn run_all(kept: &Mutex<Kept>, checks: &[Check]) -> Option<Vec<Option<String>>> {
    let (mut allowance, mut verdicts) = (Allowance::new(STEPS), Vec::new());
    let mut parsed: Option<(usize, serde_json::Result<Value>)> = None;
    for Check { schema, arguments } in checks {
        let Some(validator) = compiled(kept, schema.text(), &mut allowance)? else {
            verdicts.push(None);
            continue;
        };
        if parsed.take_if(|(place, _)| *place != address(arguments)).is_some() {
            allowance.spend(arguments.bytes() / 4)?;
        }
        let (_, value) = parsed.get_or_insert_with(|| {
            let text = Some(arguments.text()).filter(|text| *text != "null").unwrap_or("{}");
            (address(arguments), serde_json::from_str(text))
        });
        verdicts.push(match value {
            Err(error) => Some(error.to_string()),
            Ok(value) if allowance.run(|| validator.is_valid(Counted(value)))? => None,
            // Listing the faults can cost far more than finding that there is one, as in a tree of `anyOf`s.
            Ok(value) => {
                let faults = allowance.try_explaining(|| describe(&validator, value));
                Some(faults.unwrap_or_else(|| "they do not fit its schema, in too many ways to list".into()))
            }
        });
    }
    Some(verdicts)
}

fn patterns(schema: &str) -> usize {
    // Every member of a `patternProperties` is one too, and no more of those can follow than there are keys.
    let as_keys = schema.split_once("\"patternProperties\"").map_or(0, |(_, rest)| rest.matches(':').count());
    schema.matches("\"pattern\"").count() + as_keys
}

/// The most that each of a schema's patterns may take, once for its program and once for its cache.
fn pattern_bytes(schema: &str) -> usize {
    PATTERN_BYTES.min(PATTERNS_BYTES / patterns(schema).max(1))
}

fn compiled_bytes(schema: &str) -> u64 {
    let of_patterns = 2 * patterns(schema) * pattern_bytes(schema);
    count_values(schema.as_bytes()) as u64 * COMPILED_VALUE_BYTES + (2 * schema.len() + of_patterns) as u64
}

/// The outer `None` is for a request that has used up its allowance.
fn compiled(kept: &Mutex<Kept>, text: &str, allowance: &mut Allowance) -> Option<Option<Arc<Validator<CountedJson>>>> {
    allowance.spend(text.len() as u64 / 64)?;
    if let Some(known) = kept.lock().validators.get(text) {
        return Some(known.clone());
    }
    allowance.spend(text.len() as u64)?;
    // This engine takes linear time, whatever the pattern. No reference outside the schema is followed.
    let patterns = PatternOptions::regex().size_limit(pattern_bytes(text)).dfa_size_limit(pattern_bytes(text));
    let options = jsonschema::options_for::<CountedJson>().with_pattern_options(patterns);
    let validator = serde_json::from_str(text)
        .ok()
        .and_then(|schema| options.build(&nullable::spelled_out(schema)).ok())
        .map(Arc::new);
    let bytes = compiled_bytes(text);
    if bytes <= KEPT_BYTES {
        let mut kept = kept.lock();
        if kept.bytes + bytes > KEPT_BYTES {
            *kept = Kept::default();
        }
        kept.bytes += bytes;
        kept.validators.insert(text.into(), validator.clone());
    }
    Some(validator)
}

fn describe(validator: &Validator<CountedJson>, value: &Value) -> String {
    let faults = validator.iter_errors(Counted(value)).take(FAULTS_SHOWN).map(|error| {
        let (path, fault) = (error.instance_path().to_string(), error.to_string());
        // A fault repeats the wrong value, which may be long.
        let fault = if fault.len() > FAULT_BYTES { error.masked().to_string() } else { fault };
        let text = path.strip_prefix('/').map_or_else(|| fault.clone(), |path| format!("{path}: {fault}"));
        text[..text.floor_char_boundary(2 * FAULT_BYTES)].to_owned()
    });
    faults.collect::<Vec<_>>().join("; ")
}
