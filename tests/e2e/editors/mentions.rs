//! What goes with a prompt, what the user is told of that, and the files of other agents.

use super::events::{chat, with_ui};
use crate::support::*;

pub const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

#[test]
fn lines_folders_names_and_symbols_are_attached_and_the_rest_is_reported() {
    let (project, mut editor) = with_ui(Vec::new());
    project.write("src/_compat.py", "one = 1\r\ntwo = 2\r\nthree = 3\r\n");
    project.write(
        "src/shapes.py",
        "class Box:\n    def volume(self):\n        return 8\n\ndef other():\n    pass\n",
    );
    project.write("my notes.md", "noted");
    project.write("a/same.txt", "");
    project.write("b/same.txt", "");
    project.write("big.txt", "line\n".repeat(9_000));
    project.write(".env", "A=hidden");
    editor.ask("\"@_compat.py:2-9\" @src/ @Box.volume，@my\\ notes.md @big.txt @same.txt @src/shaeps.py @.env @terminal\n```\n@property\n```");
    let sent = project.model.last_prompt();
    for part in
        ["at 2-3:\n```\ntwo = 2\nthree = 3\n```", "src/_compat.py\nsrc/shapes.py", "return 8", "noted"]
    {
        assert_has(&sent, part);
    }
    for part in ["one = 1", "def other", "hidden"] {
        assert_lacks(&sent, part);
    }
    let shown = chat(&editor).join("\n");
    assert_has(
        &shown,
        "Attached src/_compat.py:2-3, the names in src/, src/shapes.py:2-4, my notes.md, big.txt (cut after",
    );
    for part in [
        "@same.txt fits 2 places",
        "(the nearest is src/shapes.py)",
        ".env needs the user's approval",
        "@terminal is empty",
    ] {
        assert_has(&shown, part);
    }
    assert_lacks(&shown, "@property was");

    let mut complete =
        |text: &str| editor.request("emend/complete", json!({ "text": text }))["items"][0]["text"].clone();
    assert_eq!(
        [complete("@compat"), complete("/mode auto-"), complete("see @dia")],
        ["@src/_compat.py", "auto-edit", "@diagnostics"]
    );
}

#[test]
fn a_mention_that_cannot_be_followed_is_named_with_the_cause() {
    let project = Project::new(Vec::new()).with("src/a.py", "").with("src/.gitignore", "x*".repeat(100_000));
    let told = project.invoke(&["run", "@src/ @a.py"]).stderr;
    assert_has(&told, "src could not be listed");
    assert_has(&told, "@a.py could not be looked for");
    assert_has(&told, ".gitignore is over the limit");

    let many: String = (0..102).map(|number| format!("@src/a.py:{number}1 ")).collect();
    assert_has(project.invoke(&["run", &many]).stderr, "past the limit of 100 mentions");
}

