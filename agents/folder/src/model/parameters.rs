//! A tool's inputs in the few types that every provider takes: plain values and lists of them. The rest travels as JSON text.

use std::collections::HashSet;

use errandry_text::clip;
use serde_json::{Map, Value, json};

use crate::skill::{Inputs, Kind, Parameter};

const AS_TEXT: &str = "_json";
/// Stands for all the arguments of a tool that does not list its own.
const ALL: &str = "inputs_json";
/// Providers take names of 64 bytes, and this leaves room for a number and for `_json`.
const STEM_BYTES: usize = 52;

pub(crate) fn shown_to_model(inputs: &Inputs) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, parameter) in with_shown_names(inputs) {
        let Parameter { schema, kind, is_required, .. } = parameter;
        let about = schema["description"].as_str().unwrap_or_default();
        let mut shown = plain(schema, kind);
        shown["description"] = about.into();
        if kind == Kind::Complex {
            let mut shape = schema.clone();
            shape.as_object_mut().map(|shape| shape.shift_remove("description"));
            shown["description"] =
                format!("{about} As JSON text that fits the schema {}", clip(&shape.to_string(), 1500)).trim().into();
        }
        // The types that are shown have no null, so leaving it out stands for that.
        required.extend((is_required && !parameter.may_be_null()).then(|| name.clone()));
        properties.insert(name, shown);
    }
    if inputs.schema.get("properties").is_none() {
        let about = "The inputs that its instructions name, if any, as a JSON object in a string";
        properties.insert(ALL.into(), json!({"type": "string", "description": about}));
    }
    json!({"type": "object", "properties": properties, "required": required})
}

fn plain(schema: &Value, kind: Kind) -> Value {
    let choices: Vec<_> = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    match kind {
        Kind::Text if !choices.is_empty() => json!({"type": "string", "enum": choices}),
        Kind::Text | Kind::Complex => json!({"type": "string"}),
        Kind::Integer => json!({"type": "integer"}),
        Kind::Number => json!({"type": "number"}),
        Kind::Flag => json!({"type": "boolean"}),
        Kind::List => json!({"type": "array", "items": plain(&schema["items"], Kind::of(&schema["items"]))}),
    }
}

/// The arguments as the tool takes them. Models write `null` for what they leave out, and numbers as strings.
pub(crate) fn from_model(inputs: &Inputs, arguments: Value) -> Value {
    let Value::Object(given) = arguments else { return arguments };
    let (mut arguments, parameters) = (Map::new(), with_shown_names(inputs));
    let by_shown_name = |name: &str| parameters.iter().find(|(shown, _)| shown == name);
    let by_own_name = |name: &str| parameters.iter().find(|(_, parameter)| parameter.name == name);
    for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        let found =
            by_shown_name(&name).or_else(|| by_own_name(&name)).or_else(|| by_own_name(name.strip_suffix(AS_TEXT)?));
        match (found.map(|(_, parameter)| parameter), value) {
            (Some(parameter), Value::String(text)) if text.is_empty() && parameter.kind != Kind::Text => {}
            (Some(parameter), Value::String(text)) => {
                drop(arguments.insert(parameter.name.into(), parameter.kind.read(parameter.schema, &text)))
            }
            (Some(parameter), value) => drop(arguments.insert(parameter.name.into(), value)),
            (None, Value::String(text)) if name == ALL && !text.is_empty() => {
                return serde_json::from_str(&text).unwrap_or(text.into());
            }
            (None, value) => arguments.extend((name != ALL).then_some((name, value))),
        }
    }
    for (_, parameter) in parameters.iter().filter(|(_, it)| it.is_required && it.may_be_null()) {
        arguments.entry(parameter.name).or_insert(Value::Null);
    }
    arguments.into()
}

/// Each parameter, under a name that every provider takes and no other parameter has. One bad name would have a provider
/// refuse the whole request.
fn with_shown_names(inputs: &Inputs) -> Vec<(String, Parameter<'_>)> {
    let mut taken: HashSet<_> = inputs.parameters().map(|parameter| parameter.name.to_owned()).collect();
    let mut shown_name = |parameter: &Parameter<'_>| {
        let suffix = if parameter.kind == Kind::Complex { AS_TEXT } else { "" };
        let mut stem = parameter.name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            stem.insert(0, '_');
        }
        stem.truncate(STEM_BYTES);
        let (mut name, mut number) = (format!("{stem}{suffix}"), 1);
        while name != parameter.name && !taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}_{number}{suffix}");
        }
        name
    };
    inputs.parameters().map(|parameter| (shown_name(&parameter), parameter)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(object: &Value) -> Vec<&str> {
        object.as_object().unwrap().keys().map(String::as_str).collect()
    }

    #[test]
    fn names_that_a_provider_refuses_are_replaced_and_restored() {
        let (text, long) = (json!({"type": "string"}), "x".repeat(70));
        let properties =
            json!({"$filter": text, "_filter": text, "2fa": text, "größe": text, &long: text, "a": {}, "a_json": text});
        let inputs = Inputs::new(json!({"properties": properties, "required": ["$filter"]})).unwrap();
        let shown = shown_to_model(&inputs);
        let shown_names = names(&shown["properties"]);
        assert_eq!(shown_names, ["_filter_2", "_filter", "_2fa", "gr__e", &long[..STEM_BYTES], "a_2_json", "a_json"]);
        assert_eq!(shown["required"], json!(["_filter_2"]));
        let arguments = from_model(&inputs, shown_names.into_iter().map(|name| (name, "1")).collect());
        assert_eq!(names(&arguments), names(&properties));
    }

    #[test]
    fn a_required_input_that_may_be_null_can_be_left_out() {
        let unit = json!({"type": "string", "enum": ["m", "ft", null], "nullable": true});
        let inputs = Inputs::new(json!({"properties": {"unit": unit}, "required": ["unit"]})).unwrap();
        let shown = shown_to_model(&inputs);
        assert_eq!([&shown["properties"]["unit"]["enum"], &shown["required"]], [&json!(["m", "ft"]), &json!([])]);
        for given in [json!({}), json!({"unit": null})] {
            assert_eq!(inputs.check("measure", from_model(&inputs, given)).ok(), Some(json!({"unit": null})));
        }
    }
}
