//! The `structured_output` tool takes an answer that must fit a JSON Schema.

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::api::text::shorten;
use crate::api::{Action, Effect, Service, ToolSpec};
use crate::orchestration::request::refusal;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput};

pub const NAME: &str = "structured_output";
/// A tool's arguments must be an object, so any other value goes under this key.
const WRAPPER: &str = "result";

pub struct Structure {
    schema: Value,
    schemas: boon::Schemas,
    index: boon::SchemaIndex,
}

struct Answer(Value);

impl Structure {
    pub fn new(schema: Value) -> Result<Self, String> {
        const ADDRESS: &str = "urn:emend:result";
        let mut compiler = boon::Compiler::new();
        let mut schemas = boon::Schemas::new();
        // The usual loader would follow a `$ref` into any file.
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        let unusable = |error| shorten(&format!("The schema cannot be used: {error:#}"), 1_000);
        compiler.add_resource(ADDRESS, schema.clone()).map_err(unusable)?;
        let index = compiler.compile(ADDRESS, &mut schemas).map_err(unusable)?;
        Ok(Self { schema, schemas, index })
    }

    pub fn check_text(&self, answer: &str) -> Result<(), String> {
        self.check(&serde_json::from_str(answer).map_err(|_| format!("it did not call {NAME}"))?)
    }

    fn check(&self, value: &Value) -> Result<(), String> {
        self.schemas.validate(value, self.index).map_err(|error| shorten(&format!("{error:#}"), 2_000))
    }

    fn is_wrapped(&self) -> bool {
        self.schema["type"] != "object"
    }
}

#[async_trait]
impl Tool for Structure {
    fn spec(&self) -> ToolSpec {
        let wrapped =
            || json!({ "type": "object", "properties": { WRAPPER: self.schema }, "required": [WRAPPER] });
        ToolSpec {
            name: NAME,
            description: "Give your result. That ends your work.",
            parameters: if self.is_wrapped() { wrapped() } else { self.schema.clone() },
        }
    }

    fn has_users_schema(&self) -> bool {
        true
    }

    async fn prepare(&self, mut arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let value = if self.is_wrapped() { arguments[WRAPPER].take() } else { arguments };
        self.check(&value).map_err(|fault| {
            refusal(format!("That does not fit the schema. Correct it and call again.\n{fault}"))
        })?;
        Ok(Box::new(Answer(value)))
    }
}

#[async_trait]
impl Invocation for Answer {
    fn action(&self) -> Action {
        Action::new("Give the result".to_owned(), Effect::Service(Service::default()))
    }

    async fn execute(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput { final_answer: Some(self.0.to_string()), .."Taken.".to_owned().into() })
    }
}
