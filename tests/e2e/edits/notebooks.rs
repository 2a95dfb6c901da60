//! `notebook_edit`.

use crate::support::*;

const NOTEBOOK: &str = r#"{
 "cells": [
  {
   "cell_type": "code",
   "execution_count": 3,
   "id": "a",
   "metadata": {},
   "outputs": [{ "output_type": "stream", "name": "stdout", "text": "1" }],
   "source": [
    "print(1)"
   ]
  },
  {"cell_type": "markdown", "id": "b", "metadata": {"x": 1e-05}, "source": "\u00e9"}
 ],
 "metadata": {},
 "nbformat": 4,
 "nbformat_minor": 5
}
"#;

fn change(mode: &str, cell: &str, source: &str) -> Reply {
    call(
        "notebook_edit",
        json!({ "notebook_path": "n.ipynb", "edit_mode": mode, "cell_id": cell, "new_source": source }),
    )
}

#[test]
fn a_replaced_cell_loses_its_output_and_nothing_else_changes() {
    let expected = NOTEBOOK.replace("\": 3", "\": null").replace("\"print(1)\"", "\"é = 2\\n\",\n    \"é\"");
    let expected = expected.replace(r#"{ "output_type": "stream", "name": "stdout", "text": "1" }"#, "");
    for ending in ["\n", "\r\n"] {
        let project = Project::new(vec![read("n.ipynb"), change("replace", "a", "é = 2\né")])
            .with("n.ipynb", NOTEBOOK.replace('\n', ending));
        project.results();
        assert_eq!(project.read("n.ipynb"), expected.replace('\n', ending));
    }
}

#[test]
fn cells_are_inserted_and_deleted_anywhere_and_undone() {
    let sources = |text: &str| {
        let notebook: Value = serde_json::from_str(text).unwrap();
        notebook["cells"]
            .as_array()
            .unwrap()
            .iter()
            .map(|cell| cell["source"][0].as_str().unwrap_or("b").to_owned())
            .collect::<Vec<_>>()
    };
    let (project, mut editor) = desk(Profile::Neovim, "auto-edit", Vec::new());
    project.write("n.ipynb", NOTEBOOK);
    for (steps, expected) in [
        (
            vec![change("insert", "", "top"), change("insert", "b", "end"), change("delete", "a", "")],
            &["top", "b", "end"][..],
        ),
        (
            vec![change("delete", "cell-0", ""), change("delete", "b", ""), change("insert", "", "only")],
            &["only"],
        ),
        (vec![change("replace", "cell-2", "x")], &["print(1)", "b"]),
    ] {
        project.model.extend([read("n.ipynb")].into_iter().chain(steps));
        editor.ask("go");
        assert_eq!(sources(editor.text("n.ipynb")), expected);
        editor.undo();
        assert_eq!(editor.text("n.ipynb"), NOTEBOOK);
    }
    assert_has(project.model.results().pop().unwrap(), "has no cell cell-2");
}

#[test]
fn a_cell_that_the_model_has_not_seen_as_it_is_now_is_kept() {
    let (project, mut editor) =
        desk(Profile::Neovim, "auto-edit", vec![change("delete", "a", ""), read("n.ipynb")]);
    project.write("n.ipynb", NOTEBOOK);
    editor.open("n.ipynb");
    editor.ask("go");
    editor.type_over("n.ipynb", "print(1)", "print(2)");
    project.model.extend([change("replace", "a", "x")]);
    editor.ask("again");
    assert_eq!(editor.text("n.ipynb"), NOTEBOOK.replace("print(1)", "print(2)"));
    assert_each_has(&project.model.results(), &["is unchanged", "print(1)", "is unchanged"]);
}

#[test]
fn a_notebook_that_was_read_in_part_takes_one_edit_after_another() {
    let part = call("read_file", json!({ "file_path": "n.ipynb", "limit": 12 }));
    let project = Project::new(vec![part, change("replace", "a", "first"), change("replace", "a", "second")]);
    project.write("n.ipynb", NOTEBOOK);
    project.results();
    assert_has(project.read("n.ipynb"), "second");
}

#[test]
fn only_a_cell_whose_source_was_read_is_replaced() {
    let cells: Vec<Value> =
        (0..4).map(|at| json!({ "cell_type": "markdown", "source": [format!("work {at}")] })).collect();
    let replace = |at: usize| {
        call(
            "notebook_edit",
            json!({ "notebook_path": "n.ipynb", "cell_id": format!("cell-{at}"), "new_source": "a\nb" }),
        )
    };
    let start = call("read_file", json!({ "file_path": "n.ipynb", "limit": 14 }));
    let project = Project::new(vec![start, replace(0), replace(1), replace(2)])
        .with("n.ipynb", format!("{:#}", json!({ "cells": cells })));
    assert_each_has(&project.results(), &["work 1", "Edited", "Edited", "you have read only part of it"]);
    assert_has(project.read("n.ipynb"), "work 2");
}
