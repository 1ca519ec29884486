//! The coordinator's own skills.

use serde_json::json;

use crate::{each, run};

#[test]
fn a_question_goes_to_the_specialists_that_its_words_name() {
    for (query, target, synthesis) in [
        ("How severe was the burn?", "burn_analyst", false),
        ("Which trails can reopen?", "trail_assessor", false),
        ("How many board feet are there?", "cruising_assistant", false),
        ("Do we need an EIS?", "nepa_advisor", false),
        ("Give the soil burn severity and the trail closures", "burn_analyst", true),
        ("Brief me", "coordinator", true),
        ("Hello there, is the office open?", "coordinator", false),
    ] {
        let output = run("delegation", json!({"query": query}));
        assert_eq!(
            (&output["target_agent"], &output["requires_synthesis"]),
            (&json!(target), &json!(synthesis)),
            "{query}"
        );
    }
    let output = run("delegation", json!({"query": "Is it safe and open?"}));
    assert_eq!((&output["confidence"], &output["matched_keywords"]), (&json!(0.3), &json!(["open", "safe"])));
    assert_eq!(
        run("delegation", json!({"query": "And now?", "context": {"previous_agent": "nepa_advisor"}}))["target_agent"],
        "nepa_advisor"
    );
}

#[test]
fn fires_are_ranked_by_severity_size_and_phase() {
    let fires = json!([
        {"id": "a", "name": "Small", "severity": "critical", "acres": 5000, "phase": "active"},
        {"id": "b", "name": "Vast", "severity": "low", "acres": 900_000, "phase": "in_restoration"},
        {"id": "c", "name": "Hot", "severity": "HIGH", "acres": "127,000", "phase": "BAER assessment"},
        {"id": "d", "name": "Vague", "severity": "high", "acres": 10, "phase": "soon"},
    ]);
    let output = run("portfolio-triage", json!({"fires": fires.to_string()}));
    assert_eq!(
        (each(&output["ranked_fires"], "name"), each(&output["ranked_fires"], "triage_score")),
        (json!(["Hot", "Vast", "Small"]), json!([66.675, 50.0, 4.0]))
    );
    assert_eq!(each(&output["dropped_rows"], "line"), json!([4]));
    assert_eq!(each(&run("portfolio-triage", json!({"fires": fires, "top_n": 1}))["ranked_fires"], "id"), json!(["c"]));
}
