//! A private store is a repository of emend's own, in the state folder, whose work tree is a folder of the user's.
//! Git is given nothing of the user's but the files: no configuration, attributes, hooks, index or refs.
//! Everything here blocks.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::GitError;
use crate::api::text::one_line;
use crate::config::{digest, no_home, state, state_folder, write_private};
use crate::sys::environment;
use crate::sys::platform::make_private_folder;

const CONFIG: &str = "\
[core]
repositoryFormatVersion = 0
logAllRefUpdates = false
protectNTFS = false
looseCompression = 1
[index]
skipHash = true
[pack]
windowMemory = 64m
threads = 1
";
/// These outrank every `.gitattributes`, so that a file is stored byte for byte.
const ATTRIBUTES: &str = "* -text -eol -ident -filter -working-tree-encoding delta\n";
const ABSENT_MODE: u32 = 0;

#[derive(Clone)]
pub struct PrivateStore {
    pub folder: PathBuf,
    pub work_tree: PathBuf,
}

/// A store whose index no other thread or process is using.
pub struct LockedStore<'a> {
    store: &'a PrivateStore,
    lock: File,
}

/// One version of a file in a store.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Blob {
    pub id: String,
    /// The kind of file and its permissions, as Unix and git write them.
    pub mode: u32,
}

/// A file that differs between two trees. A side is `None` where there is no such file.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct TreeChange {
    pub path: PathBuf,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

impl TreeChange {
    pub fn inverse(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }
}

impl Blob {
    pub fn is_link(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }

    pub fn is_runnable(&self) -> bool {
        self.mode & 0o100 != 0
    }
}

impl PrivateStore {
    /// Returns the store for a folder without touching any file.
    pub fn of(work_tree: &Path) -> io::Result<Self> {
        let name = digest(work_tree.as_os_str().as_encoded_bytes(), 16);
        let folder = state_folder().ok_or_else(no_home)?.join(state::CHECKPOINTS).join(name);
        Ok(Self { folder, work_tree: work_tree.to_owned() })
    }

    /// Waits for the store, and makes it if there is none.
    pub fn lock(&self) -> io::Result<LockedStore<'_>> {
        make_private_folder(&self.refs_folder())?;
        let lock = File::options().create(true).append(true).open(self.lock_file())?;
        lock.lock()?;
        lock.set_len(0)?;
        if !self.folder.join("HEAD").exists() {
            make_private_folder(&self.folder.join("objects"))?;
            write_private(&self.folder.join("config"), CONFIG.as_bytes(), true)?;
            write_private(&self.folder.join("info/attributes"), ATTRIBUTES.as_bytes(), true)?;
            write_private(&self.folder.join("HEAD"), b"ref: refs/heads/none\n", true)?;
        }
        // With the store locked, git's own lock can only be left from a kill.
        let _ = fs::remove_file(self.folder.join("index.lock"));
        Ok(LockedStore { store: self, lock })
    }

    pub fn lock_file(&self) -> PathBuf {
        self.folder.join("lock")
    }

    /// Each file here keeps one tree from being pruned, and its time is when that tree was last recorded.
    pub fn refs_folder(&self) -> PathBuf {
        self.folder.join("refs/checkpoints")
    }

    /// Returns where the object is kept until it is packed.
    pub fn loose_object(&self, id: &str) -> Option<PathBuf> {
        let (start, rest) = id.split_at_checked(2)?;
        Some(self.folder.join("objects").join(start).join(rest))
    }

    pub fn differences(&self, before: &str, after: &str) -> Result<Vec<TreeChange>, GitError> {
        let listing = self.run(&["diff-tree", "-r", "-z", "--no-renames", before, after])?;
        let listing = String::from_utf8_lossy(&listing);
        let fields: Vec<&str> = listing.split('\0').collect();
        let blob = |mode: &str, id: &str| {
            let mode = u32::from_str_radix(mode, 8).ok().filter(|&mode| mode != ABSENT_MODE)?;
            Some(Blob { id: id.to_owned(), mode })
        };
        let mut changes = Vec::new();
        for entry in fields.chunks_exact(2) {
            let words: Vec<&str> = entry[0].trim_start_matches(':').split(' ').collect();
            if let [old_mode, new_mode, old_id, new_id, _] = words[..] {
                let path = self.work_tree.join(entry[1]);
                changes.push(TreeChange {
                    path,
                    before: blob(old_mode, old_id),
                    after: blob(new_mode, new_id),
                });
            }
        }
        Ok(changes)
    }

    /// Stores similar versions as changes of one another, and removes those that no ref or index entry needs.
    pub fn repack(&self) -> Result<(), GitError> {
        self.run(&["repack", "-a", "-d", "-n", "-q"])?;
        // What another process is recording just now has no ref yet.
        self.run(&["prune", "--expire=1.hour.ago"]).map(drop)
    }

    pub(super) fn command(&self, arguments: &[&str]) -> io::Result<Command> {
        let program = environment::find_program("git").ok_or(io::Error::from(io::ErrorKind::NotFound))?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.work_tree).env_clear().stdin(Stdio::null());
        command.envs(environment::absolute_path().map(|path| ("PATH", path)));
        command.envs(environment::get("SystemRoot").map(|folder| ("SystemRoot", folder)));
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", &self.folder)
            .env("GIT_WORK_TREE", &self.work_tree);
        Ok(command)
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        let output = self.command(arguments)?.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(arguments, &output.stderr)) }
    }
}

impl LockedStore<'_> {
    /// Returns the names in the index, each ended by a NUL.
    pub fn names(&self) -> Result<String, GitError> {
        self.run(&["ls-files", "-z"], "")
    }

    /// Returns the names of the files that may differ from the index, each ended by a NUL.
    pub fn stale_names(&self) -> Result<String, GitError> {
        self.run(&["diff-files", "--name-only", "-z"], "")
    }

    pub fn add(&self, names: &[&str]) -> Result<(), GitError> {
        self.update(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], names)
    }

    pub fn remove(&self, names: &[&str]) -> Result<(), GitError> {
        self.update(&["update-index", "--force-remove", "-z", "--stdin"], names)
    }

    /// Returns the id of the tree that the index now describes, and keeps that tree from being pruned.
    pub fn record_tree(&self) -> Result<String, GitError> {
        let id = self.run(&["write-tree", "--missing-ok"], "")?.trim().to_owned();
        write_private(&self.store.refs_folder().join(&id), format!("{id}\n").as_bytes(), false)?;
        Ok(id)
    }

    /// The index is only a cache of what the files held, so it can always be made again.
    pub fn forget_index(&self) {
        let _ = fs::remove_file(self.store.folder.join("index"));
    }

    fn update(&self, arguments: &[&str], names: &[&str]) -> Result<(), GitError> {
        if names.is_empty() {
            return Ok(());
        }
        self.run(arguments, &(names.join("\0") + "\0")).map(drop)
    }

    /// Git gets the lock file for its errors, so that it holds the lock too if it outlives this process.
    fn run(&self, arguments: &[&str], input: &str) -> Result<String, GitError> {
        let mut command = self.store.command(arguments)?;
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(self.lock.try_clone()?).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // If git has stopped reading, its exit status says why.
            let _ = stdin.write_all(input.as_bytes());
        }
        let output = child.wait_with_output()?;
        if !output.status.success() {
            return Err(failure(arguments, &fs::read(self.store.lock_file()).unwrap_or_default()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

fn failure(arguments: &[&str], errors: &[u8]) -> GitError {
    let verb = arguments.first().copied().unwrap_or_default().to_owned();
    GitError::Failed { verb, message: one_line(&String::from_utf8_lossy(errors), 300) }
}
