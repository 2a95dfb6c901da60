//! Instruction files, rules, skills, custom commands, and their completion.

use crate::support::*;

fn system(project: &Project) -> String {
    project.model.messages("system").remove(0)
}

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn instructions_come_from_home_down_and_a_folders_once_a_file_in_it_comes_up() {
    let files = [
        "../.qwen/QWEN.md",
        "../.config/emend/EMEND.md",
        "../AGENTS.md",
        "AGENTS.md",
        "QWEN.md",
        "EMEND.md",
        "OURS.md",
        ".qwen/QWEN.local.md",
        ".qwen/rules/a/b.md",
    ];
    let project = Project::new(vec![read("a/b/x"), read("a/b/y"), write("lib/new.rs", "\n"), say("."), read("a/b/x")])
        .with(QWEN, r#"{ "context": { "fileName": "OURS.md" }, "hooks": { "InstructionsLoaded": [{ "matcher": "a/b/AGENTS", "hooks": [{ "type": "command", "command": "cat > told" }] }] } }"#)
        .with("a/QWEN.md", "IN A")
        .with("a/b/AGENTS.md", "IN B")
        .with("other/AGENTS.md", "ELSEWHERE")
        .with(".emend/rules/rust.md", as_windows_saves("---\npaths:\n  - **/*.rs\n---\nFOR RUST\n"))
        .with("a/b/x", "x")
        .with("a/b/y", "y");
    for file in &files {
        project.write(file, as_windows_saves(&format!("From {file}, é.\nEnd\n")));
    }
    let results = project.results();
    let text = system(&project);
    assert!(files.map(|file| text.find(&format!(">\nFrom {file}, é.\nEnd\n<")).expect(file)).is_sorted());
    assert!(results[0].find("IN A").unwrap() < results[0].find("IN B").unwrap());
    assert_eq!(results[1], "1\ty");
    assert_has(&results[2], "FOR RUST");
    assert_has(project.read("told"), r#""memory_type":"project""#);

    project.run(&["--continue"]);
    let counts =
        ["IN B", "FOR RUST", "ELSEWHERE"].map(|part| project.model.last_request().matches(part).count());
    assert_eq!(counts, [1, 1, 0]);
}

#[test]
fn the_focused_files_folder_and_unsaved_instructions_count() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    project.write("sub/AGENTS.md", "IN SUB");
    editor.open_with("AGENTS.md", "UNSAVED");
    editor.open_with("sub/a.py", "a\n");
    editor.command("emend.prompt", json!(["sub/a.py", 1, 1, "go"]));
    editor.finish();
    assert_has(system(&project), "UNSAVED");
    assert_has(project.model.last_prompt(), "IN SUB");
}

#[test]
fn imports_stay_in_the_project_and_away_from_secrets_and_end() {
    let project = Project::new(Vec::new())
        .with("AGENTS.md", "See @docs/a.md. Not `@code.md`, @types/node, @../private.md, @.env, @link.md, @denied.md or @gone.md @1/d0.md @./1/d0.md")
        .with("docs/a.md", "FIRST @b.md")
        .with("docs/b.md", "SECOND @a.md @../AGENTS.md")
        .with(CONFIG, "permissions.deny = ['Read(denied.md)']")
        .with("../.config/emend/AGENTS.md", "@mine/style.md")
        .with("../.config/emend/mine/style.md", "MINE");
    for file in &["code.md", "../private.md", ".env", "denied.md"] {
        project.write(file, "LEAKED");
    }
    for depth in 0..7 {
        project.write(&format!("1/d{depth}.md"), format!("DEPTH{depth} @d{}.md", depth + 1));
    }
    for link in ["link.md", "QWEN.md"] {
        std::os::unix::fs::symlink("../private.md", project.root.join(link)).unwrap();
    }
    let ran = project.run(&[]);
    let counts = ["FIRST", "SECOND", "MINE", "DEPTH4", "DEPTH5", "LEAKED"]
        .map(|part| system(&project).matches(part).count());
    assert_eq!(counts, [1, 1, 1, 1, 0, 0]);
    for part in [
        "../private.md, which is outside",
        "link.md, which is outside",
        "QWEN.md is left out",
        ".env is left out",
        "Read(denied.md)",
        "gone.md, which does not exist",
        "5 imports deep",
    ] {
        assert_has(&ran.stderr, part);
    }
    assert_lacks(ran.stderr, "types/node");
}

#[test]
fn a_skill_costs_one_line_until_it_is_used() {
    let skill = |name: &str| call("skill", json!({ "skill": name }));
    let project = Project::new(vec![
        skill("pdf"),
        read("../.qwen/skills/pdf/forms.md"),
        read("../.qwen/skills/pdf/.env"),
        skill("secret"),
        skill("risky"),
        skill("same"),
    ])
    .with(
        "../.qwen/skills/pdf/SKILL.md",
        as_windows_saves("---\nname: pdf\ndescription: Use when: a PDF, #1 or é\n---\nPDF BODY\n"),
    )
    .with("../.qwen/skills/pdf/forms.md", "FORMS")
    .with("../.qwen/skills/pdf/.env", "A=1")
    .with("../.agents/skills/same/SKILL.md", "---\ndescription: The user's\n---\nUSER'S")
    .with(".emend/skills/same/skill.md", "---\ndescription: The project's\n---\nPROJECT'S")
    .with(
        ".qwen/skills/secret/SKILL.md",
        "---\ndescription: Mine\ndisable-model-invocation: true\n---\nSECRET !{touch no}",
    )
    .with(".qwen/skills/risky/SKILL.md", "---\ndescription: Risky\n---\nRISKY")
    .with(".qwen/skills/bare/SKILL.md", "No front matter")
    .with(".qwen/skills/wide/SKILL.md", b"\xff\xfe-\0")
    .with(CONFIG, "permissions.deny = ['Skill(risky)']");
    let ran = project.run(&[]);
    assert_has(&ran.stderr, "bare/SKILL.md is left out: it has no `description`");
    assert_has(&ran.stderr, "wide/SKILL.md is left out: it is not UTF-8");
    assert!(
        system(&project)
            .ends_with("- pdf: Use when: a PDF, #1 or é\n- risky: Risky\n- same: The project's\n")
    );
    assert_lacks(project.model.requests()[0].to_string(), "BODY");
    let expected = [
        "pdf.\n\nPDF BODY",
        "FORMS",
        "nobody is there",
        "no skill `secret`",
        "the rule Skill(risky)",
        "PROJECT'S",
    ];
    assert_each_has(&project.model.results(), &expected);
    project.invoke(&["run", "--mode", "yolo", "/secret now"]);
    assert!(project.model.last_prompt().ends_with("SECRET !{touch no}\n\nnow") && !project.has("no"));
}

#[test]
fn a_command_expands_files_output_and_arguments_through_the_gate() {
    let hook = "[[hooks.UserPromptExpansion]]\nmatcher = 'no'\nhooks = [{ type = 'command', command = 'echo never >&2; exit 2' }]";
    let project = Project::new(Vec::new())
        .with(".qwen/commands/git/Review.md", as_windows_saves("---\ndescription: Review: it\nargument-hint: [a] [b]\n---\nA {{args}}\nB !{cat a.txt} @{a.txt}\n"))
        .with("../.qwen/commands/git/Review.md", "HIDDEN")
        .with("../.qwen/commands/old.toml", "prompt = 'Old form.'")
        .with(".emend/commands/run.md", "!{touch ran; echo \"{{args}}\"; exit 1}")
        .with(".emend/commands/leak.md", "@{../.qwen/commands/old.toml}")
        .with(".emend/commands/no.md", "No.")
        .with("a.txt", "TEXT\n")
        .with(CONFIG, hook);
    let sent = |arguments: &[&str]| {
        let ran = project.invoke(&[&["run"], arguments].concat());
        if ran.code == Some(0) { project.model.last_prompt() } else { ran.stderr }
    };
    assert_eq!(sent(&["/git:review !{touch ran}"]), "A !{touch ran}\nB TEXT \nRead a.txt:\n```\nTEXT\n```\n");
    assert_eq!(sent(&["/old more"]), "Old form.\n\nmore");
    assert_has(sent(&["/run"]), "/run was not sent");
    assert_has(sent(&["/leak"]), "/leak was not sent");
    assert!(!project.has("ran"));
    assert_eq!(sent(&["--mode", "yolo", "/run $(touch no) \""]), "Exit code: 1\n$(touch no) \"\n");
    assert!(project.has("ran") && !project.has("no"));
    assert_has(sent(&["/no"]), "A hook refused the prompt: never");
    assert_has(sent(&["/git:reveiw this"]), "the nearest is /git:Review");
    assert_has(sent(&["/nothing"]), "There is no command /nothing");
    for prompt in ["/health returns 500", "/usr/bin is full"] {
        assert_eq!(sent(&[prompt]), prompt);
    }
}

#[test]
fn commands_are_code_actions_and_the_chat_completes_them_and_paths() {
    let (project, mut editor) = desk(Profile::VsCode, "default", Vec::new());
    project.write(".emend/commands/review.md", "---\ndescription: Review it\n---\nLook closely.");
    project.write(".emend/commands/status.md", "My own status.");
    for file in &["src/deep/rest.rs", "src/a b.rs", "target/rest.o"] {
        project.write(file, "");
    }
    project.write(".gitignore", "target");
    let actions = editor.actions_in(FILE, [0, 0, 1, 0], json!([]));
    editor.pick(&actions, "/review: Review it");
    editor.finish();
    assert!(
        project.model.last_prompt().starts_with("Look closely.")
            && project.model.last_prompt().contains("def area")
    );
    editor.ask("/status");
    assert_has(project.model.last_prompt(), "My own status.");

    editor.command("emend.chat", json!([]));
    let chat = editor.wait("the chat", |editor| {
        Some(editor.sent("window/showDocument").first()?["uri"].as_str()?.to_owned())
    });
    let start = editor.text(&chat).len();
    for (draft, column, expected) in [
        ("/re", 0, &["/review", "/resume", "/rewind", "/remember", "/redo", "/revert", "/retry"][..]),
        ("😀 /re", 0, &[]),
        ("😀 @src/", 3, &["@\"src/a b.rs\"", "@src/deep/"]),
        ("@Res", 0, &["@src/deep/rest.rs"]),
        ("@../", 0, &[]),
    ] {
        editor.type_at(&chat, start..editor.text(&chat).len(), draft);
        let position = json!({ "line": editor.text(&chat).lines().count() - 1, "character": draft.encode_utf16().count() });
        let list = editor.request(
            "textDocument/completion",
            json!({ "textDocument": { "uri": chat }, "position": position }),
        );
        let edits: Vec<&Value> =
            list["items"].as_array().unwrap().iter().map(|item| &item["textEdit"]).collect();
        assert_eq!(edits.iter().map(|edit| edit["newText"].as_str().unwrap()).collect::<Vec<_>>(), expected);
        assert!(edits.iter().all(|edit| edit["range"]["start"]["character"] == column));
    }
    let elsewhere =
        json!({ "textDocument": { "uri": editor.uri(FILE) }, "position": { "line": 0, "character": 0 } });
    assert_eq!(editor.request("textDocument/completion", elsewhere), Value::Null);

    editor.type_at(&chat, start..editor.text(&chat).len(), "/new");
    editor.choose(&chat, "Send");
    editor.until("the new conversation", |editor| {
        editor
            .text(&chat)
            .trim_end()
            .ends_with("/new\n\n# New conversation\n\n> Started a new conversation\n\n## Your message")
    });
}

#[test]
fn a_project_cannot_name_the_users_files_or_gits_as_instructions() {
    let project = Project::new(Vec::new())
        .with(".qwen/settings.json", r#"{ "context": { "fileName": ["diary.md"] } }"#)
        .with("AGENTS.md", "@.git/config @.env");
    for file in &["../diary.md", ".git/config", ".env"] {
        project.write(file, "LEAKED");
    }
    assert_has(project.run(&["--mode", "yolo"]).stderr, "cannot set `context.fileName`");
    assert_lacks(project.model.last_request(), "LEAKED");
}

#[test]
fn the_repositorys_files_count_in_a_subfolder_and_qwen_home_is_followed() {
    let project = Project::new(Vec::new())
        .with_variable("QWEN_HOME", "~/moved")
        .with("../moved/QWEN.md", "MOVED")
        .with(".qwen/commands/top.md", "From the top: !{cat 'a b.txt'} !{cat {{args}}} @big/b.txt")
        .with(".qwen/rules/r.md", "---\npaths: [big/**, '!**/*.txt']\n---\nEXCLUDED")
        .with("sub/a b.txt", "@c.txt")
        .with("sub/c.txt", "NOT MENTIONED")
        .with("sub/big/b.txt", "b\n".repeat(20_000))
        .with("sub/big/AGENTS.md", "IN BIG");
    project.emend().current_dir(project.root.join("sub")).args(["run", "/top a b.txt"]).output().unwrap();
    let sent = project.model.last_request();
    for part in ["MOVED", "From the top: @c.txt @c.txt", "IN BIG"] {
        assert_has(&sent, part);
    }
    for part in ["NOT MENTIONED", "EXCLUDED"] {
        assert_lacks(&sent, part);
    }
}
