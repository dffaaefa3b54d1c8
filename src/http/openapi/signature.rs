//! What the types in a handler's signature say of its route.
//!
//! A handler that takes or returns a type which is not listed here cannot be put in the route table.

use actix_web::web::{Data, Path};
use actix_web::{Either, Handler, HttpRequest};
use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::schemas::{Schemas, reference, without_null};
use crate::actors::projects::Location;
use crate::http::input::{Action, Body, Described, IfMatch, LastEventId, McpSessionId, Query};
use crate::http::output::{
    ByteStream, EventStream, Json, McpAnswer, McpStream, NoBody, PageFile, Png, Prepared, TextStream,
};
use crate::http::reply::ApiError;
use crate::wire::events::{Hello, Update};
use crate::wire::mcp::JsonRpcBody;

#[derive(Default)]
pub struct Signature {
    pub parameters: Vec<Value>,
    pub body: Option<Value>,
    /// By status.
    pub responses: Map<String, Value>,
}

impl Signature {
    pub fn of<H: Handler<Inputs, Output: Output>, Inputs: Input>(_handler: H, schemas: &mut Schemas) -> Self {
        let mut signature = Self::default();
        Inputs::describe(&mut signature, schemas);
        H::Output::describe(&mut signature, schemas);
        signature
    }

    fn add_header(&mut self, name: &str, is_required: bool, description: &str) {
        self.parameters.push(json!({
            "name": name,
            "in": "header",
            "required": is_required,
            "description": description,
            "schema": {"type": "string"},
        }));
    }

    fn set_body(&mut self, schema: Value, limit: usize) {
        // An empty body counts as `{}`.
        let is_required = schema.get("required").is_some() || schema.get("oneOf").is_some();
        let content = json!({"application/json": {"schema": schema}});
        self.body = Some(json!({"required": is_required, "x-max-bytes": limit, "content": content}));
    }

    fn add_response(&mut self, status: u16, description: Value, media_type: &str, content: Value) {
        let response = self.responses.entry(status.to_string()).or_insert(json!({"description": description}));
        response["content"][media_type] = content;
    }

    fn add_empty_response(&mut self, status: u16, description: &str) {
        self.responses.insert(status.to_string(), json!({"description": description}));
    }
}

pub trait Input {
    fn describe(_: &mut Signature, _: &mut Schemas) {}
}

impl<T> Input for Data<T> {}
impl Input for HttpRequest {}
// The parts of a path are described from the route's pattern.
impl<T> Input for Path<T> {}
impl Input for Location {}

impl<T: JsonSchema> Input for Query<T> {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        let query = schemas.request::<T>();
        for (name, schema) in query["properties"].as_object().expect("a query is a struct") {
            let is_required = query["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
            let mut parameter = json!({"name": name, "in": "query", "required": is_required});
            let mut schema = without_null(schema.clone());
            if let Some(description) = schema.as_object_mut().and_then(|keys| keys.shift_remove("description")) {
                parameter["description"] = description;
            }
            parameter["schema"] = schema;
            signature.parameters.push(parameter);
        }
    }
}

impl<T: JsonSchema, const LIMIT: usize> Input for Body<T, LIMIT> {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        signature.set_body(schemas.request::<T>(), LIMIT);
    }
}

impl<T: JsonSchema, const LIMIT: usize> Input for Action<T, LIMIT> {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        let mut schema = schemas.request::<T>();
        schema["properties"]["mutationId"] = json!({"type": "string"});
        signature.set_body(schema, LIMIT);
    }
}

impl Input for IfMatch {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_header("If-Match", true, "Its version, in quotes.");
    }
}

impl Input for LastEventId {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_header("Last-Event-ID", false, "A cursor, which outranks `after`.");
    }
}

impl Input for McpSessionId {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_header("Mcp-Session-Id", true, "The one that `initialize` gave.");
    }
}

impl<I: Input> Input for Described<I> {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        I::describe(signature, schemas);
    }
}

macro_rules! argument_lists {
    ($(($($input:ident),+))*) => {$(
        impl<$($input: Input),+> Input for ($($input,)+) {
            fn describe(signature: &mut Signature, schemas: &mut Schemas) {
                $($input::describe(signature, schemas);)+
            }
        }
    )*};
}

impl Input for () {}
argument_lists! { (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E) }

pub trait Output {
    fn describe(signature: &mut Signature, schemas: &mut Schemas);
}

/// The statuses of refusals are in the route table.
impl<T: Output> Output for Result<T, ApiError> {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        T::describe(signature, schemas);
    }
}

impl<A: Output, B: Output> Output for Either<A, B> {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        A::describe(signature, schemas);
        B::describe(signature, schemas);
    }
}

impl<T: JsonSchema, const STATUS: u16> Output for Json<T, STATUS> {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        let schema = schemas.answer::<T>();
        let description = schemas.description_of(&schema);
        signature.add_response(STATUS, description, "application/json", json!({"schema": schema}));
    }
}

impl<T: JsonSchema> Output for Prepared<T> {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        Json::<T>::describe(signature, schemas);
    }
}

impl Output for Png {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_response(200, json!("The image."), "image/png", json!({}));
    }
}

impl Output for TextStream {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_response(200, json!("A stream of text."), "text/plain", json!({}));
    }
}

impl Output for ByteStream {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_response(200, json!("A stream of bytes."), "application/octet-stream", json!({}));
    }
}

impl Output for PageFile {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_response(200, json!("The file. TypeScript has its types stripped."), "*/*", json!({}));
    }
}

impl Output for McpAnswer {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        let message = json!({"schema": schemas.answer::<JsonRpcBody>()});
        for (status, description) in [
            (200, "The answer, or a stream that ends with it."),
            (400, "The message, the query or a header is wrong."),
            (404, "There is no such server, MCP session or method."),
        ] {
            signature.add_response(status, description.into(), "application/json", message.clone());
        }
        signature.responses["200"]["content"]["text/event-stream"] = json!({});
        signature.add_empty_response(202, "A notification or a response was taken.");
    }
}

impl Output for McpStream {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_response(200, json!("Its messages."), "text/event-stream", json!({}));
    }
}

impl Output for NoBody {
    fn describe(signature: &mut Signature, _: &mut Schemas) {
        signature.add_empty_response(200, "Done.");
    }
}

/// Stands for the schema of all events, which is put together from their list.
#[derive(JsonSchema)]
#[schemars(inline, transform = |schema: &mut schemars::Schema| *schema = reference("Event"))]
struct AnyEvent;

impl Output for EventStream {
    fn describe(signature: &mut Signature, schemas: &mut Schemas) {
        let frames = json!({"hello": schemas.answer::<Hello>(), "update": schemas.answer::<Update<AnyEvent>>()});
        let description = json!("One `hello`, then an `update` for each event.");
        signature.add_response(200, description, "text/event-stream", json!({"x-frames": frames}));
    }
}
