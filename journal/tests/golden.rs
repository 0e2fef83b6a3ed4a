//! The bytes of every event in each format. A file in `golden/` has one entry a line, and its lines never change.
//! `format-2.hex` starts with the translation of `format-1.hex`. Add a line to it for each new event or field.

use rmpv::Value;
use runproof_journal::format::{named, v1};
use runproof_journal::{Entry, Event};

fn entries(file: &str) -> Vec<Vec<u8>> {
    file.lines().map(|line| hex::decode(line).unwrap()).collect()
}

fn format_1() -> Vec<Vec<u8>> {
    entries(include_str!("golden/format-1.hex"))
}

fn format_2() -> Vec<Vec<u8>> {
    entries(include_str!("golden/format-2.hex"))
}

fn tree(mut bytes: &[u8]) -> Value {
    rmpv::decode::read_value(&mut bytes).unwrap()
}

/// Whether `now` has all that `then` has. It may have more fields, and may leave out those that are empty.
fn keeps(then: &Value, now: &Value) -> bool {
    let is_empty = |value: &Value| {
        value.is_nil() || value.as_u64() == Some(0) || value.as_array().is_some_and(Vec::is_empty)
    };
    match (then, now) {
        (Value::Map(then), Value::Map(now)) => then.iter().all(|(key, value)| {
            now.iter().find(|(other, _)| other == key).map_or(is_empty(value), |(_, now)| keeps(value, now))
        }),
        (Value::Array(then), Value::Array(now)) => {
            then.len() == now.len() && then.iter().zip(now).all(|(then, now)| keeps(then, now))
        }
        _ => then == now,
    }
}

#[test]
fn format_1_translates_to_the_same_bytes_as_ever() {
    let mut upgrader = v1::Upgrader::default();
    let translated: Vec<Vec<u8>> = format_1().iter().map(|entry| upgrader.upgrade(entry).unwrap()).collect();
    assert!(format_2().starts_with(&translated));
}

#[test]
fn todays_types_read_every_entry_and_lose_nothing_of_it() {
    for bytes in format_2() {
        let entry: Entry = named::decode(&bytes).unwrap_or_else(|error| panic!("{error}: {}", tree(&bytes)));
        let again = tree(&named::encode(&entry).unwrap());
        assert!(keeps(&tree(&bytes), &again), "{}\nbecame\n{again}", tree(&bytes));
    }
}

#[test]
fn every_event_has_golden_bytes() {
    let name = |bytes: &Vec<u8>| match &tree(bytes)["event"] {
        Value::Map(variant) => variant[0].0.as_str().unwrap().to_owned(),
        unit => unit.as_str().unwrap().to_owned(),
    };
    let present: Vec<String> = format_2().iter().map(name).collect();
    // serde lists the variants when it meets an unknown one.
    let refusal = named::decode::<Event>(&named::encode(&"?").unwrap()).unwrap_err().to_string();
    let variants: Vec<&str> = refusal.split('`').skip(3).step_by(2).collect();
    assert!(variants.contains(&"created"), "{refusal}");
    for variant in variants {
        assert!(present.iter().any(|name| name == variant), "{variant}");
    }
}

#[test]
fn a_field_from_a_later_release_is_passed_over() {
    let bytes = &format_2()[0];
    let Value::Map(mut fields) = tree(bytes) else { panic!("an entry has named fields") };
    fields.push(("later".into(), 1.into()));
    let mut extended = Vec::new();
    rmpv::encode::write_value(&mut extended, &Value::Map(fields)).unwrap();
    assert_eq!(named::decode::<Entry>(&extended).unwrap(), named::decode::<Entry>(bytes).unwrap());
}
