//! A record of the calls that a workflow has finished, so that a resumed one does not make them again. The
//! functions that find, read and write it block.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{digest, short_name};
use crate::sys::Secrets;
use crate::sys::platform::make_private_folder;

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum WorkflowStep {
    /// A script and its arguments. If a file has several, the latest one counts.
    Script {
        source: String,
        args: Value,
    },
    Result {
        call: String,
        value: Value,
    },
}

#[derive(Default)]
pub struct Record {
    pub script: Option<(String, Value)>,
    /// The stored results by their call's key. A call that was made twice has two results.
    results: HashMap<String, VecDeque<Value>>,
}

/// Returns a key that is the same for two calls that ask the same thing of an agent.
pub fn call_key(prompt: &str, options: &Value) -> String {
    let mut asked =
        json!([prompt, options["schema"], options["model"], options["agentType"], options["isolation"]]);
    asked.sort_all_objects();
    digest(asked.to_string().as_bytes(), 16)
}

pub fn file_name(id: &str) -> String {
    format!("{id}.jsonl")
}

/// Returns the run's file in the first of `folders` that has it.
pub fn find(id: &str, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    folders.into_iter().map(|folder| folder.join(file_name(id))).find(|path| path.is_file())
}

pub fn append(path: &Path, entry: &WorkflowStep, secrets: &Secrets) -> io::Result<()> {
    let mut line = json!(entry);
    secrets.scrub_json(&mut line);
    line["version"] = VERSION.into();
    make_private_folder(path.parent().unwrap_or(path))?;
    // The newline comes first, so that the entry has a line of its own even after one that a kill cut short.
    File::options().append(true).create(true).open(path)?.write_all(format!("\n{line}").as_bytes())
}

impl Record {
    pub fn read(path: &Path) -> Result<Self, String> {
        let bytes =
            std::fs::read(path).map_err(|error| format!("{} cannot be read: {error}", short_name(path)))?;
        let mut record = Self::default();
        for line in bytes.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Value>) {
            if line["version"] != VERSION {
                return Err(format!("{} is from a newer emend", short_name(path)));
            }
            match serde_json::from_value(line) {
                Ok(WorkflowStep::Script { source, args }) => record.script = Some((source, args)),
                Ok(WorkflowStep::Result { call, value }) => {
                    record.results.entry(call).or_default().push_back(value)
                }
                Err(_) => {}
            }
        }
        Ok(record)
    }

    pub fn take(&mut self, call: &str) -> Option<Value> {
        self.results.get_mut(call)?.pop_front()
    }
}