#[test]
fn what_of_claude_codes_is_not_applied_is_named() {
    let project = Project::new(Vec::new())
        .with(".claude/settings.json", r#"{ "permissions": { "deny": ["Read(a)",] } }"#)
        .with(".claude/agents/critic.md", "---\ndescription: Criticises\nmodel: sonnet\n---\nBe harsh.");
    let told = project.run(&[]).stderr;
    assert_has(&told, "has deny rules that emend does not apply");
    assert_has(&told, "names the model sonnet");
}

#[test]
fn what_a_client_offers_passes_the_screen() {
    let (project, mut editor) = with_ui(Vec::new());
    let quickfix = json!([{ "text": "a.py:1: shown" }, { "text": "A=hidden", "uri": editor.uri(".env") }]);
    let offered = json!({ "quickfix": quickfix, "terminal": [{ "text": "unasked" }] });
    editor
        .command("emend.prompt", json!([{ "prompt": "@quickfix", "offered": offered, "pictures": [PIXEL] }]));
    editor.finish();
    let sent = project.model.last_request();
    assert!(
        sent.contains("a.py:1: shown")
            && sent.contains(PIXEL)
            && !sent.contains("A=hidden")
            && !sent.contains("unasked")
    );
    editor.command("emend.prompt", json!([{ "prompt": "see", "pictures": ["bm8="] }]));
    editor.until("a refusal", |editor| chat(editor).join("").contains("Not sent: a picture must be"));
}

#[test]
fn the_diff_has_every_file_but_those_that_are_denied() {
    const ODD_NAME: &str = "private/it's é $(true)[1].txt";
    let project = Project::new(Vec::new())
        .with("a.txt", "old\n")
        .with("b.txt", "old\n")
        .with(ODD_NAME, "old\n")
        .committed()
        .with("a.txt", "shown\n");
    project.invoke(&["run", "look at @diff"]);
    assert_has(project.model.last_prompt(), "+shown");
    let project = project
        .with("b.txt", "hidden\n")
        .with(ODD_NAME, "hidden\n")
        .with(CONFIG, "permissions.deny = ['Read(b.txt)', 'Read(it*)']");
    let ran = project.invoke(&["run", "look at @diff"]);
    assert_lacks(project.model.last_request(), "+hidden");
    assert_has(project.model.last_prompt(), "+shown");
    let words = format!("@diff leaves out what may not be attached: b.txt, {ODD_NAME}");
    assert_has(project.model.last_prompt(), &words);
    assert_has(&ran.stderr, &words);
    assert_lacks(ran.stderr, "Denied");
}

#[test]
fn the_diff_has_what_is_staged_for_a_first_commit() {
    let project = Project::new(Vec::new()).with("a.txt", "shown\n");
    assert_has(project.invoke(&["run", "look at @diff"]).stderr, "@diff needs a git repository");
    project.sh("git init -q && git add a.txt");
    project.invoke(&["run", "look at @diff"]);
    assert_has(project.model.last_prompt(), "+shown");
}

#[test]
fn a_diff_that_git_cannot_make_names_the_cause() {
    let project = Project::new(Vec::new()).with("a.txt", "old\n").committed().with(".git/config", "[broken");
    assert_has(project.invoke(&["run", "look at @diff"]).stderr, "the configuration is damaged");
}

#[test]
fn the_diff_has_no_secrets_file_even_under_a_new_name_and_none_outside_the_project() {
    let project = Project::new(Vec::new())
        .with("app/a.txt", "old\n")
        .with("app/.env", "A=hidden\n")
        .with("app/.env.local", "B=1\n")
        .with("other/b.txt", "old\n")
        .committed()
        .with("app/a.txt", "shown\n")
        .with("app/.env.local", "B=hidden\n")
        .with("other/b.txt", "hidden\n");
    project.git("mv app/.env app/plain");
    let run = project.emend().current_dir(project.root.join("app")).args(["run", "look at @diff"]).output();
    assert!(run.unwrap().status.success());
    assert_has(project.model.last_prompt(), "+shown");
    assert_has(project.model.last_prompt(), "attached: app/.env.local, app/.env, app/plain, other/b.txt");
    assert_lacks(project.model.last_prompt(), "hidden");
}

#[test]
fn other_agents_files_are_read_and_listed() {
    let (project, mut editor) =
        desk(Profile::Helix, "default", vec![calls([read("ours/a.py"), read("theirs/a.ts")])]);
    for (name, text) in [
        ("CLAUDE.md", "TOP RULE"),
        ("ours/AGENTS.md", "OUR RULE"),
        ("ours/CLAUDE.md", "HIDDEN RULE"),
        ("ours/a.py", "a"),
        ("theirs/a.ts", "a"),
        (".github/copilot-instructions.md", "COPILOT RULE"),
        (
            ".cursor/rules/ts.mdc",
            "\u{feff}---\r\nglobs: *.ts, *.tsx\r\nalwaysApply: false\r\n---\r\nCURSOR RULE",
        ),
        (".cursor/rules/manual.mdc", "---\nglobs:\nalwaysApply: false\n---\nHIDDEN RULE"),
        (".claude/commands/review.md", "Mine: $ARGUMENTS, $2, @{u} and !`echo $ARGUMENTS`"),
        (".claude/skills/paint/SKILL.md", "---\ndescription: Paints\n---\nPaint."),
        (
            ".claude/agents/critic.md",
            "---\ndescription: Criticises\ntools: Read, Grep\nmodel: sonnet\n---\nBe harsh.",
        ),
        (".claude/settings.json", r#"{ "permissions": { "deny": ["Read(./secrets/**)"] } }"#),
    ] {
        project.write(name, text);
    }
    editor.ask("/review a 'b;c'");
    editor.ask("again");
    let sent = project.model.last_request();
    for part in [
        "TOP RULE",
        "OUR RULE",
        "COPILOT RULE",
        "CURSOR RULE",
        "Paints",
        "Criticises",
        "Mine: a 'b;c', b;c, @{u} and a 'b;c'",
    ] {
        assert_has(&sent, part);
    }
    assert_lacks(&sent, "HIDDEN RULE");
    assert_eq!(
        editor
            .messages()
            .iter()
            .filter(|message| message.contains("1 deny rule that emend does not apply"))
            .count(),
        1
    );
    editor.prompt("/cost");
    editor.message(
        "loaded .github/copilot-instructions.md, CLAUDE.md, 1 path rule, 1 command, 1 skill, 1 agent",
    );
}
