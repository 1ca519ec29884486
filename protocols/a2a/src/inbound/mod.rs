//! The routes under each agent. Both bindings and both versions come to one [`Call`].

mod answer;
mod call;
mod card;
mod error;
mod list;
mod push;
mod rest;
mod rpc;
mod send;
mod stream;
mod view;

use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, Router};
use errandry_api::Json;
use errandry_hub::Hub;
pub use push::push_body;

use self::call::{Answer, Call};
use self::error::ErrorReply;
use crate::CARD_PATHS;

type Result<T> = std::result::Result<T, ErrorReply>;

/// Whether a request for a route under an agent needs no credential.
pub fn is_open(method: &Method, route: &str) -> bool {
    CARD_PATHS.contains(&route) || route.is_empty() && [Method::GET, Method::HEAD].contains(method)
}

pub fn router(hub: Hub) -> Router {
    let card = get(card::open).layer(Extension(card::Changes::default()));
    let cards = CARD_PATHS
        .iter()
        .fold(Router::new(), |router, path| router.route(&format!("/agents/{{name}}/{path}"), card.clone()));
    // CrewAI takes any address with a path for that of a card.
    cards
        .route("/agents/{name}", card.clone().post(rpc::serve))
        .route("/agents/{name}/", card.post(rpc::serve))
        .route("/agents/{name}/rest/{*route}", any(rest::serve))
        .with_state(hub)
}

fn json(body: Json) -> Response {
    ([(CONTENT_TYPE, "application/json")], String::from(body.into_text())).into_response()
}
