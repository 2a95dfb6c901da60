//! The arena's results side by side, as a question for the user.

use super::contestant::Contestant;
use crate::api::text::{counted, head_and_tail, one_line, shorten};
use crate::api::{CallStatus, Choice, Details, Question, Verdict};
use crate::orchestration::ending::EndStatus;
use crate::workspace::Workspace;

const MAX_DIFF_CHARS: usize = 60_000;
const HEADINGS: [&str; 7] = ["", "model", "agent", "check", "time", "tokens", "changes"];

pub struct Comparison {
    pub question: Question,
    /// Whether each contestant's diff is shown in full. A diff that was cut short is reviewed again as it is applied.
    pub is_shown_whole: Vec<bool>,
}

impl Comparison {
    /// Builds the question from a table of the results and from their diffs. This function blocks.
    pub fn of(contestants: &[Contestant], description: &str, workspace: &Workspace) -> Self {
        let mut rows = vec![HEADINGS.map(str::to_owned)];
        let mut sections = String::new();
        let mut is_shown_whole = Vec::new();
        let mut choices = Vec::new();
        for (at, contestant) in contestants.iter().enumerate() {
            let (diff, added, removed) = contestant.changes.diff(|path| workspace.name(path));
            let model = one_line(&contestant.model, 30);
            let shown = shorten(&diff, MAX_DIFF_CHARS);
            rows.push(row(at + 1, &model, contestant, (added, removed)));
            sections += &format!(
                "\n=== {}. {model}\n{}{}\n",
                at + 1,
                remarks(contestant),
                shown.replace('\r', "").trim_end_matches('\n')
            );
            is_shown_whole.push(shown == diff);
            if contestant.has_edits() {
                choices.push(Choice {
                    label: format!("Apply {}. {model}", at + 1),
                    sentence: format!("Apply {}. {model}, and discard the others", at + 1),
                    verdict: Verdict::Pick(at),
                });
            }
        }
        let advice =
            if choices.is_empty() { "No model changed a file." } else { "Applying one discards the others." };
        choices.push(Choice::new("Discard all", "Discard all results", Verdict::Pick(contestants.len())));
        choices.push(Choice::new(
            "Keep all",
            "Keep all results in their worktrees",
            Verdict::Reject { reason: None },
        ));
        let question = Question {
            title: format!("Choose a result for \"{description}\""),
            details: Details::new(&format!("{}{advice}", table(&rows)), sections.trim()),
            is_question: true,
            choices,
            ..Question::default()
        };
        Self { question, is_shown_whole }
    }
}

fn row(number: usize, model: &str, contestant: &Contestant, (added, removed): (usize, usize)) -> [String; 7] {
    let check = contestant.check.as_ref().map_or("-", |check| match &check.status {
        CallStatus::Done => "passed",
        CallStatus::Failed(_) if !check.is_denied => "failed",
        _ => "not run",
    });
    let cost = contestant.cost.map(|cost| format!(" (${cost:.2})")).unwrap_or_default();
    let changes = match contestant.changes.alterations.len() {
        0 => "none".to_owned(),
        count => format!("{}, +{added} -{removed}", counted(count, "file")),
    };
    [
        format!("{number}."),
        model.to_owned(),
        if contestant.ending.status == EndStatus::Finished { "finished" } else { "failed" }.to_owned(),
        check.to_owned(),
        format!("{:.1} s", contestant.time.as_secs_f64()),
        format!("{}{cost}", contestant.tokens),
        changes,
    ]
}

fn table(rows: &[[String; 7]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &[String; 7]| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column)));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Returns the contestant's report and any warnings. They are quoted, so that none can pass for a part of the diff.
fn remarks(contestant: &Contestant) -> String {
    let mut texts = vec![shorten(contestant.ending.text.trim(), 600)];
    if let Some(check) = &contestant.check
        && check.status != CallStatus::Done
    {
        texts.push(format!("Check: {}", head_and_tail(check.output.text.trim(), 800, "[…]")));
    }
    if contestant.has_check_edited {
        texts.push("The check changed files. That is not shown, and is not applied.".to_owned());
    }
    for leftover in &contestant.changes.leftovers {
        texts.push(format!("Cannot be applied: {leftover}"));
    }
    texts.iter().flat_map(|text| text.lines()).map(|line| format!("> {line}\n")).collect()
}
