//! The options of a search, and what one that finds nothing says.

use crate::support::*;

#[track_caller]
fn check(project: Project, cases: &[(&str, Value, &str)]) {
    project.model.extend([calls(cases.iter().map(|(tool, arguments, _)| call(tool, arguments.clone())))]);
    for (result, (_, arguments, expected)) in project.results().iter().zip(cases) {
        assert_eq!(result, expected, "{arguments}");
    }
}

#[test]
fn a_search_shows_context_files_or_counts_in_either_case() {
    let long = format!("{} far", "y".repeat(1_000));
    let project = Project::new(Vec::new())
        .with("a.py", "1\nHit\n3\n4\n5\nhit(\n")
        .with("b.rs", "hit\n")
        .with("long", &long);
    let far = format!("long:1:…{}\n", &long[901..]);
    check(
        project,
        &[
            (
                "grep_search",
                json!({ "pattern": "hit", "context": 1, "glob": "*.py" }),
                "a.py-1-1\na.py:2:Hit\na.py-3-3\n--\na.py-5-5\na.py:6:hit(\n",
            ),
            (
                "Grep",
                json!({ "pattern": "HIT$", "-i": true, "-n": true, "-A": "1", "type": "py" }),
                "a.py:2:Hit\na.py-3-3\n",
            ),
            ("grep_search", json!({ "pattern": "hit$", "case_sensitive": true }), "b.rs:1:hit\n"),
            ("Grep", json!({ "pattern": "hit", "output_mode": "files_with_matches" }), "a.py\nb.rs\n"),
            (
                "Grep",
                json!({ "pattern": "hit", "output_mode": "count", "include": ["*.py", "*.{rs,go}"] }),
                "a.py:2\nb.rs:1\n",
            ),
            (
                "Grep",
                json!({ "pattern": "hit", "offset": 1, "head_limit": 1 }),
                "a.py:6:hit(\n[At least 1 more. Narrow the search.]",
            ),
            ("grep_search", json!({ "pattern": "3\\n4" }), "a.py:3:3\na.py:4:4\n"),
            (
                "grep_search",
                json!({ "pattern": "hit(" }),
                "[The pattern is no regular expression, so it was taken as text.]\na.py:6:hit(\n",
            ),
            (
                "grep_search",
                json!({ "pattern": "3\\|9" }),
                "[Nothing matches \\| as a bar, so it was taken as \"or\".]\na.py:3:3\n",
            ),
            ("grep_search", json!({ "pattern": "far" }), &far),
        ],
    );
}

#[test]
fn files_that_are_there_are_found_however_the_glob_names_them() {
    let project = Project::new(Vec::new()).with("app/[id]/page.tsx", "needle\n").with("docs/other", "");
    project.sh("ln -s 'app/[id]' alias; ln -s ../app docs/app; ln -s .. docs/up");
    let absolute = format!("{}/app/**/*.tsx", project.root.display());
    let name = "app/[id]/page.tsx\n";
    let line = "app/[id]/page.tsx:1:needle\n";
    check(
        project,
        &[
            ("glob", json!({ "pattern": "app/[id]/page.tsx" }), name),
            ("glob", json!({ "pattern": "app/[[]id]/[op]age.tsx" }), name),
            ("glob", json!({ "pattern": "alias/*.tsx" }), name),
            ("glob", json!({ "pattern": "**/*.tsx" }), name),
            ("glob", json!({ "pattern": "app/*/*.tsx", "path": "app" }), name),
            (
                "glob",
                json!({ "pattern": "app/*" }),
                "No file matches app/*, but these folders do:\napp/[id]/",
            ),
            ("grep_search", json!({ "pattern": "needle", "glob": absolute }), line),
            ("grep_search", json!({ "pattern": "needle", "glob": "alias/*" }), line),
            ("grep_search", json!({ "pattern": "needle", "path": "docs" }), line),
        ],
    );
}

#[test]
fn an_empty_search_says_what_it_skipped() {
    let project = Project::new(Vec::new())
        .with(".gitignore", "scripts/*\n")
        .with("scripts/tool.py", "needle\n")
        .with("web/.env", "needle\n")
        .with("../away/a", "needle\n");
    project.sh("mkdir lib; ln -s ../../away lib/away");
    let grep = |more: Value| call("grep_search", more);
    let results = project.results_in(
        "default",
        [
            grep(json!({ "pattern": "needle" })),
            grep(json!({ "pattern": "needle", "include_ignored": true })),
            grep(json!({ "pattern": "needle", "path": "scripts", "glob": "*.rs" })),
            call("glob", json!({ "pattern": "*.py" })),
            call("list_directory", json!({ "path": "scripts" })),
        ],
    );
    let ignored = "[These are ignored, and were skipped: scripts/tool.py.";
    for part in [ignored, "links were not followed: lib/away/", "approval, and were skipped: web/.env"] {
        assert_has(&results[0], part);
    }
    assert_eq!(results[1..3], ["scripts/tool.py:1:needle\n", "No line matches."]);
    assert_each_has(&results[3..], &[ignored, ignored]);
}

#[test]
fn a_missing_path_names_the_nearest_that_may_be_named() {
    let project = Project::new(Vec::new())
        .with("Shot 1.02\u{202f}PM.txt", "")
        .with("src/helpers/parse.ts", "")
        .with("private.txt", "")
        .with("../outside.txt", "")
        .with(CONFIG, "permissions.deny = ['Read(private.txt)']");
    let meant = " does not exist. Did you mean src/helpers/parse.ts?";
    let outside = format!("{}/outsde.txt does not exist.", project.home.display());
    check(
        project,
        &[
            (
                "read_file",
                json!({ "file_path": "Shot 1.02 PM.txt" }),
                "Shot 1.02 PM.txt does not exist. Did you mean Shot 1.02\u{202f}PM.txt (written with U+202F)?",
            ),
            (
                "read_file",
                json!({ "file_path": "src/helper/parse.ts" }),
                &format!("src/helper/parse.ts{meant}"),
            ),
            (
                "delete_file",
                json!({ "file_path": "src/helpers/parse.js" }),
                &format!("src/helpers/parse.js{meant}"),
            ),
            (
                "edit",
                json!({ "file_path": "Parse.ts", "old_string": "a", "new_string": "b" }),
                &format!("Parse.ts{meant}"),
            ),
            (
                "glob",
                json!({ "pattern": "*", "path": "helpers" }),
                "helpers does not exist. Did you mean src/helpers?",
            ),
            ("read_file", json!({ "file_path": "privat.txt" }), "privat.txt does not exist."),
            ("delete_file", json!({ "file_path": "../outsde.txt" }), &outside),
        ],
    );
}
