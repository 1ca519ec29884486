//! Cards: the open one, and what only the extended one has.

use errandry_harness::{Http, Hub};
use reqwest::Method;
use serde_json::json;

use super::remote::Remote;
use super::{Scene, assert_has, request};

#[tokio::test]
async fn one_open_card_serves_both_versions_at_the_public_address() {
    let hub = Hub::prepare().flags(&["--public-url", "https://hub.example/team"]).launch().await;
    let scene = Scene::on(hub).await;
    let (anyone, path) = (Http::new(scene.hub.url(), None), "/agents/helper/.well-known/agent-card.json");
    let (card, base) = (anyone.get(path).await, "https://hub.example/team/agents/helper/");
    let interfaces = json!([
        {"url": base, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
        {"url": format!("{base}rest"), "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"},
        {"url": base, "protocolBinding": "JSONRPC", "protocolVersion": "0.3"},
    ]);
    assert_has(&card.json, json!({"url": base, "protocolVersion": "0.3", "supportedInterfaces": interfaces}));
    assert_has(&card.json, json!({"skills": [{"id": "help"}], "capabilities": {"pushNotifications": false}}));
    assert_eq!(anyone.get("/agents/helper/.well-known/agent.json").await.text, card.text);

    let again = || Http::send(anyone.request(Method::GET, path).header("if-none-match", &card.headers["etag"]));
    assert!(card.headers["cache-control"].to_str().unwrap().contains("max-age"));
    assert_eq!(again().await.status, 304);
    scene.hub.http().put("/v1/agents/helper", json!({"description": "Helps"})).await.ok();
    assert_eq!(again().await.json["description"], "Helps");

    let unknown = anyone.get("/agents/helpr/.well-known/agent-card.json").await;
    assert!(unknown.status == 404 && !unknown.text.contains("helper"), "{}", unknown.text);
    assert_eq!(anyone.post("/agents/helper", request("GetExtendedAgentCard", json!({}))).await.status, 401);
}

#[tokio::test]
async fn what_was_imported_is_only_in_the_extended_card() {
    let (hub, remote) = (Hub::start().await, Remote::start(true).await);
    remote.join(&hub, "").await;
    let open = hub.http().get("/agents/far/.well-known/agent-card.json").await;
    assert!(!["Plans trips", "plan", "2.1"].iter().any(|it| open.text.contains(&format!("\"{it}\""))), "{}", open.text);
    let imported = json!({"description": "Plans trips", "version": "2.1", "skills": [{"id": "plan"}]});
    assert_has(&hub.http().get("/agents/far/rest/extendedAgentCard").await.ok(), imported.clone());
    let legacy = hub.http().post("/agents/far", request("agent/getAuthenticatedExtendedCard", json!(null))).await;
    assert_has(&legacy.ok()["result"], imported);
}

#[tokio::test]
async fn a_request_that_names_the_current_version_gets_no_older_field() {
    let scene = Scene::new().await;
    let get =
        |path: &str| scene.caller.request(Method::GET, &format!("/agents/helper/{path}")).header("a2a-version", "1.0");
    let (open, extended) =
        (Http::send(get(".well-known/agent-card.json")).await, Http::send(get("rest/extendedAgentCard")).await);
    assert_eq!(open.headers["vary"], "A2A-Version");
    for card in [open.json, extended.json, scene.call("GetExtendedAgentCard", json!({})).await] {
        let older = ["url", "preferredTransport", "protocolVersion", "supportsAuthenticatedExtendedCard", "security"];
        assert!(older.iter().all(|field| card.get(field).is_none()), "{card}");
        assert_eq!(card["securitySchemes"], json!({"bearer": {"httpAuthSecurityScheme": {"scheme": "bearer"}}}));
    }
}

#[tokio::test]
async fn the_agents_address_has_its_card_with_the_date_of_its_last_change() {
    let scene = Scene::new().await;
    let anyone = Http::new(scene.hub.url(), None);
    let card = anyone.get("/agents/helper/").await;
    assert_eq!((&card.json["name"], &card.text), (&json!("helper"), &anyone.get("/agents/helper").await.text));
    let since = &card.headers["last-modified"];
    let again = || Http::send(anyone.request(Method::GET, "/agents/helper/").header("if-modified-since", since));
    assert_eq!(again().await.status, 304);
    scene.hub.http().put("/v1/agents/helper", json!({"description": "Helps"})).await.ok();
    assert_eq!(again().await.json["description"], "Helps");
}
