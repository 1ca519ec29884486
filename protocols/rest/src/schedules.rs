//! Schedules, which are the operator's.

use axum::Json;
use axum::http::StatusCode;
use errandry_api::{Page, Schedule, ScheduleStart, ScheduleUpdate, Task};
use errandry_hub::Hub;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Caller, PageQuery, Path, Query};
use crate::{ProblemResponse, Reply};

pub fn routes() -> OpenApiRouter<Hub> {
    OpenApiRouter::new()
        .routes(routes!(list_schedules))
        .routes(routes!(put_schedule, get_schedule, remove_schedule))
        .routes(routes!(run_schedule))
}

/// List the schedules
#[utoipa::path(get, path = "/v1/schedules", tag = "schedules", params(PageQuery),
    responses((status = OK, description = "A page, by name", body = Page<Schedule>)))]
async fn list_schedules(Caller(session): Caller, Query(page): Query<PageQuery>) -> Reply<Page<Schedule>> {
    Ok(Json(session.schedules(page.limit, page.after).await?))
}

/// Add or change a schedule
#[utoipa::path(put, path = "/v1/schedules/{name}", tag = "schedules", params(("name" = String, Path)),
    request_body = ScheduleUpdate, responses((status = OK, description = "The schedule", body = Schedule)))]
async fn put_schedule(
    Caller(session): Caller,
    Path(name): Path<String>,
    Body(update): Body<ScheduleUpdate>,
) -> Reply<Schedule> {
    Ok(Json(session.put_schedule(&name, update).await?))
}

/// Get a schedule, with its latest runs
#[utoipa::path(get, path = "/v1/schedules/{name}", tag = "schedules", params(("name" = String, Path)),
    responses((status = OK, description = "The schedule", body = Schedule)))]
async fn get_schedule(Caller(session): Caller, Path(name): Path<String>) -> Reply<Schedule> {
    Ok(Json(session.schedule(&name).await?))
}

/// Remove a schedule
#[utoipa::path(delete, path = "/v1/schedules/{name}", tag = "schedules", params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "It is gone. A run that is under way goes on")))]
async fn remove_schedule(Caller(session): Caller, Path(name): Path<String>) -> Result<StatusCode, ProblemResponse> {
    session.remove_schedule(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Run a schedule now
#[utoipa::path(post, path = "/v1/schedules/{name}/run", tag = "schedules", params(("name" = String, Path)),
    request_body = Option<ScheduleStart>, responses((status = OK, description = "The run's task", body = Task)))]
async fn run_schedule(
    Caller(session): Caller,
    Path(name): Path<String>,
    Body(start): Body<ScheduleStart>,
) -> Reply<Task> {
    Ok(Json(session.run_schedule(&name, start).await?))
}
