use super::*;

const PARTS: [&str; 6] = [
    r#"{"kind": "text", "text": "hello", "metadata": {"a": 1}}"#,
    r#"{"kind": "data", "data": {"value": [1, 2]}, "metadata": {"data_part_compat": true}}"#,
    r#"{"kind": "file", "file": {"bytes": "aGVsbG8=", "name": "a.txt", "mimeType": "text/plain"}}"#,
    r#"{"kind": "file", "file": {"uri": "https://example.com/a"}}"#,
    r#"{"data": {"b": null}, "mediaType": "application/json"}"#,
    r#"{"raw": "aGVsbG8", "filename": "a.bin"}"#,
];

/// Its contents as values, since the way through 0.3 need not keep spaces or the order of keys.
fn contents(part: &Part) -> (Option<String>, Option<Vec<u8>>, Option<String>, Option<serde_json::Value>) {
    (part.text.clone(), part.bytes(), part.url.clone(), part.data.as_ref().map(|data| data.decode().unwrap()))
}

#[test]
fn a_fuzzed_part_is_refused_or_keeps_its_contents_through_both_bindings_of_the_older_version() {
    errandry_fuzz::json(&PARTS, 3000, |text| {
        let Ok(mut part) = serde_json::from_str::<Part>(text) else { return };
        if part.normalize().is_err() {
            return;
        }
        let legacy = part.clone().spelled(Version::Legacy);
        let mut over_rest: Part = encode(&legacy.clone().into_protobuf()).decode().unwrap();
        over_rest.leave_protobuf();
        for mut back in [encode(&legacy).decode().unwrap(), over_rest] {
            back.normalize().unwrap();
            assert_eq!(contents(&back), contents(&part));
        }
    });
}

#[test]
fn a_fuzzed_event_is_refused_or_can_be_written_in_either_version_and_read_again() {
    let message =
        format!(r#"{{"kind": "message", "messageId": "m", "role": "agent", "parts": [{}]}}"#, PARTS.join(","));
    let status = format!(r#"{{"state": "input-required", "message": {message}, "timestamp": "2026-01-01T00:00:00Z"}}"#);
    let artifact = format!(r#"{{"artifactId": "a", "parts": [{}]}}"#, PARTS[2]);
    let good = [
        format!(
            r#"{{"kind": "task", "id": "t", "status": {status}, "artifacts": [{artifact}], "history": [{message}]}}"#
        ),
        format!(r#"{{"kind": "status-update", "taskId": "t", "contextId": "c", "status": {status}, "final": true}}"#),
        format!(r#"{{"artifactUpdate": {{"taskId": "t", "artifact": {artifact}, "append": true}}}}"#),
        message,
    ];
    assert!(good.iter().all(|text| Event::read(&Json::parse(text).unwrap()).is_ok()));
    errandry_fuzz::json(&good.each_ref().map(String::as_str), 1000, |text| {
        let Ok(mut event) = Event::read(&Json::parse(text).unwrap()) else { return };
        for part in event.parts() {
            let _ = part.normalize();
        }
        assert_eq!(Event::read(&event.write(Version::Current)).unwrap().subject(), event.subject());
        assert!(is_object(&event.write(Version::Legacy)));
    });
}

#[test]
fn base64_is_either_refused_or_decoded() {
    let bytes = |raw: &str| {
        let mut part = Part { raw: Some(raw.into()), ..Part::default() };
        part.normalize().map(|()| part.bytes())
    };
    assert_eq!(["aGk", "aGk=", "aGl", "a\r\nGk"].map(bytes), [(); 4].map(|()| Ok(Some(b"hi".into()))));
    assert_eq!(["aGk=aG", "a*k="].map(bytes), [(); 2].map(|()| Err("its bytes are not base64")));
}
