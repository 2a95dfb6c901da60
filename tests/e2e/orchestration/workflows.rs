//! Scripts that direct many agents.

use crate::support::*;

fn workflow(script: &str) -> Reply {
    call("workflow", json!({ "script": script }))
}

/// Each agent answers with its prompt in capitals, unless that says `fail`.
fn with_parrots(script: Vec<Reply>) -> Project {
    let project = Project::new(script);
    project.model.cast("say ", []);
    project.model.answer_with(|request| {
        let words = without_surroundings(request["messages"][1]["content"].as_str()?.strip_prefix("say ")?);
        Some(if words == "fail" { Reply::error(400, "broken") } else { say(&words.to_uppercase()) })
    });
    project
}

fn first_line(result: &str) -> &str {
    result.lines().next().unwrap()
}

#[test]
fn agents_run_in_parallel_and_in_pipelines_and_a_failure_is_null() {
    let script = "export const meta = { name: 'x' };
        phase('Gather');
        const all = await parallel(args.words.map((word) => () => agent(`say ${word}`, { label: word })));
        log('got', all.length);
        const piped = await pipeline(all, (word) => word && agent(`say ${word}!`), (word, item, at) => `${at} ${item} ${word.length}`);
        return { all, piped };";
    let project = with_parrots(vec![call(
        "workflow",
        json!({ "script": script, "args": { "words": ["a", "fail", "é\""] } }),
    )]);
    let ran = project.run(&["--mode", "yolo"]);
    let result = &project.model.results()[0];
    assert_eq!(first_line(result), r#"{"all":["A",null,"É\""],"piped":["0 A 2",null,"2 É\" 3"]}"#);
    for part in ["5 agents started", "Phase: Gather\n", "fail gave null: The agent did not finish", "got 3"] {
        assert_has(result, part);
    }
    assert_has(&ran.stderr, "workflow: Agent Gather/a: a (foreground)");
}

#[test]
fn a_structured_result_must_fit_its_schema() {
    let script = "const schema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
        return [await agent('MENDS', { schema }), await agent('LIST', { schema: { type: 'array', items: {} } }), await agent('NEVER', { schema })];";
    let outside = "await agent('x', { schema: { $ref: 'file://' + args } })";
    let project = Project::new(vec![workflow(script)]).with("schema.json", "{}");
    project
        .model
        .extend([call("workflow", json!({ "script": outside, "args": project.root.join("schema.json") }))]);
    let give = |value: Value| call("structured_output", value);
    project
        .model
        .cast("MENDS", [say("Three."), give(json!({ "count": "three" })), give(json!({ "count": 3 }))]);
    project.model.cast("LIST", [give(json!({ "result": [1] }))]);
    project.model.cast("NEVER", []);
    assert_each_has(&project.results(), &[r#"[{"count":3},[1],null]"#, "The schema cannot be used"]);
    assert_each_has(&project.model.results_of("MENDS"), &["does not fit the schema"]);
    assert_eq!(project.model.requests_of("NEVER").len(), 3);
}

#[test]
fn a_script_reaches_nothing_and_is_stopped_at_its_limits() {
    let cases = [
        (
            "return [typeof require, typeof fetch, typeof process, typeof std, typeof os, typeof performance].join()",
            "undefined,undefined,undefined,undefined,undefined,undefined",
        ),
        ("await import('os')", "failed"),
        ("Date.now()", "would differ"),
        ("Math.random()", "would differ"),
        ("const all = []; for (;;) all.push('x'.repeat(1e6) + all.length)", "memory"),
        ("const deep = () => deep() + 1; deep()", "stack"),
        ("for (;;) { try { for (;;) await 0 } catch {} }", "computed for over 5 s"),
        ("await new Promise(() => {})", "nothing can settle"),
        ("return 'x'.repeat(1e6)", "at most 256 KiB"),
        ("return (", "SyntaxError"),
        ("0;\nnull.x", "at line 2"),
        ("return 'a😀'.slice(0, 2)", "a\u{fffd}"),
        ("await parallel([() => agent('x', { agentType: 'nobody' })])", "There is no subagent_type"),
        ("for (;;) await agent('x', { agentType: 'nobody' }).catch(() => {})", "over 1000 times"),
    ];
    let project = Project::new(vec![calls(cases.map(|(script, _)| workflow(script)))]);
    assert_each_has(&project.results(), &cases.map(|(_, result)| result));
}

#[test]
fn a_budget_ends_it_and_a_resumed_run_reuses_what_had_finished() {
    let script = "const said = []; for (const word of ['a', 'a', 'b', 'c']) said.push(await agent('say ' + word)); return said.join('');";
    let project = with_parrots(vec![call("workflow", json!({ "script": script, "budget": 1 }))]);
    let result = project.results().remove(0);
    assert_has(&result, "The budget of 1 tokens is used up");
    let id = result.split([' ', ':']).find(|word| word.starts_with("wf-")).unwrap();

    let resume = |script: Value| call("workflow", json!({ "resumeFromRunId": id, "script": script }));
    project.model.extend([
        resume(Value::Null),
        resume(script.replace("'c'", "'d'").into()),
        call("workflow", json!({ "resumeFromRunId": "../x" })),
    ]);
    let results = project.results();
    assert_each_has(
        &results,
        &["3 agents started, 1 reused", "1 agent started, 3 reused", "no workflow run"],
    );
    assert_eq!([first_line(&results[0]), first_line(&results[1])], ["AABC", "AABD"]);
    assert_eq!(project.model.requests_of("say ").len(), 5);
}

#[test]
fn the_first_version_of_a_record_is_resumed() {
    let project = with_parrots(Vec::new());
    project.results();
    let file = project.conversations()[0].with_extension("").join("agents/wf-0123456789ab.jsonl");
    project.write(file.to_str().unwrap(), include_str!("../../fixtures/workflow-v1.jsonl"));
    project.model.extend([call("workflow", json!({ "resumeFromRunId": "wf-0123456789ab" }))]);
    assert_each_has(&project.results(), &["[\"stored\",\"B\"]"]);
}

#[test]
fn it_asks_first_and_its_agents_pass_the_gate() {
    let script = "await agent('JOB'); return await agent('x', { agentType: 'review' })";
    let (project, mut editor) = desk(
        Profile::Helix,
        "default",
        vec![call("workflow", json!({ "name": "tidy", "run_in_background": true }))],
    );
    project.write(".emend/workflows/tidy.js", format!("\u{feff}{script}\r\n"));
    project.write(CONFIG, "permissions.deny = ['Agent(review)']");
    project.model.cast("JOB", [fix()]);
    editor.prompt("go");
    assert_has(editor.approval("Run the workflow tidy"), script);
    editor.choose(FILE, "Allow run");
    editor.approval("general-purpose: Edit");
    editor.choose(FILE, "Allow edit");
    editor.until("its result", |_| {
        project.model.leaders_request().to_string().contains("the rule Agent(review) forbids it")
    });
    assert_eq!(
        (editor.text(FILE), &editor.progress("begin")[1]["value"]["title"]),
        (FIXED, &json!("workflow: tidy"))
    );

    let project =
        Project::new(vec![call("workflow", json!({ "scriptPath": ".env" })), agent("JOB", json!({}))])
            .with(".env", "x");
    project.model.cast("JOB", [workflow("")]);
    project.run(&["--mode", "auto-edit"]);
    assert_has(&project.model.results()[0], "needs approval");
    assert_each_has(&project.model.results_of("JOB"), &["A subagent cannot"]);
}

#[test]
fn a_cancel_ends_a_busy_script_and_its_agents() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![workflow("agent('JOB'); for (;;);")]);
    project.model.cast("JOB", [shell(STUBBORN)]);
    editor.prompt("go");
    project.wait_for_child();
    editor.command("emend.cancel", json!([]));
    editor.finish();
    project.wait_for_child_to_end();
    editor.ask("and?");
    assert_each_has(&project.model.results(), &["The workflow was stopped"]);
}

#[test]
fn work_that_is_left_in_a_worktree_is_null_and_is_not_reused() {
    let script = "return [await agent('JOB', { isolation: 'worktree' })]";
    let project = Project::new(vec![workflow(script)])
        .with(FILE, SOURCE)
        .with(CONFIG, "permissions.allow = ['workflow', 'Agent']")
        .committed();
    project.model.cast("JOB", [fix(), say("Fixed."), fix(), say("Fixed.")]);
    project.run(&[]);
    let result = project.model.results().remove(0);
    assert!(result.starts_with("[null]") && result.contains("is kept in"), "{result}");
    let id = result.split([' ', ':']).find(|word| word.starts_with("wf-")).unwrap();
    project.model.extend([call("workflow", json!({ "resumeFromRunId": id }))]);
    assert_each_has(&project.results(), &["[\"Fixed.\"]"]);
    assert_eq!(project.read(FILE), FIXED);
}

#[test]
#[cfg(target_os = "linux")]
fn a_loop_that_the_interpreter_cannot_interrupt_ends_with_the_workflow() {
    let project = Project::new(vec![workflow("Array.prototype.reverse.call({ length: 2 ** 52 })")]);
    project.model.allow_unplayed_replies();
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    let interpreters = || {
        let is_one = |process: &std::path::PathBuf| {
            process.join("cwd").read_link().is_ok_and(|folder| folder == project.root)
                && project.peek(process.join("cmdline")).ends_with("interpret-workflow\0")
        };
        glob::glob("/proc/[0-9]*").unwrap().flatten().filter(is_one).count()
    };
    editor.prompt("go");
    editor.serve_until(|| interpreters() > 0);
    editor.command("emend.cancel", json!([]));
    editor.finish();
    poll(|| "the interpreter to end".to_owned(), || interpreters() == 0);
}
