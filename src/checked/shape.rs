//! Names every key of an answer that is missing, unknown or of the wrong type. serde stops at the first, so an
//! answer that it refuses is held against the published schema. This reads only the keywords for those three
//! faults, and leaves the rules between fields to the checks that follow.

use serde_json::Value;

use super::protocol;
use super::rejection::Checker;

pub fn check(answer: &Value, checker: &mut Checker) {
    let root = protocol::answer_schema().to_value();
    walk(&root, &root, answer, checker);
}

fn walk(root: &Value, schema: &Value, value: &Value, checker: &mut Checker) {
    if let Some(target) = schema["$ref"].as_str().and_then(|link| root.pointer(link.trim_start_matches('#')))
    {
        return walk(root, target, value, checker);
    }
    // The only alternatives in this schema are a table and `null`.
    if let Some(table) = schema["anyOf"].get(0) {
        if !value.is_null() {
            walk(root, table, value, checker);
        }
        return;
    }
    if let Some(expected) = unmet(schema, value) {
        return checker.mismatch("", expected, value);
    }
    let Value::Object(table) = value else { return };
    for key in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if !table.contains_key(key) {
            checker.problem("", format_args!("missing field `{key}`"));
        }
    }
    for (key, inner) in table {
        match (schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]), inner) {
            (Value::Bool(false), _) => checker.problem("", format_args!("unknown field `{key}`")),
            (own, Value::Array(items)) if own.get("items").is_some() => {
                for (index, item) in items.iter().enumerate() {
                    checker.within(format_args!("{key}[{index}]"), |checker| {
                        walk(root, &own["items"], item, checker)
                    });
                }
            }
            (own, _) => checker.within(key, |checker| walk(root, own, inner, checker)),
        }
    }
}

/// What the value should have been, if it is not that.
fn unmet(schema: &Value, value: &Value) -> Option<String> {
    let fits = |kind: &&Value| match kind.as_str() {
        Some("integer") => value.is_i64() || value.is_u64(),
        Some("number") => value.is_number(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => value.is_null(),
    };
    let kinds: Vec<&Value> = schema["type"]
        .as_array()
        .map_or(schema.get("type").into_iter().collect(), |all| all.iter().collect());
    if !kinds.is_empty() && !kinds.iter().any(fits) {
        Some(kinds.iter().filter_map(|kind| kind.as_str()).collect::<Vec<_>>().join(" or "))
    } else if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        Some(format!("one of {}", schema["enum"]))
    } else if schema["minimum"].as_f64().zip(value.as_f64()).is_some_and(|(min, number)| number < min) {
        Some(format!("at least {}", schema["minimum"]))
    } else {
        None
    }
}
