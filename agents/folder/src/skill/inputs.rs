//! A tool's inputs: their schema, and checking arguments against it.

use errandry_text::clip;
use jsonschema::{PatternOptions, Validator};
use serde_json::{Map, Value, json};

use super::openapi;
use crate::Failure;

const FAULTS_SHOWN: usize = 5;

pub(crate) struct Inputs {
    pub schema: Value,
    validator: Validator,
}

/// One input, at the top of the schema.
pub(crate) struct Parameter<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub kind: Kind,
    pub is_required: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Text,
    Integer,
    Number,
    Flag,
    /// Of one of the four above.
    List,
    Complex,
}

impl Inputs {
    pub fn new(mut schema: Value) -> Result<Self, String> {
        let kind = schema.as_object_mut().map(|schema| schema.entry("type").or_insert(json!("object")).clone());
        if kind != Some(json!("object")) {
            return Err("it does not describe an object".into());
        }
        let mut standard = schema.clone();
        // Draft 4 has the same flags for its bounds, and takes no other form.
        if !schema["$schema"].as_str().is_some_and(|draft| draft.contains("draft-04")) {
            openapi::to_json_schema(&mut standard);
        }
        let validator = jsonschema::options().with_pattern_options(PatternOptions::regex()).build(&standard);
        Ok(Self { validator: validator.map_err(|error| format!("it is no valid schema: {error:.300}"))?, schema })
    }

    /// The arguments, with their defaults filled in.
    pub fn check(&self, tool: &str, arguments: Value) -> Result<Value, Failure> {
        let mut arguments = if arguments.is_null() { json!({}) } else { arguments };
        let faults = self.validator.iter_errors(&arguments).take(FAULTS_SHOWN).map(|error| {
            let place = error.instance_path().to_string();
            clip(&place.strip_prefix('/').map_or_else(|| error.to_string(), |place| format!("{place}: {error}")), 300)
        });
        let faults: Vec<_> = faults.collect();
        if !faults.is_empty() {
            let names: Vec<_> = self.parameters().map(|parameter| parameter.name).collect();
            let suggestion =
                if names.is_empty() { "Send an object.".into() } else { format!("It takes: {}.", names.join(", ")) };
            return Err(Failure::invalid(
                format!("the arguments of {tool} are wrong: {}", faults.join("; ")),
                suggestion,
            ));
        }
        for Parameter { name, schema, .. } in self.parameters() {
            if let (Some(arguments), Some(default)) = (arguments.as_object_mut(), schema.get("default")) {
                arguments.entry(name).or_insert_with(|| default.clone());
            }
        }
        Ok(arguments)
    }

    pub fn parameters(&self) -> impl Iterator<Item = Parameter<'_>> {
        let required = self.schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        self.schema["properties"].as_object().into_iter().flatten().map(move |(name, schema)| Parameter {
            name,
            schema,
            kind: Kind::of(schema),
            is_required: required.iter().any(|it| it == name),
        })
    }

    pub fn missing(&self, arguments: &Map<String, Value>) -> Vec<Parameter<'_>> {
        self.parameters().filter(|parameter| parameter.is_required && !arguments.contains_key(parameter.name)).collect()
    }
}

impl Parameter<'_> {
    pub fn may_be_null(&self) -> bool {
        let listed = self.schema["type"].as_array().into_iter().flatten();
        let either = self.schema["anyOf"].as_array().into_iter().flatten().map(|one| &one["type"]);
        self.schema["nullable"] == true || listed.chain(either).any(|kind| kind == "null")
    }
}

impl Kind {
    pub fn of(schema: &Value) -> Self {
        match type_of(schema) {
            Some("string") => Self::Text,
            Some("integer") => Self::Integer,
            Some("number") => Self::Number,
            Some("boolean") => Self::Flag,
            Some("array") if !matches!(Self::of(&schema["items"]), Self::List | Self::Complex) => Self::List,
            None if schema["enum"].as_array().is_some_and(|all| all.iter().all(Value::is_string)) => Self::Text,
            _ => Self::Complex,
        }
    }

    /// The value that `text` writes. One that is not of this kind stays text, for the check to name.
    pub fn read(self, schema: &Value, text: &str) -> Value {
        let parsed = || serde_json::from_str::<Value>(text).ok();
        let value = match self {
            Self::Text => {
                let mut choices = schema["enum"].as_array().into_iter().flatten();
                choices.find(|choice| choice.as_str().is_some_and(|it| it.eq_ignore_ascii_case(text))).cloned()
            }
            Self::Integer | Self::Number => number(text),
            Self::Flag => match text.to_lowercase().as_str() {
                "true" | "yes" | "y" => Some(true.into()),
                "false" | "no" | "n" => Some(false.into()),
                _ => None,
            },
            Self::List => parsed().filter(Value::is_array).or_else(|| {
                let item = |text: &str| Self::of(&schema["items"]).read(&schema["items"], text.trim());
                Some(text.split(',').map(item).collect())
            }),
            Self::Complex => parsed(),
        };
        value.unwrap_or_else(|| text.into())
    }
}

/// Its one type, leaving aside that it may be null.
pub(crate) fn type_of(schema: &Value) -> Option<&str> {
    let listed = schema["type"].as_array().into_iter().flatten().map(Value::as_str);
    let either = schema["anyOf"].as_array().into_iter().flatten().map(|one| one["type"].as_str());
    let kinds: Vec<_> = listed.chain(either).filter(|kind| *kind != Some("null")).collect();
    schema["type"].as_str().or(if kinds.len() == 1 { kinds[0] } else { None })
}

/// Commas are taken only between thousands, since `1,5` may be a decimal or a list.
fn number(text: &str) -> Option<Value> {
    let mut groups = text.split('.').next()?.split(',');
    groups.next().filter(|_| groups.all(|group| group.len() == 3))?;
    let digits = text.trim().replace(',', "");
    digits
        .parse::<i64>()
        .map(Value::from)
        .ok()
        .or_else(|| digits.parse::<f64>().ok().filter(|it| it.is_finite()).map(Value::from))
}
