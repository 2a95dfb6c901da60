//! "no new errors" is said only where it is known.

use super::*;
use crate::editors::neovim_plugin;

fn harmless() -> Reply {
    edit("shapes.py", "w * h", "h * w")
}

fn add_parameter(file: &str) -> Reply {
    edit(file, "h: int)", "h: int, d: int)")
}

fn checked(script: Vec<Reply>) -> Project {
    python(&format!("{PATIENT}{TY}"), script)
}

#[test]
fn what_a_command_breaks_is_heard_and_a_file_that_nobody_checked_is_not_vouched_for() {
    let project = checked(vec![harmless(), shell("echo nope >> room.py")]);
    assert_has(told(&project), "1 new error");
    assert_has(project.model.last_request(), "room.py:4: error");

    for unchecked in [shell("rm base.py"), edit("m.go", "package m", "package")] {
        let project = checked(vec![harmless(), unchecked]).with("m.go", "package m\n");
        let told = told(&project.with("base.py", "one = 1\n").with("top.py", "from base import one\n"));
        assert_has(&told, "2 files");
        assert_lacks(told, "no new errors");
    }
}

#[test]
fn a_caller_is_found_through_a_package_and_too_many_callers_mean_no_claim() {
    let project = checked(vec![add_parameter("pkg/core.py")])
        .with("pkg/core.py", SHAPES)
        .with("pkg/__init__.py", "from .core import *\n")
        .with("main.py", "from pkg import area\n\narea(1, 2)\n");
    assert_has(told(&project), "1 new error");

    let project = checked(vec![harmless()]);
    for at in 0..30 {
        project.write(&format!("user_{at}.py"), ROOM);
    }
    assert_lacks(told(&project), "new error");
}

#[test]
fn an_old_error_is_not_new_after_a_move_and_does_not_hide_a_new_one() {
    let moved = call("move_file", json!({ "source": "old.py", "destination": "new.py" }));
    assert_has(told(&checked(vec![moved]).with("old.py", "older: int = ''\n")), "no new errors");

    let many = "print(nope)\n".repeat(205) + "last = 1\n";
    let project = checked(vec![edit("old.py", "last = 1", "last = worse")]).with("old.py", many);
    assert_lacks(told(&project), "no new errors");
}

#[test]
fn an_importers_error_that_is_published_last_is_waited_for() {
    let project = python(&format!("{PATIENT}{}", faulty("importers")), vec![harmless()]);
    assert_has(told(&project), "2 new errors");
}

#[test]
fn neovim_loads_the_callers_that_are_not_open() {
    let config = format!("mode = 'auto-edit'\n{PATIENT}");
    let project = python(&config, vec![add_parameter("shapes.py"), say("Added.")]).with(FILE, "nope\n");
    let terminal = neovim_plugin::start(&project, neovim_plugin::TY);
    terminal.see("E nope");
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("Added.");
    assert_has(project.model.last_request(), "hall.py:3: error");
}
