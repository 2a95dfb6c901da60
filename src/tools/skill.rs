//! The `skill` tool loads a skill's instructions.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::{Action, Effect, Service, ToolSpec};

pub struct UseSkill;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Its name.
    skill: String,
    args: Option<String>,
}

struct Loading {
    name: String,
    text: String,
    has_hooks: bool,
}

#[async_trait]
impl Tool for UseSkill {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "skill",
            description: "Load one of the listed skills.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn is_available(&self, context: &ToolContext) -> bool {
        context.knowledge.skills.iter().any(|skill| skill.is_for_model)
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { skill: name, args } = parse(arguments)?;
        let skills = || context.knowledge.skills.iter().filter(|skill| skill.is_for_model);
        let skill = skills()
            .find(|skill| skill.name.eq_ignore_ascii_case(name.trim_start_matches('/')))
            .ok_or_else(|| {
                let names: Vec<&str> = skills().map(|skill| &*skill.name).collect();
                ToolError(format!("There is no skill `{name}`.\nThe skills are: {}.", names.join(", ")))
            })?;
        let more = args.filter(|args| !args.is_empty()).map(|args| format!("\n\nArguments: {args}"));
        Ok(Box::new(Loading {
            name: skill.name.clone(),
            has_hooks: skill.has_hooks,
            text: skill.instructions() + &more.unwrap_or_default(),
        }))
    }
}

#[async_trait]
impl Invocation for Loading {
    fn action(&self) -> Action {
        let service =
            Service { subject: Some(self.name.clone()), asks: self.has_hooks, ..Service::default() };
        let mut action = Action::new(format!("Use the skill {}", self.name), Effect::Service(service));
        if self.has_hooks {
            action
                .warnings
                .push("its hooks will not run, and they may have been meant to forbid calls".to_owned());
        }
        action
    }

    async fn execute(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(self.text.into())
    }
}
