//! What the OpenAPI document says beyond the routes: its title, the credential, and the shape of every error.

use errandry_api::{Order, Problem};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

#[derive(OpenApi)]
#[openapi(
    info(title = "errandry", description = "Hand work to any agent, and get a result or a reason by the deadline."),
    components(schemas(Problem, Order, errandry_api::FanoutOutput, errandry_api::PlanOutput, errandry_api::UsageGroup)),
    security(("bearer" = []))
)]
struct Frame;

pub fn document(paths: utoipa::openapi::OpenApi) -> String {
    let mut document = Frame::openapi().merge_from(paths);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("bearer", bearer);

    let refusal = ResponseBuilder::new()
        .description("A refusal, with a stable `code`")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.put, &mut item.post, &mut item.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
    let text = document.to_json().expect("the document has only string keys");
    // utoipa writes an optional value as one of null and that value, which forbids null where the value may be any JSON.
    let text = text.replace(r#""oneOf":"#, r#""anyOf":"#);
    // A parameter with no value counts as left out.
    text.replace(r#""in":"query""#, r#""in":"query","allowEmptyValue":true"#)
}
