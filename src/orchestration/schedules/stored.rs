//! A project's durable schedules, which every editor window shares. Every function here blocks.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::job::Job;
use crate::config::StateFile;
use crate::config::state;

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Record {
    version: u32,
    /// The project's path, which is stored only for a person who reads the file.
    project: String,
    jobs: Vec<Job>,
}

pub struct Stored {
    pub project: PathBuf,
}

impl Stored {
    fn file(&self) -> io::Result<StateFile> {
        StateFile::new(state::SCHEDULES, self.project.as_os_str().as_encoded_bytes())
    }

    pub fn jobs(&self) -> io::Result<Vec<Job>> {
        Ok(self.file()?.load::<Record>(VERSION)?.map(|record| record.jobs).unwrap_or_default())
    }

    /// Changes the stored jobs under a lock, so that no other process changes them meanwhile.
    pub fn update<T>(&self, change: impl FnOnce(&mut Vec<Job>) -> T) -> io::Result<T> {
        let file = self.file()?;
        let _lock = file.lock()?;
        let mut jobs = self.jobs()?;
        let result = change(&mut jobs);
        file.store(&Record { version: VERSION, project: self.project.display().to_string(), jobs })?;
        Ok(result)
    }

    /// Returns whether it falls to this process to fire the job, and the job as it is from now on.
    pub fn claim(&self, id: &str, now: i64) -> io::Result<(bool, Option<Job>)> {
        self.update(|jobs| {
            let Some(job) = jobs.extract_if(.., |job| job.id == id).next() else { return (false, None) };
            let is_due = job.due <= now;
            let rest = if is_due { job.after_firing(now) } else { Some(job) };
            jobs.extend(rest.clone());
            (is_due, rest)
        })
    }
}
