//! Ghost text over LSP, against a server whose every answer the test gives.

use crate::support::*;

const LLAMA: &str = "provider = 'llama.cpp'";

fn start(filler: &Filler, table: &str, profile: Profile) -> (Project, Editor) {
    let project = Project::new(vec![]).with(CONFIG, filler.config(table));
    let mut editor = Editor::start(&project, profile, json!({}));
    editor.open_with(FILE, "import basket\r\nprice = ");
    (project, editor)
}

fn at_end(editor: &Editor, file: &str) -> Value {
    let (line, last) = editor.text(file).split('\n').enumerate().last().unwrap();
    json!({ "textDocument": { "uri": editor.uri(file) }, "position": { "line": line, "character": last.len() } })
}

fn ask(editor: &mut Editor, file: &str) -> u64 {
    editor.begin_request("textDocument/inlineCompletion", at_end(editor, file))
}

fn shown(editor: &mut Editor, id: u64) -> Option<String> {
    editor.result_of(id)["items"]
        .as_array()
        .unwrap()
        .first()
        .map(|item| item["insertText"].as_str().unwrap().to_owned())
}

fn shown_at_once(editor: &mut Editor, file: &str) -> Option<String> {
    let id = ask(editor, file);
    shown(editor, id)
}

#[test]
fn each_kind_of_server_is_asked_in_its_own_form() {
    let before = "import basket\nprice = ";
    let qwen = format!(
        "<|repo_name|>project\n<|file_sep|>{FILE}\n<|fim_prefix|>{before}<|fim_suffix|><|fim_middle|>"
    );
    for (table, path, fields) in [
        (
            LLAMA,
            "/infill",
            json!({ "input_prefix": "import basket\n", "prompt": "price = ", "input_suffix": "", "cache_prompt": true }),
        ),
        (
            "provider = 'ollama'",
            "/api/generate",
            json!({ "model": "small", "prompt": before, "suffix": "\n", "stream": false }),
        ),
        ("provider = 'mistral'", "/v1/fim/completions", json!({ "prompt": before, "suffix": "" })),
        (
            "provider = 'deepseek'\nname = 'deepseek-chat'",
            "/beta/completions",
            json!({ "prompt": before, "suffix": "" }),
        ),
        (
            "name = 'Qwen2.5-Coder'\nextraBody.top_k = 1",
            "/v1/completions",
            json!({ "prompt": qwen, "top_k": 1 }),
        ),
        (
            "name = 'starcoder2'",
            "/v1/completions",
            json!({ "prompt": format!("<fim_prefix>{before}<fim_suffix><fim_middle>") }),
        ),
        ("name = 'codestral'", "/v1/completions", json!({ "prompt": format!("[SUFFIX][PREFIX]{before}") })),
        (
            "name = 'deepseek-coder'",
            "/v1/completions",
            json!({ "prompt": format!("<｜fim▁begin｜>{before}<｜fim▁hole｜><｜fim▁end｜>") }),
        ),
    ] {
        let filler = Filler::start();
        let (_project, mut editor) = start(&filler, table, Profile::Neovim);
        let id = ask(&mut editor, FILE);
        let asked = filler.next();
        assert_eq!(asked.path, path, "{table}");
        for (name, value) in fields.as_object().unwrap() {
            assert_eq!(&asked.body[name], value, "{table}");
        }
        asked.answer(" 1\nx = 2<|endoftext|>");
        assert_eq!(shown(&mut editor, id).unwrap(), "1\nx = 2", "{table}");
    }
}

#[test]
fn a_superseded_request_is_closed_a_late_answer_is_not_shown_and_typing_through_asks_nothing() {
    let filler = Filler::start();
    let (_project, mut editor) = start(&filler, LLAMA, Profile::VsCode);
    let first = ask(&mut editor, FILE);
    let superseded = filler.next();
    editor.append(FILE, "t");
    let second = ask(&mut editor, FILE);
    assert_eq!(shown(&mut editor, first), None);
    superseded.see_cancelled();

    let late = filler.next();
    editor.append(FILE, "o");
    editor.hover(FILE, 0);
    late.answer("otal(a)\nb = 1");
    assert_eq!(shown(&mut editor, second), None);
    assert_eq!(shown_at_once(&mut editor, FILE).unwrap(), "tal(a)\r\nb = 1");
    editor.append(FILE, "tal(a)\r\nb");
    assert_eq!(shown_at_once(&mut editor, FILE).unwrap(), " = 1");
    assert!(filler.is_idle());
}

