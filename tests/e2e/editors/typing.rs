//! Seeded random typing, against the mirror and against edits on their way.

use fastrand::Rng;

use crate::support::*;

const KEYS: &[&str] = &["a", " ", "é", "μ", "😀", "\n", "\r\n", "\u{2028}", "e\u{301}", "x\ny", ""];

#[test]
fn the_mirror_equals_the_editor_after_any_changes_in_every_encoding() {
    for (seed, encoding) in (1..).zip(["utf-8", "utf-16", "utf-32"]) {
        let mut random = Rng::with_seed(seed);
        let project = Project::new(Vec::new());
        let offer = json!({ "capabilities": { "general": { "positionEncodings": [encoding] } } });
        let mut editor = Editor::start(&project, Profile::Helix, offer);
        editor.open_with("a.txt", "start\n");
        for round in 0..15 {
            for _ in 0..60 {
                let text = editor.text("a.txt");
                let place = |at: usize| match text.floor_char_boundary(at) {
                    at if text[..at].ends_with('\r') => at - 1,
                    at => at,
                };
                let start = random.usize(1..=text.len());
                let range = place(start)..place(start + random.usize(..5));
                let keys: String = (0..random.usize(..4)).map(|_| KEYS[random.usize(..KEYS.len())]).collect();
                editor.type_at("a.txt", range, &keys);
            }
            project.model.extend([read("a.txt")]);
            editor.ask("read it");
            assert_eq!(project.model.results()[round], numbered(editor.text("a.txt")), "{encoding}");
        }
    }
}

#[test]
fn typing_while_the_agent_edits_loses_no_keystroke() {
    const EDITS: usize = 12;
    const APPLY: &str = "workspace/applyEdit";
    for (seed, profile) in (1..).zip(Profile::ALL) {
        let script = (0..EDITS).map(|at| edit("a.py", &format!("old{at};"), &format!("# added\nnew{at};")));
        let (_project, mut editor) = desk(profile, "auto-edit", script.collect());
        let text = |word: &str, typed: &[String]| -> String {
            (0..EDITS).map(|at| format!("<{at}>{}\n{word}{at};\n", typed[at])).collect()
        };
        let mut random = Rng::with_seed(seed);
        let mut typed = vec![String::new(); EDITS];
        editor.open_with("a.py", &text("old", &typed));
        let mut maybe_type = |editor: &mut Editor| {
            while random.u8(..3) == 0 {
                let line = random.usize(..EDITS);
                let key = ["a", "é", "😀", "\nx"][random.usize(..4)];
                editor.type_over("a.py", &format!("<{line}>"), &format!("<{line}>{key}"));
                typed[line].insert_str(0, key);
            }
        };

        editor.holds = vec![APPLY];
        editor.prompt("go");
        let next = |editor: &mut Editor| {
            editor.held.pop().map(Some).or(editor.progress("end").first().map(|_| None))
        };
        while let Some(request) = editor.wait("an edit", next) {
            maybe_type(&mut editor);
            editor.apply(&request);
            maybe_type(&mut editor);
        }
        assert_eq!(editor.text("a.py"), text("# added\nnew", &typed), "{profile:?}");
        editor.holds.clear();
        editor.undo();
        assert_eq!(editor.text("a.py"), text("old", &typed), "{profile:?}");
    }
}
