//! Keeping a conversation within the window.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

const SMALL: &str = "model.contextWindow = 8000\nmodel.maxTurns = 600\nmodel.maxRetries = 1\n";

fn is_summary(request: &Value) -> bool {
    request["messages"][0]["content"].as_str().unwrap().starts_with("You write the notes")
}

/// Less generous than emend's own estimate.
fn tokens(request: &Value) -> usize {
    request.to_string().len() * 2 / 7
}

fn overflow() -> Reply {
    Reply::error(400, "This model's maximum context length is 8000 tokens.")
}

/// A model with a window of 8,000 tokens that reads a new piece of a file at each turn.
fn reader(config: &str, turns: usize, lines: usize, summary: Reply) -> (Project, Arc<AtomicUsize>) {
    let text: String =
        (0..2_000).map(|line| format!("line {line} of a file that goes on and on\n")).collect();
    let project = Project::new(Vec::new()).with("long.txt", text).with(CONFIG, config);
    let taken = AtomicUsize::new(0);
    let refused = Arc::new(AtomicUsize::new(0));
    let count = refused.clone();
    project.model.answer_with(move |request| {
        if tokens(request) > 8_000 {
            count.fetch_add(1, Ordering::Relaxed);
            return Some(overflow());
        }
        if is_summary(request) {
            return Some(summary.clone());
        }
        let offset = taken.fetch_add(1, Ordering::Relaxed);
        (offset < turns)
            .then(|| call("read_file", json!({ "file_path": "long.txt", "offset": offset, "limit": lines })))
    });
    (project, refused)
}

#[test]
#[ignore = "scripts/test-slow runs it"]
fn five_hundred_turns_fit_a_window_of_8000_and_resume_the_same() {
    let (project, refused) = reader(SMALL, 500, 20, say("NOTES"));
    let ran = project.invoke(&["run", "read all of it"]);
    assert_eq!((ran.code, refused.load(Ordering::Relaxed)), (Some(0), 0), "{}", ran.stderr);
    assert!(ran.stderr.find("Cleared old tool output").unwrap() < ran.stderr.find("Summarised").unwrap());
    assert_has(project.model.last_prompt(), "NOTES\n\n[The user's latest message]\nread all of it");
    assert_has(project.model.results().pop().unwrap(), "line 518 of");
    let summaries = project.model.requests().iter().filter(|request| is_summary(request)).count();
    assert!((1..50).contains(&summaries), "{summaries}");

    let before = project.model.requests().pop().unwrap();
    project.write(CONFIG, "");
    project.run(&["--continue"]);
    let after = project.model.requests().pop().unwrap();
    assert!(after["messages"].as_array().unwrap().starts_with(before["messages"].as_array().unwrap()));
}

#[test]
fn an_overflow_teaches_the_real_window_and_one_huge_result_is_cut() {
    let (project, refused) = reader("", 30, 600, say("NOTES"));
    assert_eq!(project.run(&[]).stdout, "Done.\n");
    assert!((1..=3).contains(&refused.load(Ordering::Relaxed)), "{refused:?}");
    let last = project.model.results().pop().unwrap();
    for part in ["line 29 of", "Cut here to fit", "of a file"] {
        assert_has(&last, part);
    }
}

#[test]
fn a_history_far_over_the_window_is_summarised_in_pieces_that_leave_nothing_out() {
    let (project, _) = reader("", 0, 0, say("NOTES"));
    let essay = |topic: usize| (0..900).map(|word| format!("t{topic}w{word} ")).collect::<String>();
    let stored = Project::new((0..12).map(|topic| say(&essay(topic))).collect());
    stored.run(&[]);
    for _ in 1..12 {
        drop(stored.run(&["--continue"]));
    }
    project.run(&[]);
    std::fs::copy(&stored.conversations()[0], &project.conversations()[0]).unwrap();

    assert_eq!(project.run(&["--continue"]).stdout, "Done.\n");
    let taken = project
        .model
        .requests()
        .into_iter()
        .filter(|request| is_summary(request) && tokens(request) <= 8_000);
    let pieces: Vec<String> = taken.map(|request| request.to_string()).collect();
    assert!(pieces.len() > 2 && pieces[1].contains("<earlier_notes>\\nNOTES"));
    let seen = pieces.concat() + &project.model.last_request();
    for topic in 0..12 {
        assert_has(&seen, &format!("t{topic}w450 "));
    }
}

