//! What the first request tells a model of its tools and its surroundings.

use crate::support::*;

#[test]
fn the_surroundings_are_in_messages_and_are_repeated_only_when_they_change() {
    let project = Project::new(Vec::new())
        .with("src/a", "")
        .with("new\nline", "")
        .with(".gitignore", "out")
        .with("out/b", "")
        .committed();
    project.git("checkout -q -b topic");
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.ask("one");
    editor.ask("two");
    project.git("checkout -q --detach");
    editor.ask("three");
    let requests = project.model.requests();
    let messages = requests[2]["messages"].as_array().unwrap();
    let first = messages[1]["content"].as_str().unwrap();
    assert_has(first, &chrono::Local::now().format("%Y-%m-").to_string());
    assert_has(first, "on branch topic.]");
    assert_has(first, r#"["src/","new\nline",".gitignore"], besides"#);
    assert_eq!(messages[3]["content"], "two");
    assert_has(messages[5]["content"].as_str().unwrap(), "detached HEAD");
    assert_eq!(requests[0]["messages"].as_array().unwrap()[..], messages[..2]);
    assert_lacks(messages[0].to_string(), "topic");
}

#[test]
fn an_editor_and_a_terminal_are_each_told_what_holds_for_them() {
    let project = Project::new(Vec::new());
    Editor::start(&project, Profile::Neovim, json!({})).ask("go");
    project.results();
    let [in_editor, in_terminal] = &project.model.requests()[..] else { panic!() };
    assert_has(in_editor["messages"].to_string(), "popup");
    assert_has(
        in_editor["messages"].to_string(),
        "- web_fetch: Fetch a web page or other text from a URL\\n",
    );
    assert_lacks(in_terminal["messages"].to_string(), "popup");
    assert_has(in_terminal["messages"].to_string(), "nobody can answer");
    assert!(
        ["ask_user_question", "move_file", "delete_file"]
            .iter()
            .all(|name| tool_names(in_editor).contains(name))
    );
    assert_lacks(in_terminal.to_string(), "ask_user_question");
    assert_lacks(in_editor.to_string(), "apply_patch");
}

#[test]
fn a_gpt_model_is_offered_patches_and_an_agent_that_only_reads_no_edits() {
    let project = Project::new(vec![agent("LOOK", json!({ "subagent_type": "Explore" }))])
        .with_variable("OPENAI_MODEL", "gpt-4.1");
    project.model.cast("LOOK", [say("Seen.")]);
    project.results();
    assert!(tool_names(&project.model.leaders_request()).contains(&"apply_patch"));
    let reader = &project.model.requests_of("LOOK")[0];
    assert!(tool_names(reader).contains(&"read_file"));
    for name in ["\"edit\"", "write_file", "apply_patch", "move_file", "delete_file", "notebook_edit"] {
        assert_lacks(reader.to_string(), name);
    }
}
