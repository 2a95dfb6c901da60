//! Kinds of agent that users define in Markdown files.

use crate::support::*;

const AUDITOR: &str = "---\nname: auditor\ndescription: Use when: money is counted\nmodel: small\n\
                       tools:\n  - Read\n  - run_shell_command\n  - edit\ndisallowedTools: Edit\ncolor: red\n---\nYou audit the books.\n";

#[test]
fn a_definition_gives_its_prompt_tools_and_model() {
    let as_saved = format!("\u{feff}{}", AUDITOR.replace('\n', "\r\n"));
    for (path, text) in [
        (".emend/agents/a.md", AUDITOR),
        (".qwen/agents/a.MD", &as_saved),
        ("../.qwen/agents/a.md", AUDITOR),
        ("../.config/emend/agents/a.md", AUDITOR),
    ] {
        let project = Project::new(vec![agent("JOB", json!({ "subagent_type": "Auditor" }))])
            .with(path, text)
            .with("AGENTS.md", "Be brief.");
        project.model.cast(
            "JOB",
            [write("new", "x"), call("web_fetch", json!({ "url": project.model.origin(), "prompt": "x" }))],
        );
        project.results();
        assert_has(&project.model.messages("system")[0], "- auditor: Use when: money is counted");
        let request = project.model.requests_of("JOB").remove(0);
        let system = request["messages"][0]["content"].as_str().unwrap();
        assert!(
            system.starts_with("You audit the books.\n\n") && system.contains("Be brief."),
            "{path}: {system}"
        );
        let tools = request["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]["name"]);
        assert_eq!(tools.collect::<Vec<_>>(), ["read_file", "run_shell_command", "tool_search", "tool_call"]);
        assert_eq!(
            (&request["model"], &project.model.leaders_request()["model"]),
            (&json!("small"), &json!("scripted"))
        );
        assert_each_has(&project.model.results_of("JOB"), &["not among", "not among"]);
    }
}

#[test]
fn a_projects_definition_hides_the_users_and_the_built_in_one() {
    let named = |body: &str| format!("---\nname: explore\ndescription: x\n---\n{body}");
    let project = Project::new(vec![agent("JOB", json!({ "subagent_type": "Explore" }))])
        .with("../.qwen/agents/a.md", named("The user's."))
        .with(".qwen/agents/b.md", named("The project's."));
    project.model.cast("JOB", []);
    project.results();
    assert_has(project.model.requests_of("JOB")[0].to_string(), "The project's.");
}

#[test]
fn a_limit_that_cannot_be_read_leaves_the_agent_out_and_is_named() {
    for (line, complaint) in [
        ("approvalMode: carful", "`approvalMode` that is unknown"),
        ("maxTurns: many", "`maxTurns` that must be a whole number"),
        ("tools: Bash(git diff *)", "no tool's name"),
        ("disallowedTools: Bsah", "the nearest is Bash"),
        ("disalowedTools: Bash", "nearest is `disallowedTools`"),
        ("background: maybe", "neither true nor false"),
    ] {
        let project = Project::new(vec![agent("JOB", json!({ "subagent_type": "own" }))])
            .with(".emend/agents/own.md", format!("---\ndescription: x\n{line}\n---\n"));
        let ran = project.run(&[]);
        assert_has(&ran.stderr, ".emend/agents/own.md is left out");
        assert_has(&ran.stderr, complaint);
        assert_each_has(&project.model.results(), &["There is no subagent_type `own`"]);
    }
    let project = Project::new(Vec::new())
        .with(".emend/agents/own.md", "---\ndescription: x\nhooks:\n  Stop: []\n---\n");
    assert_has(project.run(&[]).stderr, "has `hooks`, which emend does not use");
}