#[test]
fn a_failed_or_cancelled_summary_loses_nothing_and_a_good_one_tells_the_hooks() {
    let gate = Gate::default();
    let long = "word ".repeat(9) + "\n- item".repeat(300).as_str();
    let hooks = "[[hooks.PreCompact]]\nhooks = [{ type = 'command', command = 'cat > pre' }]\n\
                 [[hooks.PostCompact]]\nmatcher = 'manual'\nhooks = [{ type = 'command', command = 'cat > new; mv new post' }]";
    let (project, mut editor) = desk(Profile::Helix, "plan", vec![read("long.txt"), say(&long), say("2")]);
    project.write("long.txt", &long);
    project.write(CONFIG, hooks);
    editor.command("emend.compress", json!([]));
    editor.message("nothing to compress");
    editor.ask("first");
    editor.ask("second");
    for failure in
        [Reply::error(400, "no"), say(""), say("NOTES").finish(Some("length")), say("NOTES").pause(&gate)]
    {
        let before = project.model.requests().pop().unwrap();
        let asked = project.model.request_count();
        project.model.extend([failure]);
        editor.command("emend.compress", json!([]));
        poll(|| "the request".to_owned(), || project.model.request_count() > asked);
        if editor.messages().iter().filter(|message| message.contains("No summary")).count() == 3 {
            editor.command("emend.cancel", json!([]));
        }
        editor.finish();
        editor.ask("again");
        let after = project.model.requests().pop().unwrap();
        assert!(after["messages"].as_array().unwrap().starts_with(before["messages"].as_array().unwrap()));
    }

    project.model.extend([say("NOTES"), write("long.txt", "x")]);
    editor.command("emend.compress", json!(["the file names"]));
    editor.finish();
    assert_has(project.model.last_prompt(), "<must_keep>\nthe file names");
    editor.ask("last");
    assert_has(&project.model.messages("user")[0], "NOTES");
    assert_has(project.model.last_prompt(), "Plan mode is on");
    assert_lacks(project.model.last_request(), "- item");
    assert_has(project.read("pre"), r#""custom_instructions":"the file names""#);
    poll(|| "the hook".to_owned(), || project.has("post"));
    assert_has(project.read("post"), "NOTES");
}

#[test]
fn a_file_whose_text_was_cleared_must_be_read_again_before_it_is_overwritten() {
    let page = "a line of text\n".repeat(500);
    let project = Project::new(vec![read("a"), read("b"), write("a", "x")])
        .with("a", &page)
        .with("b", &page)
        .with(CONFIG, SMALL);
    let results = project.results();
    assert_has(&results[0], "cleared");
    assert_has(&results[2], "you have not read it");
}

#[test]
fn a_greeting_leaves_most_of_a_small_window_free() {
    let project = Project::new(Vec::new()).with(CONFIG, SMALL);
    assert_eq!(project.invoke(&["run", "hello"]).stderr, "");
    assert!(project.model.last_request().len() < 12_500, "{}", project.model.last_request().len());
}

#[test]
fn a_file_whose_text_is_still_there_can_be_overwritten_after_a_compression() {
    let project = Project::new(vec![read("a"), read("b"), write("b", "x")])
        .with("a", "a line\n".repeat(1_000))
        .with("b", "b line\n".repeat(1_000));
    let results = project.with(CONFIG, SMALL).results();
    assert_has(&results[0], "cleared");
    assert_has(&results[2], "Edited b");
}

#[test]
fn the_plan_a_skill_and_a_reason_reach_the_summary_whole() {
    let steps = |word: &str| (0..150).map(|step| format!("- {word} {step} to do\n")).collect::<String>();
    let script = vec![
        call("skill", json!({ "skill": "s" })),
        call("exit_plan_mode", json!({ "plan": steps("plan") })),
        fix(),
        read("long"),
        say("."),
        say("NOTES"),
    ];
    let (project, mut editor) = desk(Profile::Helix, "plan", script);
    project.write(".emend/skills/s/SKILL.md", format!("---\ndescription: d\n---\n{}", steps("skill")));
    project.write("long", steps("output").repeat(5));
    editor.prompt("go");
    editor.approval("Carry out");
    editor.choose(FILE, "Allow");
    editor.approval("Edit");
    editor.command("emend.reject", json!([steps("reason")]));
    editor.finish();
    editor.command("emend.compress", json!([]));
    editor.finish();
    for part in ["plan 75 ", "skill 75 ", "reason 75 "] {
        assert_has(project.model.last_prompt(), part);
    }
    editor.ask("next");
    assert_has(&project.model.messages("user")[0], steps("plan").trim());
}

#[test]
fn a_huge_attachment_prompt_or_call_does_not_block_the_conversation() {
    let (project, _) = reader(SMALL, 0, 0, say("NOTES"));
    project.write("copy.txt", project.read("long.txt"));
    assert_eq!(project.invoke(&["run", "compare @long.txt @copy.txt"]).code, Some(0));
    assert!(project.model.last_prompt().starts_with("compare @long.txt @copy.txt\n"));
    assert_has(project.invoke(&["run", "-c", &"word ".repeat(9_000)]).stderr, "no longer fits");
    project.model.extend([write("new.txt", &project.read("long.txt"))]);
    assert_eq!(project.run(&["-c", "--mode", "yolo"]).stdout, "Done.\n");
    assert_eq!(project.read("new.txt"), project.read("long.txt"));
}

#[test]
fn long_instructions_or_a_failing_summariser_do_not_compress_every_turn() {
    let summaries =
        |project: &Project| project.model.requests().iter().filter(|request| is_summary(request)).count();
    let (project, _) = reader(SMALL, 40, 10, say("NOTES"));
    project.write("AGENTS.md", "Be brief. ".repeat(1_000));
    assert_has(project.run(&[]).stderr, "take over half");
    assert!(summaries(&project) < 15, "{}", summaries(&project));

    let (project, _) = reader(SMALL, 45, 40, Reply::error(400, "no"));
    assert_eq!(project.run(&[]).code, Some(0));
    assert!((3..10).contains(&summaries(&project)), "{}", summaries(&project));
    assert_eq!(project.model.results().len(), 45);
}

#[test]
fn a_refusal_that_names_the_assumed_window_teaches_nothing() {
    let refusal = Reply::error(
        400,
        "This model's maximum context length is 128000 tokens. However, you requested 130000.",
    );
    let project = Project::new(vec![read("a"), read("b"), refusal, read("c"), read("a")]);
    for file in ["a", "b", "c"] {
        project.write(file, "a line of text\n".repeat(900));
    }
    assert_eq!(project.run(&[]).stderr.matches("tokens are now").count(), 1);
}

#[test]
fn the_summarising_model_gets_pieces_that_fit_its_own_window() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    project.write(CONFIG, "compactionModel = 'small'\nmodels.small.contextWindow = 4000");
    editor.ask(&"word ".repeat(9_000));
    editor.command("emend.compress", json!([]));
    editor.finish();
    let pieces: Vec<usize> =
        project.model.requests().iter().filter(|request| request["model"] == "small").map(tokens).collect();
    assert!(pieces.len() > 4 && pieces.iter().all(|&size| size < 3_200), "{pieces:?}");
}

#[test]
fn a_subagents_report_is_not_cleared_with_old_output() {
    let report = format!("FINDING {}", (0..60).map(|number| format!("part{number}.py ")).collect::<String>());
    let reads = (0..18).map(|number| read(&format!("f{number}")));
    let project = Project::new([agent("SURVEY", json!({}))].into_iter().chain(reads).collect());
    for number in 0..18 {
        project.write(&format!("f{number}"), format!("{}{number}\n", "word ".repeat(9)).repeat(500));
    }
    project.model.cast("SURVEY", [say(&report)]);
    let results = project.results();
    assert_each_has(&results[..2], &[report.trim(), "cleared to save room"]);
}
