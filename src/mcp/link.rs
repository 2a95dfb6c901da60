//! Requests to a server, whether it speaks MCP or is a pair of commands.

use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};

use super::offer::items;
use super::{ServerEnvironment, connection, discovery};
use crate::config::ToolServer;

const MAX_PAGES: usize = 100;

#[derive(Clone)]
pub enum Link {
    Peer(Peer<RoleClient>),
    Command(ServerEnvironment),
}

impl Link {
    /// Requests every page of a list, and returns the items that the pages have under `key`.
    pub(super) async fn list(
        &self,
        server: &ToolServer,
        method: &str,
        key: &str,
    ) -> Result<Vec<Value>, String> {
        let mut listed = Vec::new();
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let page = self.request(server, method, params).await?;
            listed.extend(items(&page[key]).cloned());
            let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else {
                return Ok(listed);
            };
            params = json!({ "cursor": cursor });
        }
        Err(format!("the list is over {MAX_PAGES} pages long"))
    }

    pub(super) async fn request(
        &self,
        server: &ToolServer,
        method: &str,
        params: Value,
    ) -> Result<Value, String> {
        let answer = async {
            match self {
                Self::Peer(peer) => connection::request(peer, method, params).await,
                Self::Command(server_environment) => {
                    discovery::call(server, &params, server_environment).await
                }
            }
        };
        let late = |_| Err(format!("it did not answer within {} s", server.timeout.as_secs_f64()));
        tokio::time::timeout(server.timeout, answer).await.unwrap_or_else(late)
    }
}
