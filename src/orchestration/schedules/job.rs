//! A scheduled prompt, and when it is due. The serialised names are part of the stored format.

use chrono::{DateTime, Local};
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use serde::{Deserialize, Serialize};

use crate::api::text::one_line;

const LIFE_SECONDS: i64 = 7 * 24 * 60 * 60;

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: String,
    pub cron: String,
    pub prompt: String,
    /// The time of the next firing. Like `expires`, it is in seconds since 1970.
    pub due: i64,
    /// Only a recurring job has this time. The job ends at its first firing after it.
    pub expires: Option<i64>,
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp()
}

fn local(time: i64) -> DateTime<Local> {
    DateTime::from_timestamp(time, 0).unwrap_or_default().into()
}

fn parse(cron: &str) -> Result<Cron, String> {
    let parser =
        CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
    parser
        .parse(cron)
        .map_err(|error| format!("`{cron}` is not five fields of cron, such as `*/15 * * * *`: {error}"))
}

/// Returns when `cron` next comes due in local time. This function blocks, because the time zone's rules are
/// read from a file.
fn next_after(cron: &str, time: i64) -> Result<i64, String> {
    let next = parse(cron)?.find_next_occurrence(&local(time), false);
    next.map(|next| next.timestamp()).map_err(|_| format!("`{cron}` never comes due"))
}

impl Job {
    /// Checks the expression early, because nobody should be asked to approve a schedule that cannot be made.
    pub fn check_expression(cron: &str) -> Result<(), String> {
        parse(&one_line(cron, 200)).map(drop)
    }

    /// Makes a job with a random id, which is due at the first matching time after `now`. This function blocks.
    pub fn new(cron: &str, prompt: String, is_recurring: bool, now: i64) -> Result<Self, String> {
        let cron = one_line(cron, 200);
        let id = std::iter::repeat_with(fastrand::lowercase).take(8).collect();
        Ok(Self {
            due: next_after(&cron, now)?,
            expires: is_recurring.then_some(now + LIFE_SECONDS),
            id,
            cron,
            prompt,
        })
    }

    /// Returns the job with its next due time, or `None` if this firing was its last. Times that were missed
    /// are not made up for. This function blocks.
    pub fn after_firing(self, now: i64) -> Option<Self> {
        if now >= self.expires? {
            return None;
        }
        Some(Self { due: next_after(&self.cron, now).ok()?, ..self })
    }

    /// Returns a line that says when the job fires and what its prompt is. This function blocks.
    pub fn summary(&self) -> String {
        let next = local(self.due).naive_local().format("%Y-%m-%d %H:%M");
        let when = if self.expires.is_some() {
            format!("at `{}`, next {next}", self.cron)
        } else {
            format!("once, {next}")
        };
        format!("{when}: {}", one_line(&self.prompt, 80))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_skips_missed_times_and_ends_after_a_week() {
        let start = 1_800_000_010;
        let job = Job::new("* * * * *", String::new(), true, start).unwrap();
        assert_eq!(job.due, start + 50);
        assert_eq!(job.clone().after_firing(start + 600).unwrap().due, start + 650);
        assert!(job.after_firing(start + LIFE_SECONDS).is_none());
        assert!(
            Job::new("* * * * *", String::new(), false, start).unwrap().after_firing(start + 50).is_none()
        );
        for (cron, fault) in
            [("* * * * * *", "five fields"), ("61 * * * *", "five fields"), ("0 0 30 2 *", "never")]
        {
            assert!(Job::new(cron, String::new(), true, start).err().unwrap().contains(fault), "{cron}");
        }
    }
}
