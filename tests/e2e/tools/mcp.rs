//! MCP servers, the reference one among them, and tools from a discovery command.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::*;

fn reference(more: Value) -> Value {
    merged(json!({ "command": "node", "args": [everything()] }), more)
}

fn faulty(tools: usize, more: Value) -> Value {
    merged(json!({ "command": "python3", "args": [format!("{PEERS}/tool_server.py"), tools] }), more)
}

fn merged(mut server: Value, more: Value) -> Value {
    server.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    server
}

fn with(settings: Value, script: Vec<Reply>) -> Project {
    Project::new(script).with(QWEN, settings.to_string()).with(FILE, SOURCE)
}

fn search(query: &str) -> Reply {
    call("tool_search", json!({ "query": query }))
}

fn bare(tool: &str) -> Reply {
    call(tool, json!({}))
}

fn open(project: &Project) -> Editor {
    let mut editor = Editor::start(project, Profile::Helix, json!({}));
    editor.open(FILE);
    editor
}

#[test]
fn the_reference_servers_tools_resources_and_prompts_work_over_stdio() {
    let resource = |uri: &str| call("read_mcp_resource", json!({ "server_name": "all", "uri": uri }));
    let script = vec![
        search("sum of two numbers"),
        call("tool_call", json!({ "name": "mcp__all__get-sum", "arguments": { "a": 2, "b": 3 } })),
        call("mcp__all__get-sum", json!({ "a": "two" })),
        resource(""),
        resource("demo://resource/dynamic/text/1"),
        bare("mcp__all__get-tiny-image"),
    ];
    let project = with(json!({ "mcpServers": { "all": reference(json!({ "trust": true })) } }), script);
    assert_eq!(project.invoke(&["run", "/args-prompt 'San Juan' --state=PR"]).code, Some(0));
    let requests = project.model.requests();
    assert_has(requests[0].to_string(), "San Juan, PR");
    let results = project.model.results();
    assert!(
        results[0].starts_with(r#"{"name":"mcp__all__get-sum""#)
            && results[0].contains(r#""required":["a","b"]"#)
    );
    let expected = [
        "of 2 and 3 is 5",
        "expected number",
        "demo://resource/dynamic/text/{resourceId}",
        "Resource 1",
        "picture",
    ];
    assert_each_has(&results[1..], &expected);
    assert_has(project.model.last_request(), "data:image/png;base64,iVBOR");
    assert!(requests.iter().all(|request| request["tools"] == requests[0]["tools"]
        && request["messages"][0] == requests[0]["messages"][0]));
    assert_has(project.invoke(&["run", "/all:args-prompt"]).stderr, "it takes city [state]");
}

#[test]
fn the_reference_server_works_over_streamable_http() {
    // By itself it would listen on every interface, and on a fixed port.
    let on_loopback = "data:text/javascript,import { Server } from 'node:net'; const { listen } = Server.prototype; \
        Server.prototype.listen = function () { return listen.call(this, 0, '127.0.0.1', () => console.log('port', this.address().port)); }; \
        process.stdin.on('end', () => process.exit()).resume();";
    let project = Project::new(vec![call("mcp__web__echo", json!({ "message": "é" }))]);
    let mut node = project.command("node");
    node.args(["--import", on_loopback, &everything(), "streamableHttp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut server = node.stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let port = lines.find_map(|line| line.unwrap().strip_prefix("port ").map(str::to_owned)).unwrap();
    project.write(
        ".mcp.json",
        json!({ "mcpServers": { "web": { "type": "http", "url": format!("http://127.0.0.1:{port}/mcp") } } })
            .to_string(),
    );
    project.invoke(&["trust"]);
    assert_eq!(project.results(), ["Echo: é"]);
    server.wait().unwrap();
}

#[test]
fn headers_reach_the_server_and_its_key_reaches_nothing_else() {
    let project = Project::new(vec![bare("mcp__web__a"), shell("env"), read("token")])
        .with_variable("MY_PAT", "pat-0123456789");
    let web = json!({ "httpUrl": format!("{}/mcp", project.model.origin()), "headers": { "Authorization": "Bearer $MY_PAT" } });
    project.write(QWEN, json!({ "mcpServers": { "web": web } }).to_string());
    project.write("token", "pat-0123456789");
    let results = project.results();
    assert_has(&project.model.visits()[0], "authorization: bearer pat-0123456789");
    assert_has(&results[0], "The MCP server web could not be reached");
    assert_lacks(&results[0], "rmcp");
    assert_lacks(&results[1], "pat-0123456789");
    assert_lacks(std::fs::read_to_string(&project.conversations()[0]).unwrap(), "pat-0123456789");
}

#[test]
fn two_hundred_tools_add_under_a_kilobyte_and_all_can_be_found() {
    let plain = Project::new(Vec::new());
    plain.run(&[]);
    let script = vec![
        search("tool_199"),
        search("select:mcp__big__tool_7,web_fetch"),
        search("zzz"),
        bare("mcp__big__tool_199"),
    ];
    let project = with(json!({ "mcpServers": { "big": faulty(194 + 6, json!({})) } }), script);
    let results = project.results();
    let without = plain.model.last_request().len();
    let first = project.model.requests()[0].to_string().len();
    assert!(first < without + 1_000 && first < 15_000, "{without}, {first}");
    assert!(results[0].starts_with(r#"{"name":"mcp__big__tool_199""#), "{}", results[0]);
    let later = project.model.requests().pop().unwrap();
    assert!(
        later["tools"] == plain.model.requests()[0]["tools"]
            && later["messages"][0] == project.model.requests()[0]["messages"][0]
    );
    assert_eq!(results[1].lines().count(), 2);
    assert_has(&results[2], "Nothing matches. There are: ");
    assert_eq!(results[3], r#"["tool_199", {}]"#);
}

#[test]
fn lists_and_rules_bind_a_tool_by_whichever_name_it_is_called() {
    let wrapped = |name: &str| call("tool_call", json!({ "name": name, "arguments": "{}" }));
    let lists = json!({ "includeTools": ["tool_*", "odd.name", "env"], "excludeTools": ["tool_0"], "env": { "GIVEN": "$LANG" } });
    let settings = json!({
        "mcpServers": { "a": faulty(4, lists), "b": faulty(1, json!({ "trust": true, "cwd": ".." })), "c": { "command": "touch", "args": ["started"] } },
        "mcp": { "excluded": ["c"] },
        "permissions": { "allow": ["mcp__a"], "ask": ["mcp__a__tool_2"], "deny": ["mcp__a__tool_1", "mcp__a__odd.name", "mcp__b__*"] },
        "hooks": { "PreToolUse": [{ "matcher": "mcp__a__tool_3", "hooks": [{ "type": "command", "command": "exit 2" }] }] },
    });
    let names = [
        "mcp__a__tool_0",
        "mcp__a__die",
        "mcp__a__tool_1",
        "mcp__b__tool_0",
        "mcp__a__tool_2",
        "mcp__a__tool_3",
        "mcp__a__env",
    ];
    let project = with(settings, [vec![search("job")], names.map(wrapped).into()].concat());
    project.run(&[]);
    let results = project.model.results();
    assert_eq!(results[0].lines().count(), 3, "{}", results[0]);
    let expected = [
        "no tool named",
        "no tool named",
        "the rule mcp__a__tool_1",
        "the rule mcp__b__*",
        "nobody is there",
        "by a hook",
        r#""GIVEN": "C.UTF-8""#,
    ];
    assert_each_has(&results[1..], &expected);
    assert!(!results[7].contains(KEY) && !project.has("started"));
    assert_eq!(project.read("requests").matches("tools/call").count(), 1);
}

#[test]
fn a_call_asks_with_its_arguments_and_plan_mode_refuses_it() {
    let again = || call("mcp__s__tool_0", json!({ "text": "hello" }));
    let project = with(
        json!({ "mcpServers": { "s": faulty(1, json!({})) } }),
        vec![again(), again(), say("."), again()],
    );
    let mut editor = open(&project);
    editor.prompt("go");
    assert_has(editor.approval("Call tool_0 on s"), r#""text": "hello""#);
    editor.choose(FILE, "Always allow mcp__s__tool_0");
    editor.finish();
    editor.command("emend.mode", json!(["plan"]));
    editor.ask("go");
    assert_has(&project.model.results()[2], "plan mode");
    assert_eq!(project.read("requests").matches("tools/call").count(), 2);
    editor.prompt("/mcp");
    editor.message("The MCP server s has 7 tools");
    editor.process.kill().unwrap();
    project.wait_for_child_to_end();
}

#[test]
fn a_server_that_hangs_or_dies_costs_a_message_and_is_started_again() {
    let servers = json!({
        "s": faulty(1, json!({ "trust": true })),
        "mute": { "command": "sleep", "args": ["600"] },
        "brief": { "command": "sleep", "args": ["600"], "timeout": 100 },
        "gone": { "command": "no-such-program" },
        "old": { "url": "http://127.0.0.1:1/sse" },
        "slip": { "command": "true", "excludeTool": ["a"] },
    });
    let project = with(
        json!({ "mcpServers": servers }),
        vec![bare("mcp__s__die"), bare("mcp__gone__a"), say("Through.")],
    );
    let mut editor = open(&project);
    editor.ask("go");
    for part in [
        "old SSE transport",
        "nearest is `excludeTools`",
        "s has stopped: Error: out of cheese",
        "brief did not answer within 0.1 s",
        "could not start `no-such-program`",
    ] {
        editor.message(part);
    }
    assert_has(&project.model.results()[0], "may or may not");

    project.model.extend([bare("mcp__s__grow"), bare("mcp__s__hang")]);
    editor.prompt("again");
    poll(|| "the call".to_owned(), || project.peek("requests").contains("call hang"));
    editor.command("emend.cancel", json!([]));
    editor.finish();
    poll(|| "the cancel".to_owned(), || project.peek("requests").contains("notifications/cancelled"));
    project.model.extend([bare("mcp__s__grown")]);
    editor.ask("once more");
    assert_eq!(project.model.results().pop().unwrap(), r#"["grown", {}]"#);
    assert_eq!(editor.messages().iter().filter(|message| message.contains("no-such-program")).count(), 1);
}

#[test]
fn a_call_times_out_and_a_flood_goes_to_a_file() {
    let project = with(
        json!({ "mcpServers": { "s": faulty(0, json!({ "timeout": 4_000 })) } }),
        vec![bare("mcp__s__flood"), bare("mcp__s__hang")],
    );
    let results = project.results();
    assert!(results[0].starts_with("row 0\n") && results[0].ends_with("row 19999\n"));
    assert_eq!(std::fs::read_to_string(output_file(&results[0])).unwrap().lines().count(), 20_000);
    assert_has(&results[1], "did not answer within 4 s");
}

#[test]
fn a_projects_server_starts_only_once_the_project_is_trusted() {
    let settings = json!({ "mcpServers": { "s": { "command": "touch", "args": ["started"] } }, "tools": { "discoveryCommand": "touch started", "callCommand": "true" } });
    for file in [".mcp.json", ".qwen/settings.json"] {
        let project = Project::new(vec![search("a"), say("."), search("a")])
            .with(file, format!("\u{feff}{settings:#}").replace('\n', "\r\n"));
        assert_has(project.run(&["--mode", "yolo"]).stderr, "cannot set `mcpServers`");
        assert!(!project.has("started"));
        project.invoke(&["trust"]);
        project.results();
        assert!(project.has("started"));
    }
}

#[test]
fn tools_from_a_discovery_command_are_found_judged_and_called() {
    let declared = json!([{ "function_declarations": [{ "name": "shout", "description": "Says it loudly.", "parameters": { "type": "object" } }] }, { "name": "shell" }]);
    let shout = || call("shout", json!({ "text": "$(touch no)" }));
    let project = Project::new(vec![search("loudly"), shout(), read(FILE), say("."), shout()])
        .with(CONFIG, "tools = { discoveryCommand = 'cat tools.json', callCommand = 'sh call.sh' }")
        .with("tools.json", declared.to_string())
        .with("call.sh", "echo $1; tr a-z A-Z")
        .with(FILE, SOURCE);
    let results = project.results();
    assert_has(&results[0], r#""name":"shout""#);
    assert_eq!(results[1..], ["shout\n{\"TEXT\":\"$(TOUCH NO)\"}", &numbered(SOURCE)]);
    assert_has(project.run(&[]).stderr, "built-in ones: shell");
    assert_has(&project.model.results()[0], "nobody is there");
}

#[test]
fn variables_are_filled_in_and_a_key_in_the_arguments_goes_nowhere_else() {
    let noisy = json!({ "command": "sh", "args": ["-c", "echo Error: bad $1 >&2", "sh", "$MY_API_KEY"] });
    let given = json!({ "env": { "A": "pa$$word", "B": "$FROM_TABLE", "PGPASSWORD": "postgres" }, "includeTools": ["env(a, b)"] });
    let settings = json!({ "env": { "FROM_TABLE": "t" }, "mcpServers": { "noisy": noisy, "s": faulty(0, given), "a__b": {} } });
    let project = with(settings, vec![bare("mcp__noisy__a"), bare("mcp__s__env"), shell("env")])
        .with_variable("MY_API_KEY", "arg-0123456789");
    assert_has(project.invoke(&["run", "--mode", "yolo", "postgres"]).stderr, "`__` ends a server's name");
    let results = project.model.results();
    assert_has(&results[0], "Error: bad [key]");
    for part in [r#""A": "pa$$word""#, r#""B": "t""#, r#""FROM_TABLE": "t""#] {
        assert_has(&results[1], part);
    }
    assert_lacks(results.concat(), "arg-0123456789");
    assert_has(project.invoke(&["conversations"]).stdout, "postgres");
}

#[test]
fn a_server_does_not_start_if_none_is_allowed_or_if_disabled_is_misspelt() {
    let server = json!({ "command": "touch", "args": ["started"] });
    for (settings, starts) in [
        (json!({ "mcpServers": { "s": server } }), true),
        (json!({ "mcpServers": { "s": server }, "mcp": { "allowed": [] } }), false),
        (json!({ "mcpServers": { "s": merged(server.clone(), json!({ "disable": true })) } }), false),
    ] {
        let project = with(settings.clone(), vec![bare("mcp__s__a")]);
        project.results();
        assert_eq!(project.has("started"), starts, "{settings}");
    }
}

/// The SDK's server takes the older handshake with `serve`, and only the newer one with `reject`.
fn from_sdk(older_handshake: &str) -> Value {
    let arguments = json!([format!("{PEERS}/sdk_server.mjs"), older_handshake]);
    json!({ "mcpServers": { "shop": { "command": "node", "args": arguments, "trust": true } } })
}

#[test]
fn the_sdks_server_gets_roots_and_answers_in_both_revisions() {
    for older_handshake in ["serve", "reject"] {
        let script = vec![bare("mcp__shop__roots"), bare("mcp__shop__order"), bare("mcp__shop__order")];
        let project = with(from_sdk(older_handshake), script);
        let mut editor = open(&project);
        editor.prompt("go");
        editor.approval("shop asks for size (1 of 2): What shall it be?");
        editor.choose(FILE, "Answer: large");
        editor.approval("for count");
        editor.prompt("two");
        editor.approval("must be a whole number");
        editor.prompt("2");
        editor.approval("for size");
        editor.choose(FILE, "Skip");
        editor.finish();
        let root = format!("file://{}", project.root.display());
        assert_each_has(&project.model.results(), &[&root, r#"{"size":"large","count":2}"#, "decline"]);
        assert_each_has(&project.results_in("yolo", [bare("mcp__shop__order")]), &["cancel"]);
    }
}

#[test]
fn a_new_tool_is_noticed_in_both_revisions() {
    for older_handshake in ["serve", "reject"] {
        let project = with(from_sdk(older_handshake), vec![bare("mcp__shop__grow")]);
        let mut editor = open(&project);
        editor.ask("go");
        let editor = std::cell::RefCell::new(editor);
        let status = || editor.borrow_mut().perform("emend.mcp", json!([]));
        poll(status, || status().contains("4 tools"));
    }
}

#[test]
fn a_line_that_does_not_parse_gives_its_text_or_an_error_at_once_and_no_text_is_doubled() {
    let raw = |result: &str| call("mcp__s__tool_0", json!({ "raw": result }));
    let script = vec![
        raw(r#"{"content": [{"type": "text", "text": "half \ud83d, café"}]}"#),
        raw(r#"{"content": [], "structuredContent": {"id": 99, "mean": 1e999}}"#),
        raw(r#"{"content": [{"type": "text", "text": "once"}], "structuredContent": {"content": "once"}}"#),
    ];
    let project = with(json!({ "mcpServers": { "s": faulty(1, json!({ "trust": true })) } }), script);
    let results = project.results();
    let note = "\n[An argument was passed on, but may have had no effect: mcp__s__tool_0 has no parameter `raw`. It has text.]";
    assert_eq!(
        [&results[0], &results[2]].map(|result| result.strip_suffix(note).unwrap()),
        ["half \u{fffd}, caf\u{fffd}", "once"]
    );
    assert_has(&results[1], "not valid JSON");
}

#[test]
fn a_login_is_stored_renewed_and_kept_from_the_model() {
    let project = Project::new(Vec::new());
    let mut server = project
        .command("python3")
        .arg(format!("{PEERS}/guarded_server.py"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    project.write(CONFIG, format!("mcpServers.work.httpUrl = 'http://127.0.0.1:{port}/mcp'"));
    let who_am_i = || project.results_in("yolo", [bare("mcp__work__whoami")]).remove(0);
    let before = who_am_i();
    let login = browser::WaitingLogin::start(&project, "work");
    let code = format!("code={}", login.asked["code_challenge"]);
    let said = login.finish(&code);
    let logged_in = who_am_i();
    let stored = include_str!("../../fixtures/mcp-login-v1.json").replace("PORT", &port);
    std::fs::write(project.state_file("logins"), stored).unwrap();
    let from_fixture = who_am_i();
    project.invoke(&["logout", "work"]);
    let after = who_am_i();
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_each_has(
        &[before, said, logged_in, from_fixture, after],
        &["Run `emend login work`", "Logged in", "grant 2 gave [key]", "grant 3", "wants a login"],
    );
}

#[test]
fn the_proxy_setting_covers_servers_and_the_web_tools() {
    let script = vec![
        bare("mcp__far__tool"),
        call("web_fetch", json!({ "url": "http://page.invalid/" })),
        call("web_search", json!({ "query": "q" })),
    ];
    let config = "proxy = '{origin}'\nmodel = { name = 'm', baseUrl = '{url}' }\nmcpServers.far.httpUrl = 'http://far.invalid/mcp'\nwebSearch.url = 'http://search.invalid/'";
    let project = Project::new(script).with_config(config);
    project.run(&["--mode", "yolo"]);
    for host in ["far", "page", "search"] {
        assert_has(project.model.visits().concat(), &format!(" http://{host}.invalid/"));
    }
}
