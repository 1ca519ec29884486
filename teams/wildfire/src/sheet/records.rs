//! JSON and GeoJSON as rows. An object that holds a list of objects gives a row for each, with its own fields repeated.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::fields;
use super::grid::{COLUMNS, Grid, Origin};

/// Rows are copied for each level, so this is lower than a file's limit.
const ROWS: usize = 500_000;

type Row<'a> = Vec<(&'a str, &'a Value)>;

pub fn read(value: &Value) -> Result<Grid, String> {
    let mut rows = Vec::new();
    expand(value, &Row::new(), &mut rows)?;
    // Of two spellings of one field, such as a trail's `id` and its damage's, each keeps its own column.
    let mut header = IndexMap::new();
    rows.iter().flatten().for_each(|(name, _)| *header.entry(*name).or_default() = ());
    if header.is_empty() || header.len() > COLUMNS {
        return Err(format!("it has {} fields, and a table has 1 to {COLUMNS}", header.len()));
    }
    let mut grid = Grid::of(Origin::Records);
    header.keys().for_each(|name| grid.push(name));
    grid.end_row(0)?;
    for (index, row) in rows.iter().enumerate() {
        for name in header.keys() {
            match row.iter().rfind(|(own, _)| own == name) {
                Some((_, Value::String(text))) => grid.push(text),
                Some((_, Value::Null)) | None => grid.push(""),
                Some((_, other)) => grid.push(&other.to_string()),
            }
        }
        grid.end_row(index + 1)?;
    }
    Ok(grid)
}

fn expand<'a>(value: &'a Value, above: &Row<'a>, rows: &mut Vec<Row<'a>>) -> Result<(), String> {
    let object = match value {
        Value::Array(items) => return items.iter().try_for_each(|item| expand(item, above, rows)),
        Value::Object(object) if object.get("features").is_some_and(Value::is_array) => {
            return expand(&object["features"], above, rows);
        }
        Value::Object(object) => object,
        other => return Err(format!("it holds {:.40} where an object belongs", other.to_string())),
    };
    let (mut row, mut lists) = (above.clone(), Vec::new());
    match object.get("properties").and_then(Value::as_object).filter(|_| object.contains_key("geometry")) {
        Some(properties) => {
            gather(properties, &mut row, &mut lists);
            place(&object["geometry"]["coordinates"], &mut row);
        }
        None => gather(object, &mut row, &mut lists),
    }
    // Of several lists, the table is the one whose fields are known best.
    let known = |list: &&Value| list[0].as_object().map_or(0, |first| fields::known(first.keys().map(String::as_str)));
    match lists.into_iter().rev().max_by_key(known) {
        Some(list) => expand(list, &row, rows),
        None if rows.len() == ROWS || row.len() > COLUMNS => {
            Err(format!("it has over {ROWS} rows or {COLUMNS} fields"))
        }
        None => {
            rows.push(row);
            Ok(())
        }
    }
}

fn gather<'a>(object: &'a Map<String, Value>, row: &mut Row<'a>, lists: &mut Vec<&'a Value>) {
    for (name, value) in object {
        match value {
            _ if matches!(name.as_str(), "coords" | "coordinates") && value.is_array() => place(value, row),
            Value::Object(_) if name == "geometry" => {}
            Value::Object(inner) => gather(inner, row, lists),
            Value::Array(items) if items.first().is_some_and(Value::is_object) => lists.push(value),
            Value::Array(_) => {}
            _ => row.push((name, value)),
        }
    }
}

fn place<'a>(position: &'a Value, row: &mut Row<'a>) {
    if let Some([x @ Value::Number(_), y, ..]) = position.as_array().map(Vec::as_slice) {
        row.extend([("longitude", x), ("latitude", y)]);
    }
}
