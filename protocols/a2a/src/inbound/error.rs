//! An A2A error, with the HTTP status that it has if the hub refused the request whatever its protocol.

use a2a::{A2AError, error_code};
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use errandry_api::{Json, Problem, code};
use serde_json::json;

use crate::wire::{Version, encode};

pub(super) struct ErrorReply {
    error: A2AError,
    status: Option<u16>,
    retry_after_seconds: Option<f64>,
}

impl ErrorReply {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        A2AError::new(code, message).into()
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(error_code::INVALID_PARAMS, message)
    }

    /// The same words for a task that is another's as for one that does not exist.
    pub fn no_task(id: &str) -> Self {
        Self::new(error_code::TASK_NOT_FOUND, format!("you have no task {id:.100} with this agent"))
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Whether JSON-RPC sends it with status 200.
    pub fn is_in_band(&self) -> bool {
        self.status.is_none()
    }

    pub fn rpc_error(&self, version: Version) -> Json {
        let error = self.error.to_jsonrpc_error();
        encode(&a2a::JsonRpcError { data: error.data.filter(|_| version == Version::Current), ..error })
    }

    /// A `google.rpc.Status`.
    pub fn rest_error(&self) -> Json {
        let status = self.rest_status();
        let name = match (status, self.error.code) {
            (401, _) => "UNAUTHENTICATED",
            (403, _) => "PERMISSION_DENIED",
            (404, _) => "NOT_FOUND",
            (405 | 501, _) => "UNIMPLEMENTED",
            (429 | 507, _) => "RESOURCE_EXHAUSTED",
            (503, _) => "UNAVAILABLE",
            (500.., _) => "INTERNAL",
            (_, error_code::PARSE_ERROR..=error_code::INVALID_REQUEST | error_code::CONTENT_TYPE_NOT_SUPPORTED) => {
                "INVALID_ARGUMENT"
            }
            _ => "FAILED_PRECONDITION",
        };
        let details = self.error.to_jsonrpc_error().data;
        json!({"error": {"code": status, "status": name, "message": self.error.message, "details": details}}).into()
    }

    pub fn rest_status(&self) -> u16 {
        self.status.unwrap_or_else(|| self.error.http_status_code())
    }

    /// `status` is for an error that has none of its own.
    pub fn respond(&self, status: u16, body: Json) -> Response {
        let status = StatusCode::from_u16(self.status.unwrap_or(status)).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let pause = self.retry_after_seconds.map(|seconds| (header::RETRY_AFTER, seconds.ceil().to_string()));
        (status, AppendHeaders(pause), super::json(body)).into_response()
    }

    pub fn into_rest(self) -> Response {
        self.respond(self.rest_status(), self.rest_error())
    }
}

impl From<A2AError> for ErrorReply {
    fn from(error: A2AError) -> Self {
        Self { error, status: None, retry_after_seconds: None }
    }
}

impl From<Problem> for ErrorReply {
    fn from(problem: Problem) -> Self {
        let (code, status) = match (problem.code.as_str(), problem.status) {
            (code::NOT_FOUND, _) => (error_code::TASK_NOT_FOUND, None),
            (code::WRONG_STATE, _) => (error_code::UNSUPPORTED_OPERATION, None),
            (code::UNKNOWN_TOOL, _) | (_, 400 | 409) => (error_code::INVALID_PARAMS, None),
            (_, status @ (401..=428)) => (error_code::INVALID_REQUEST, Some(status)),
            (_, status) => (error_code::INTERNAL_ERROR, Some(status)),
        };
        let message = problem.suggestion.iter().fold(problem.detail, |detail, next| format!("{detail}; {next}"));
        Self { error: A2AError::new(code, message), status, retry_after_seconds: problem.retry_after_seconds }
    }
}