#[test]
fn a_flood_of_requests_holds_up_no_change() {
    let filler = Filler::start();
    let (project, mut editor) = start(&filler, LLAMA, Profile::Neovim);
    let ids: Vec<u64> = (0..600).map(|_| ask(&mut editor, FILE)).collect();
    editor.append(FILE, "marker");
    editor.ask(&format!("see @\"{FILE}\""));
    assert_has(project.model.last_prompt(), "price = marker");
    assert_eq!(shown(&mut editor, ids[598]), None);
}

#[test]
fn related_files_and_edits_go_along_but_none_that_is_denied_or_would_ask() {
    let filler = Filler::start();
    let (project, mut editor) = start(&filler, LLAMA, Profile::Neovim);
    project.write(
        CONFIG,
        format!(
            "permissions.deny = ['Read(./denied.py)']\npermissions.ask = ['Read(./asks.py)']\n{}",
            filler.config(LLAMA)
        ),
    );
    editor.save(FILE);
    let closed = ["denied.py", "asks.py", ".env", ".git/config"];
    for name in closed {
        editor.open_with(name, "basket = price = secret_1\n");
        editor.type_over(name, "_1", "_2");
        assert_eq!(shown_at_once(&mut editor, name), None);
    }
    editor.open_with("basket.py", "def price(basket):\n    return 1\n");
    editor.type_over("basket.py", "1", "2");
    ask(&mut editor, FILE);
    let asked = filler.next();
    let extra = json!([
        { "filename": "basket.py", "text": "def price(basket):\n    return 2\n" },
        { "filename": "basket.py.diff", "text": "-    return 1\n+    return 2\n" },
    ]);
    assert_eq!(asked.body["input_extra"], extra);

    // What comes before the cursor's line stays the same, for the server's cache.
    editor.append(FILE, "basket.");
    ask(&mut editor, FILE);
    let again = filler.next();
    assert_eq!(
        (&again.body["input_extra"], &again.body["input_prefix"]),
        (&extra, &asked.body["input_prefix"])
    );
}

#[test]
fn nothing_is_sent_for_an_untrusted_project_a_disabled_language_or_while_paused() {
    let filler = Filler::start();
    let config = filler.config(LLAMA);
    for (file, text, is_paused) in [
        (".emend/config.toml", config.clone(), false),
        (CONFIG, format!("completion.disabledLanguages = ['Text']\n{config}"), false),
        (CONFIG, config.clone(), true),
    ] {
        let project = Project::new(vec![]).with(file, text);
        let mut editor = Editor::start(&project, Profile::Neovim, json!({}));
        editor.open_with(FILE, "a = ");
        if is_paused {
            editor.command("emend.togglePredictions", json!([]));
        }
        assert_eq!(shown_at_once(&mut editor, FILE), None);
        assert!(filler.is_idle() && project.model.visits().is_empty());
    }
}

#[test]
fn a_failing_server_costs_one_message_and_is_tried_again_later() {
    let filler = Filler::start();
    let (_project, mut editor) = start(&filler, LLAMA, Profile::Neovim);
    let id = ask(&mut editor, FILE);
    filler.next().respond(503, "Loading model");
    assert_eq!(shown(&mut editor, id), None);
    assert_has(editor.message("No ghost text for now"), "Loading model");
    let server = std::thread::spawn(move || {
        filler.next().respond(503, "Loading model");
        filler.next().answer("1");
    });
    poll(|| "an answer".to_owned(), || shown_at_once(&mut editor, FILE).is_some());
    server.join().unwrap();
    assert_eq!(editor.messages().len(), 1);
}

#[test]
fn a_name_with_no_table_reaches_no_server() {
    let project = Project::new(vec![]).with(CONFIG, "completion.model = 'qwen'");
    let mut editor = Editor::start(&project, Profile::Neovim, json!({}));
    editor.open_with(FILE, "a = ");
    assert_eq!(shown_at_once(&mut editor, FILE), None);
    editor.message("no table [models.qwen]");
    assert!(project.model.visits().is_empty());
}

#[test]
fn setup_tries_the_model_and_writes_it_and_doctor_checks_it() {
    let filler = Filler::start();
    let project = Project::new(vec![]).with(CONFIG, "# mine\nmode = 'plan'\n");
    let origin = filler.origin.clone();
    let server = std::thread::spawn(move || {
        filler.next().answer("first + second");
        filler.next().respond(501, r#"{"error": {"message": "Infill is not supported by this model"}}"#);
    });
    let ran = project.invoke(&[
        "setup",
        "model",
        "--completion",
        "--yes",
        "--provider=llama.cpp",
        "--name=coder",
        "--base-url",
        &origin,
    ]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    assert_has(ran.stdout, "`first + second`");
    assert!(project.read(CONFIG).starts_with("# mine\nmode = 'plan'\n"));
    assert_has(project.invoke(&["doctor"]).stdout, "501: Infill is not supported");
    server.join().unwrap();
}
