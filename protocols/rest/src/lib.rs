//! The REST routes. Each one reads its request, calls the caller's [`Session`](errandry_hub::Session) and writes the
//! reply. The OpenAPI document is made from the same handlers and types.
//!
//! The server puts the session into each request's extensions. A route that finds none answers 401.

mod agents;
mod broker;
mod claims;
mod error;
mod events;
mod extract;
mod files;
mod hub;
mod leases;
mod mail;
mod openapi;
mod schedules;
mod tasks;

use axum::Router;
use axum::http::{Method, Uri, header};
use axum::routing::get;
use bytes::Bytes;
use errandry_api::{Problem, code};
use errandry_hub::Hub;
pub use error::ProblemResponse;
use utoipa_axum::router::OpenApiRouter;

type Reply<T> = Result<axum::Json<T>, ProblemResponse>;

/// The paths that need no credential.
pub const OPEN_PATHS: [&str; 2] = ["/health", "/openapi.json"];

/// With `others`, so that a wrong route or method there gets the same refusal.
pub fn router(hub: Hub, others: Router) -> Router {
    let (router, paths) = OpenApiRouter::new()
        .merge(agents::routes())
        .merge(tasks::routes())
        .merge(schedules::routes())
        .merge(claims::routes())
        .merge(mail::routes())
        .merge(leases::routes())
        .merge(files::routes())
        .merge(events::routes())
        .merge(hub::routes())
        .merge(broker::routes())
        .split_for_parts();
    let document = Bytes::from(openapi::document(paths));
    router
        .route("/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], document)))
        .with_state(hub)
        .merge(others)
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            no_route(code::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
        })
        .fallback(async |uri: Uri| no_route(code::NOT_FOUND, format!("there is no route {}", uri.path())))
}

fn no_route(code: &str, detail: String) -> ProblemResponse {
    Problem::new(code, detail).suggest("/openapi.json lists the routes").into()
}
