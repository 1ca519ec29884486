//! Schemas in the dialect of OpenAPI 3.0, which tools that were made from a REST API have.

use serde_json::{Map, Value, json};

/// The keywords that hold a schema or a list of them.
const WITH_SCHEMAS: [&str; 7] = ["items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not"];
/// The keywords that hold schemas by name.
const WITH_NAMED_SCHEMAS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];

/// Rewrites `nullable`, and bounds that a flag makes exclusive, as JSON Schema has them.
pub(super) fn to_json_schema(schema: &mut Value) {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter_mut().for_each(to_json_schema),
        _ => return,
    };
    for (keyword, value) in keywords.iter_mut() {
        match value {
            Value::Object(named) if WITH_NAMED_SCHEMAS.contains(&keyword.as_str()) => {
                named.values_mut().for_each(to_json_schema);
            }
            _ if WITH_SCHEMAS.contains(&keyword.as_str()) => to_json_schema(value),
            _ => {}
        }
    }
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = keywords.get(flag).and_then(Value::as_bool) {
            keywords.shift_remove(flag);
            if is_exclusive && let Some(limit) = keywords.shift_remove(bound) {
                keywords.insert(flag.into(), limit);
            }
        }
    }
    if keywords.shift_remove("nullable") == Some(true.into()) {
        admit_null(keywords);
    }
}

fn admit_null(keywords: &mut Map<String, Value>) {
    if ["$ref", "allOf", "anyOf", "oneOf", "enum", "const"].iter().any(|keyword| keywords.contains_key(*keyword)) {
        let choices = json!([std::mem::take(keywords), {"type": "null"}]);
        keywords.insert("anyOf".into(), choices);
    } else if let Some(kind) = keywords.get_mut("type").filter(|kind| kind.is_string() && **kind != "null") {
        *kind = json!([kind.take(), "null"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::skill::Inputs;

    #[test]
    fn arguments_are_checked_as_the_tools_server_means_its_schema() {
        let name = json!({"type": "string", "nullable": true});
        let properties = json!({
            "owner": {"allOf": [{"type": "object", "properties": {"name": name}}], "nullable": true},
            "nullable": {"type": "number", "minimum": 0, "exclusiveMinimum": true},
        });
        let inputs = Inputs::new(json!({"properties": properties})).unwrap();
        let fits = |arguments: Value| inputs.check("find", arguments).is_ok();
        assert!([json!({"owner": null}), json!({"owner": {"name": null}, "nullable": 1})].into_iter().all(fits));
        assert!(
            ![json!({"owner": {"name": 1}}), json!({"nullable": 0}), json!({"nullable": null})].into_iter().any(fits)
        );
    }
}
