//! This module converts a client's prompts and MCP servers to the engine's types.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, McpServer};
use serde_json::{Map, Value, json};
use url::Url;

use crate::agent::commands;
use crate::api::text::{fenced, slash_command};
use crate::api::{Content, Image, Prompt};

/// Takes out the cancelled message that a client has sent again before a built-in command. With `/undo` after it, it
/// must not be run.
pub fn drop_resent_text(blocks: &mut Vec<ContentBlock>) {
    while let [.., ContentBlock::Text(_), ContentBlock::Text(last)] = &blocks[..]
        && slash_command(&last.text).is_some_and(|(name, _)| commands::named(name).is_some())
    {
        blocks.remove(blocks.len() - 2);
    }
}

pub fn prompt(blocks: Vec<ContentBlock>) -> Result<Prompt, String> {
    let mut prompt = Prompt::default();
    for block in blocks {
        let (words, attachment) = match block {
            ContentBlock::Text(text) => (text.text, None),
            ContentBlock::ResourceLink(link) => (mention(&link.uri), None),
            ContentBlock::Image(image) => (
                String::new(),
                Some(Content::Image(Image { media_type: image.mime_type, base64: image.data.into() })),
            ),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => (
                    file.uri.clone(),
                    Some(Content::Text(format!("Attached, {}:\n{}", file.uri, fenced("", &file.text)))),
                ),
                EmbeddedResourceResource::BlobResourceContents(file) => (mention(&file.uri), None),
                _ => return Err("That kind of resource is not supported".to_owned()),
            },
            _ => return Err("A prompt takes text, pictures and resources".to_owned()),
        };
        let needs_space = !(prompt.text.is_empty()
            || words.is_empty()
            || prompt.text.ends_with(char::is_whitespace)
            || words.starts_with(char::is_whitespace));
        if needs_space {
            prompt.text.push(' ');
        }
        prompt.text.push_str(&words);
        prompt.attachments.extend(attachment);
    }
    Ok(prompt)
}

/// Returns a file's URI as if the user had typed `@path`. Any other URI stays as it is.
fn mention(uri: &str) -> String {
    let path =
        Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    let path = path.map(|path| path.display().to_string()).filter(|path| !path.contains('"'));
    let lines = uri.split_once('#').map(|(_, lines)| format!(" ({lines})")).unwrap_or_default();
    path.map_or_else(|| uri.to_owned(), |path| format!("@\"{path}\"{lines}"))
}

/// Returns the client's MCP servers in the form of the `mcpServers` setting.
pub fn servers(servers: Vec<McpServer>) -> Result<Map<String, Value>, String> {
    let describe = |server| match server {
        McpServer::Stdio(server) => {
            let variables: Value =
                server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Ok((
                server.name,
                json!({ "command": server.command.to_string_lossy(), "args": server.args, "env": variables, "verbatim": true }),
            ))
        }
        McpServer::Http(server) => {
            let headers: Value =
                server.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Ok((server.name, json!({ "httpUrl": server.url, "headers": headers, "verbatim": true })))
        }
        _ => Err("An MCP server must be on stdio or streamable HTTP".to_owned()),
    };
    servers.into_iter().map(describe).collect()
}
