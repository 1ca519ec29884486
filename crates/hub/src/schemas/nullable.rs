//! OpenAPI 3.0 writes `nullable: true` where JSON Schema lists the type `null`. Tools made from an API keep that.

use serde_json::{Map, Value, json};

/// The keywords whose value has a schema under each name.
const MAPS: [&str; 6] = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
const VALUES: [&str; 5] = ["enum", "const", "default", "example", "examples"];
/// Those but `type` and `enum` that can refuse `null`.
const STRICT: [&str; 6] = ["$ref", "allOf", "anyOf", "oneOf", "not", "const"];

pub(super) fn spelled_out(mut schema: Value) -> Value {
    visit(&mut schema);
    schema
}

fn visit(schema: &mut Value) {
    let keywords = match schema {
        Value::Array(schemas) => return schemas.iter_mut().for_each(visit),
        Value::Object(keywords) => keywords,
        _ => return,
    };
    for (keyword, value) in keywords.iter_mut().filter(|(keyword, _)| !VALUES.contains(&keyword.as_str())) {
        match value {
            Value::Object(named) if MAPS.contains(&keyword.as_str()) => named.values_mut().for_each(visit),
            value => visit(value),
        }
    }
    if keywords.get("nullable") == Some(&Value::Bool(true)) {
        admit_null(keywords);
    }
}

fn admit_null(keywords: &mut Map<String, Value>) {
    if let Some(kind) = keywords.get_mut("type").filter(|kind| kind.is_string()) {
        *kind = json!([kind.take()]);
    }
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
        if let Some(list) = keywords.get_mut(keyword).and_then(Value::as_array_mut).filter(|list| !list.contains(&null))
        {
            list.push(null);
        }
    }
    let strict: Map<_, _> = STRICT.iter().filter_map(|keyword| keywords.remove_entry(*keyword)).collect();
    if !strict.is_empty() {
        keywords.insert("allOf".into(), json!([{"if": {"type": "null"}, "else": strict}]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_is_admitted_only_where_the_schema_says_so() {
        let schema = spelled_out(json!({
            "$defs": {"id": {"type": "integer"}},
            "properties": {
                "plain": {"type": "string"},
                "default": {"type": "string", "enum": ["a"], "nullable": true},
                "owner": {"$ref": "#/$defs/id", "nullable": true},
                "tags": {"type": "array", "items": {"type": "string", "nullable": true}},
            },
        }));
        let fits = |value| jsonschema::is_valid(&schema, &value);
        assert!(fits(json!({"default": null, "owner": null, "tags": ["a", null]})) && fits(json!({"owner": 1})));
        assert!(
            ![json!({"plain": null}), json!({"default": "b"}), json!({"owner": "x"}), json!({"tags": null})]
                .into_iter()
                .any(fits)
        );
    }
}
