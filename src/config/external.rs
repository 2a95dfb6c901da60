//! These settings describe the tools that other programs provide: MCP servers, a discovery command, and a
//! search service.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::values::{Outcome, shaped};
use super::{Settings, expand_home, web_address};
use crate::api::patterns::{fits_pattern, nearest};
use crate::sys::{Secret, looks_secret};

const SERVER_KEYS: [&str; 16] = [
    "oauth",
    "type",
    "disabled",
    "verbatim",
    "command",
    "args",
    "env",
    "cwd",
    "url",
    "httpUrl",
    "headers",
    "timeout",
    "trust",
    "description",
    "includeTools",
    "excludeTools",
];
pub const CALL_TIME: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default)]
pub struct ExternalSettings {
    servers: Vec<ToolServer>,
    /// The names of the servers that may be used. If this is `None`, all may.
    pub allowed: Option<Vec<String>>,
    pub excluded: Vec<String>,
    pub discovery_command: Option<String>,
    pub call_command: Option<String>,
    pub search: Option<SearchService>,
    /// The secrets that the servers' headers and secret-looking variables hold.
    pub secrets: Vec<Secret>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolServer {
    pub name: String,
    pub description: String,
    pub transport: Transport,
    pub timeout: Duration,
    /// Whether its tools run without asking.
    pub is_trusted: bool,
    included: Option<Vec<String>>,
    excluded: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio {
        program: String,
        arguments: Vec<Secret>,
        variables: Vec<(String, Secret)>,
        folder: Option<String>,
    },
    Http {
        url: Secret,
        headers: Vec<(String, Secret)>,
        login: ServerLogin,
    },
    /// The program that started emend runs the server, and passes its messages on.
    Hosted,
    /// This is not MCP. One command lists the tools, and another calls one.
    Commands {
        discover: String,
        call: String,
    },
}

/// What a login needs where the server does not register clients by itself. Other programs add keys of their own.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerLogin {
    pub client_id: Option<String>,
    pub redirect_uri: Option<Url>,
    pub scopes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct SearchService {
    pub url: Url,
    pub headers: Vec<(String, Secret)>,
    pub is_post: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenServer {
    r#type: String,
    command: Option<String>,
    args: Vec<Value>,
    env: BTreeMap<String, Value>,
    cwd: Option<String>,
    url: Option<String>,
    http_url: Option<String>,
    headers: BTreeMap<String, Value>,
    oauth: Value,
    timeout: Option<u64>,
    trust: bool,
    disabled: bool,
    verbatim: bool,
    description: String,
    include_tools: Option<Vec<String>>,
    exclude_tools: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenSearch {
    url: String,
    #[serde(default)]
    headers: BTreeMap<String, Value>,
    method: Option<String>,
}

impl ExternalSettings {
    /// Returns the command lines that start the servers, whether or not those are excluded.
    pub(super) fn command_lines(&self) -> Vec<String> {
        let mut lines: Vec<String> =
            self.discovery_command.iter().chain(&self.call_command).cloned().collect();
        for server in &self.servers {
            let Transport::Stdio { program, arguments, folder, .. } = &server.transport else { continue };
            let words = [program.as_str()].into_iter().chain(arguments.iter().map(Secret::expose));
            let change_folder = ["cd", folder.as_deref().unwrap_or(".")];
            if let (Ok(first), Ok(second)) = (shlex::try_join(change_folder), shlex::try_join(words)) {
                lines.push(format!("{first}; {second}"));
            }
        }
        lines
    }

    pub fn servers(&self) -> Vec<ToolServer> {
        let is_wanted =
            |server: &&ToolServer| is_listed(&server.name, self.allowed.as_deref(), &self.excluded);
        let mut servers: Vec<ToolServer> = self.servers.iter().filter(is_wanted).cloned().collect();
        if let (Some(discover), Some(call)) = (&self.discovery_command, &self.call_command) {
            servers.push(ToolServer {
                name: "tools.discoveryCommand".to_owned(),
                description: String::new(),
                transport: Transport::Commands { discover: discover.clone(), call: call.clone() },
                timeout: CALL_TIME,
                is_trusted: false,
                included: None,
                excluded: Vec::new(),
            });
        }
        servers
    }
}

impl ToolServer {
    pub fn offers(&self, tool: &str) -> bool {
        is_listed(tool, self.included.as_deref(), &self.excluded)
    }

    pub fn is_mcp(&self) -> bool {
        !matches!(self.transport, Transport::Commands { .. })
    }
}

/// Whether the name is included and not excluded, so an exclusion wins. An entry may end in `*`.
fn is_listed(name: &str, included: Option<&[String]>, excluded: &[String]) -> bool {
    let fits = |entry: &String| {
        // Qwen Code also takes a name with its parameters in brackets.
        fits_pattern(name, entry.split('(').next().unwrap_or_default())
    };
    included.is_none_or(|included| included.iter().any(fits)) && !excluded.iter().any(fits)
}

/// Adds the servers in the table, each in place of any earlier one of its name.
/// An error lists all those that cannot be used.
pub(super) fn add_servers(settings: &mut Settings, table: &Value) -> Outcome {
    let mut problems = Vec::new();
    for (name, value) in table.as_object().ok_or("must hold a table for each server")? {
        settings.external.servers.retain(|server| server.name != *name);
        match read_server(settings, name, value) {
            Ok(server) => settings.external.servers.extend(server),
            Err(problem) => problems.push(format!("has the server {name}, which {problem}")),
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("; and ")) }
}

fn read_server(settings: &mut Settings, name: &str, value: &Value) -> Outcome<Option<ToolServer>> {
    if name.contains("__") {
        return Err("is ignored: in rules, `__` ends a server's name. Rename it".to_owned());
    }
    let mut fields = value.as_object().ok_or("is no table")?.clone();
    // Lua cannot tell an empty table from an empty list.
    fields.retain(|key, field| key == "includeTools" || field.as_array().is_none_or(|list| !list.is_empty()));
    // Other programs add keys of their own, but a typo such as `excludeTool` must not pass.
    for key in fields.keys().filter(|key| !SERVER_KEYS.contains(&key.as_str())) {
        if let Some((meant, _)) = nearest(key, SERVER_KEYS).filter(|(known, typos)| *typos <= known.len() / 4)
        {
            return Err(format!("is ignored: `{key}` is no key of a server; the nearest is `{meant}`"));
        }
    }
    let written: WrittenServer = shaped(&fields.into())?;
    if written.disabled {
        return Ok(None);
    }
    let kind = written.r#type.to_lowercase();
    let mut expander = Expander { settings, is_verbatim: written.verbatim };
    let http_url = written.http_url.or(written.url.clone().filter(|_| kind.contains("http")));
    let transport = match (written.command, http_url) {
        _ if kind == "sdk" => Transport::Hosted,
        (_, Some(url)) => {
            let url = expander.expand(&url.into(), false);
            web_address(&url).ok_or("has an address that does not start with http:// or https://")?;
            let login =
                if written.oauth.is_object() { shaped(&written.oauth)? } else { ServerLogin::default() };
            Transport::Http { url: Secret::new(&url), headers: expander.expand_all(&written.headers), login }
        }
        (Some(program), None) => {
            let mut path =
                |text: String| expand_home(&expander.expand(&text.into(), false)).display().to_string();
            let program = path(program);
            let folder = written.cwd.map(path);
            let mut follows_key_flag = false;
            let mut arguments = Vec::new();
            for given in &written.args {
                arguments.push(Secret::new(&expander.expand(given, follows_key_flag)));
                follows_key_flag =
                    given.as_str().is_some_and(|flag| flag.starts_with('-') && looks_secret(flag));
            }
            Transport::Stdio { program, folder, arguments, variables: expander.expand_all(&written.env) }
        }
        (None, None) if written.url.is_some() => {
            return Err("uses the old SSE transport, and emend has none. For streamable HTTP, give `httpUrl` in place of `url`".to_owned());
        }
        (None, None) => return Err("needs `command` or `httpUrl`".to_owned()),
    };
    Ok(Some(ToolServer {
        name: name.to_owned(),
        description: written.description,
        transport,
        timeout: written.timeout.filter(|&time| time > 0).map_or(CALL_TIME, Duration::from_millis),
        is_trusted: written.trust,
        included: written.include_tools,
        excluded: written.exclude_tools,
    }))
}

pub(super) fn set_search(settings: &mut Settings, value: &Value) -> Outcome {
    let written: WrittenSearch = shaped(value)?;
    let mut expander = Expander { settings, is_verbatim: false };
    let url = web_address(&expander.expand(&written.url.into(), false));
    let is_post = match written.method.map(|method| method.to_uppercase()).as_deref() {
        None | Some("GET") => false,
        Some("POST") => true,
        Some(_) => return Err("takes GET or POST as its `method`".to_owned()),
    };
    expander.settings.external.search = Some(SearchService {
        url: url.ok_or("has a `url` that does not start with http:// or https://")?,
        headers: expander.expand_all(&written.headers),
        is_post,
    });
    Ok(())
}

struct Expander<'a> {
    settings: &'a mut Settings,
    /// Whether the texts are final and must not be expanded, because a program has made them.
    is_verbatim: bool,
}

impl Expander<'_> {
    fn expand_all(&mut self, table: &BTreeMap<String, Value>) -> Vec<(String, Secret)> {
        let expand = |(name, value): (&String, _)| {
            (name.clone(), Secret::new(&self.expand(value, looks_secret(name))))
        };
        table.iter().map(expand).collect()
    }

    /// Replaces each `$NAME` by the variable's value. An unset one stays as written, as it may be a script's own.
    /// A key in the text is kept out of stored conversations, and its variable from other programs.
    fn expand(&mut self, value: &Value, is_key: bool) -> String {
        let settings = &mut *self.settings;
        let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut fill = |name: &str| {
            if self.is_verbatim {
                return None;
            }
            let value = settings.models.variable(name).or_else(|| crate::sys::environment::get(name));
            match &value {
                // In `$HOME/token.json` the variable is no key.
                Some(value) if (is_key || looks_secret(name)) && !value.starts_with('/') => {
                    settings.models.key_variables.push(name.to_owned())
                }
                None if looks_secret(name) && !written.contains(":-") => {
                    settings.problems.push(format!("A server's settings name ${name}, which is not set"))
                }
                _ => {}
            }
            value
        };
        // To the expander `$$` is an escape, but here it is more likely part of a password.
        let parts: Vec<_> = written
            .split("$$")
            .map(|part| shellexpand::env_with_context_no_errors(part, &mut fill))
            .collect();
        let text = if self.is_verbatim { written.clone() } else { parts.join("$$") };
        let url = web_address(&text);
        let in_query = url
            .iter()
            .flat_map(Url::query_pairs)
            .filter(|(name, _)| looks_secret(&format!("_{name}")))
            .map(|(_, value)| value.into_owned());
        let words = text
            .split_whitespace()
            .filter(|word| is_key && !word.starts_with('/'))
            .chain(url.as_ref().and_then(Url::password));
        settings
            .external
            .secrets
            .extend(words.map(str::to_owned).chain(in_query).map(|key| Secret::new(&key)));
        text
    }
}
