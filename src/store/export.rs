//! The export of a conversation as Markdown. It includes what compression has since taken from the model.

use std::collections::HashMap;

use super::record::{Record, RecordBody};
use crate::api::text::{fenced, printable};
use crate::api::{Content, ExecutionMode, PartKind, Todo};

pub fn to_markdown(records: &[Record]) -> String {
    let mut blocks = Vec::new();
    let mut arguments = HashMap::new();
    let mut follows_prompt = false;
    for Record { body, time, .. } in records {
        match body {
            RecordBody::Begin { project, title } => {
                blocks.push(format!("# {title}\n\nIn `{project}`, from {time}."))
            }
            RecordBody::Prompt { typed, .. } => {
                blocks.push(format!("## You\n\n{}", typed.trim()));
                follows_prompt = true;
            }
            RecordBody::Reply { parts, .. } => {
                if follows_prompt {
                    blocks.push("## emend".to_owned());
                    follows_prompt = false;
                }
                for part in parts {
                    match &part.kind {
                        PartKind::Text(text) if !text.trim().is_empty() => {
                            blocks.push(text.trim().to_owned())
                        }
                        PartKind::Call(call) => {
                            arguments.insert(&call.id, &call.arguments);
                        }
                        _ => {}
                    }
                }
            }
            RecordBody::Result { result, title, status, execution_mode, .. } => {
                blocks
                    .push(format!("### {}", status.describe(&ExecutionMode::titled(title, *execution_mode))));
                if let Some(given) = arguments.remove(&result.call_id) {
                    blocks.push(fenced("json", given));
                }
                blocks.extend(result.content.iter().filter_map(Content::text).map(|text| fenced("", text)));
            }
            RecordBody::Todos { todos } => {
                blocks.push(todos.iter().map(Todo::line).collect::<Vec<_>>().join("\n"))
            }
            RecordBody::Notice { text, .. } => blocks.push(format!("> {text}")),
            RecordBody::Compression(_) => blocks.push("> Compressed here.".to_owned()),
            RecordBody::Note { .. }
            | RecordBody::Selection(_)
            | RecordBody::SignaturesDropped
            | RecordBody::Rewind
            | RecordBody::Unknown => {}
        }
    }
    printable(&blocks.join("\n\n").replace("\r\n", "\n")) + "\n"
}
