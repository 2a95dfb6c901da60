//! The loop guard, and limits on a conversation.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

fn search(number: usize) -> Reply {
    call("grep_search", json!({ "pattern": format!("p{number}") }))
}

#[test]
fn the_same_call_and_result_five_times_end_the_run_and_the_conversation_can_go_on() {
    let project = Project::new(vec![shell("echo x >> log"); 5]);
    let ran = project.run(&["--mode", "yolo"]);
    assert_eq!((ran.code, &*project.read("log")), (Some(1), "x\nx\nx\nx\nx\n"));
    assert_has(&ran.stderr, "same run_shell_command call 5 times");
    assert_has(&ran.stderr, "tokens 5000 in");
    assert_eq!(project.run(&["--continue"]).stdout, "Done.\n");

    project.model.extend([calls(vec![shell("echo y >> other"); 9])]);
    assert_eq!(project.run(&["--mode", "yolo"]).code, Some(1));
    assert_eq!(project.read("other"), "y\n".repeat(4));
}

#[test]
fn two_calls_in_turn_stop_the_run_unless_the_guard_is_off() {
    let script = || (0..12).map(|turn| search(turn % 2)).collect();
    let project = Project::new(script());
    project.model.allow_unplayed_replies();
    assert_has(project.run(&[]).stderr, "two calls in turn");
    assert_eq!(project.model.request_count(), 10);
    assert_eq!(Project::new(script()).with(CONFIG, "conversation.loopGuard = false").results().len(), 12);
}

#[test]
fn a_chant_ends_the_stream_and_stays_out_of_the_history() {
    let line = "Let me think about that file just one more time now.\n";
    let never = Gate::default();
    let chant = (0..12).fold(fix(), |reply, _| reply.and_say(line)).pause(&never);
    let project = Project::new(vec![chant, say(&format!("```\n{}```", line.repeat(30)))]).with(FILE, SOURCE);
    assert_has(project.run(&["--mode", "yolo"]).stderr, "same words ten times");
    assert_eq!((project.run(&["--continue"]).code, &*project.read(FILE)), (Some(0), SOURCE));
    assert_lacks(project.model.last_request(), "one more time");
}

/// A model that searches for ever, and a fast one that gives these opinions.
fn judged(config: &str, opinions: Vec<Reply>) -> Project {
    let project = Project::new(Vec::new()).with(CONFIG, config);
    let turns = AtomicUsize::new(0);
    let looks = AtomicUsize::new(0);
    project.model.answer_with(move |request| match request["model"].as_str() {
        Some("fast") => opinions.get(looks.fetch_add(1, Ordering::Relaxed)).cloned(),
        _ => Some(search(turns.fetch_add(1, Ordering::Relaxed) + 1)),
    });
    project
}

fn looks(project: &Project) -> Vec<String> {
    project
        .model
        .requests()
        .iter()
        .filter(|request| request["model"] == "fast")
        .map(Value::to_string)
        .collect()
}

#[test]
fn the_fast_model_judges_the_last_twenty_turns_and_stops_the_run_only_when_sure() {
    let opinion = |confidence| {
        say(&format!("```json\n{}\n```", json!({ "confidence": confidence, "reason": "It only searches." })))
    };
    let project = judged("fastModel = 'fast'\nmodel.maxTurns = 900", vec![opinion(0.9), opinion(0.95)]);
    assert_has(project.run(&[]).stderr, "stuck in a loop: It only searches.");
    let [first, _] = &looks(&project)[..] else { panic!("not two looks") };
    assert!(first.contains("p11\\") && first.contains("p30\\") && !first.contains("p10\\"), "{first}");
}

#[test]
fn an_endless_search_ends_at_the_limit_and_never_waits_for_the_judge() {
    let never = Gate::default();
    for (config, asked) in [("fastModel = 'fast'\nmodel.maxTurns = 99", 1), ("model.maxTurns = 99", 0)] {
        let project = judged(config, vec![say("").pause(&never)]);
        let ran = project.run(&[]);
        assert_eq!((ran.code, looks(&project).len()), (Some(53), asked));
        assert_has(ran.stderr, "So far: tokens 99000 in");
    }
}

#[test]
fn a_conversations_limits_hold_across_restarts() {
    for (file, config, key) in [
        (CONFIG, "conversation.maxTokens = 3000", "maxTokens"),
        (QWEN, r#"{ "model": { "maxSessionTurns": 3 } }"#, "maxTurns"),
    ] {
        let project = Project::new(vec![search(1), say("1"), search(2)]).with(file, config);
        assert_eq!(project.run(&[]).code, Some(0));
        let ran = project.run(&["--continue"]);
        assert_eq!((ran.code, project.model.request_count()), (Some(53), 3));
        assert_has(ran.stderr, &format!("raise conversation.{key}"));
        assert_eq!(project.run(&[]).code, Some(0));
    }
}

#[test]
fn a_model_that_stops_short_is_nudged_only_if_that_is_turned_on() {
    let script = || vec![say("Next I will fix it."), say("Continue."), say("Fixed."), say("stop")];
    assert_eq!(Project::new(script()[..1].to_vec()).run(&[]).stdout, "Next I will fix it.\n");
    let project = Project::new(script()).with(CONFIG, "conversation.checkContinuation = true");
    assert_eq!(project.run(&[]).stdout, "Fixed.\n");
    project.model.answer_with(|_| Some(say("continue")));
    assert_eq!((project.run(&[]).code, project.model.request_count()), (Some(0), 4 + 7));
}

#[test]
fn the_token_limit_holds_where_the_server_counts_nothing() {
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls" }] });
    let script =
        (0..9).map(|turn| search(turn).and_event(end.clone()).and_event(json!("[DONE]")).finish(None));
    let project = Project::new(script.collect()).with(CONFIG, "conversation.maxTokens = 3000");
    project.model.allow_unplayed_replies();
    assert_eq!((project.run(&[]).code, project.model.request_count()), (Some(53), 2));
}

#[test]
fn polling_is_no_loop_while_the_result_changes() {
    let project = Project::new(vec![shell("echo step >> log; wc -l log"); 8]);
    assert_has(&project.results()[7], "8 log");
}
