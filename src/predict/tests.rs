//! Next edits, from keystrokes to offers.

use std::path::{Path, PathBuf};

use ropey::Rope;

use super::history::Splice;
use super::snapshot::Snapshot;
use super::tracker::{Author, Tracker};
use crate::workspace::{BufferKind, BufferView};

/// A user with some files open. The first is the one that they are in.
struct Desk {
    tracker: Tracker,
    buffers: Vec<BufferView>,
}

impl Desk {
    fn new(texts: &[&str]) -> Self {
        let buffer = |(number, text): (usize, &&str)| BufferView {
            key: PathBuf::from(number.to_string()),
            path: PathBuf::from(number.to_string()),
            uri: "".into(),
            language: "any".into(),
            kind: BufferKind::Document,
            version: 0,
            rope: Rope::from_str(text),
            line_ids: Default::default(),
        };
        Self { tracker: Tracker::default(), buffers: texts.iter().enumerate().map(buffer).collect() }
    }

    fn text(&self) -> String {
        self.buffers[0].rope.to_string()
    }

    fn splice(&mut self, key: &Path, start: usize, end: usize, text: &str, author: Author) {
        let BufferView { key, rope, .. } = self.buffers.iter_mut().find(|buffer| buffer.key == key).unwrap();
        self.tracker.note(&Splice { key, rope, start, end, text }, author);
        let first = rope.byte_to_char(start);
        rope.remove(first..rope.byte_to_char(end));
        rope.insert(first, text);
    }

    /// Changes the first `old` at a stroke.
    fn replace(&mut self, old: &str, new: &str, author: Author) {
        let start = self.text().find(old).expect(old);
        self.splice(Path::new("0"), start, start + old.len(), new, author);
    }

    /// Deletes what differs in the first `old`, and types the rest letter by letter.
    fn retype(&mut self, old: &str, new: &str) {
        let (removed, typed) = super::history::difference(old, new);
        let mut at = self.text().find(old).expect(old) + (removed.as_ptr() as usize - old.as_ptr() as usize);
        self.tracker.last_change = None;
        if !removed.is_empty() {
            self.splice(Path::new("0"), at, at + removed.len(), "", Author::User);
        }
        for key in typed.split_inclusive(|_| true) {
            self.splice(Path::new("0"), at, at, key, Author::User);
            at += key.len();
        }
    }

    fn snapshot(&self) -> Option<Snapshot> {
        Snapshot::take(&self.tracker, self.buffers.clone(), Path::new("0"))
    }

    /// Returns the offer's lines as it would leave them.
    fn offer(&mut self) -> Option<String> {
        self.tracker.standing = self.snapshot()?.best();
        let offer = self.tracker.standing.as_ref()?;
        let mut text = self.buffers.iter().find(|buffer| buffer.key == offer.key)?.rope.to_string();
        text.replace_range(offer.range.clone(), &offer.text);
        let lines = super::blocks::line_start(&text, offer.range.start)
            ..super::blocks::line_end(&text, offer.range.start + offer.text.len());
        Some(text[lines].trim_end().to_owned())
    }

    fn accept(&mut self) {
        let offer = self.tracker.standing.clone().unwrap();
        self.splice(&offer.key, offer.range.start, offer.range.end, &offer.text, Author::User);
    }
}

const CALLS: &str =
    "a = count_rows(1)\nb = count_rows(2)\nc = count_rows(3)\nd = count_rows(4)\ne = count_rows(6)\n";

fn renamed_twice(texts: &[&str]) -> Desk {
    let mut desk = Desk::new(texts);
    desk.retype("count_rows", "total");
    desk.retype("count_rows", "total");
    desk
}

#[test]
fn each_kind_of_edit_leads_to_its_next_place() {
    type Edits<'a> = &'a [(&'a str, &'a str)];
    let cases: &[(&str, Edits<'_>, &str)] = &[
        // A renamed variable is followed through its function, and no further.
        ("def f():\n    amount = 1\n    return amount\n", &[("amount =", "price =")], "    return price"),
        // What the edit kept in its middle can be any expression.
        (
            "ASSERT(r == 0);\nASSERT(len == 0);\nASSERT(size(a, b) == 0);\n",
            &[("ASSERT(r == 0)", "ASSERT_EQ(r, 0)"), ("ASSERT(len == 0)", "ASSERT_EQ(len, 0)")],
            "ASSERT_EQ(size(a, b), 0);",
        ),
        // A new parameter is passed on, and one that has gone is not.
        (
            "def draw(self, x):\n    pass\n\nview.draw(f(1, 2))\n",
            &[("x)", "x, colour)")],
            "view.draw(f(1, 2), colour)",
        ),
        (
            "int area(int w, int z, int h) {\n}\n\nint a = area(1, 2, 3);\n",
            &[("int z, ", "")],
            "int a = area(1, 3);",
        ),
        // A new field follows its sibling.
        (
            "struct A {\n    width: u8,\n}\nfn new() -> A {\n    A {\n        width,\n    }\n}\n",
            &[("u8,\n", "u8,\n    height: u8,\n")],
            "        width,\n        height,",
        ),
        // New lines take the indentation and the line ending of their place.
        (
            "lock(m)\r\na()\r\nlock(m)\r\nb()\r\nif c:\r\n    lock(m)\r\n    d()\r\n",
            &[("(m)\r\na", "(m)\r\ncheck(m)\r\na"), ("(m)\r\nb", "(m)\r\ncheck(m)\r\nb")],
            "    check(m)\r\n    d()",
        ),
    ];
    for (text, edits, expected) in cases {
        let mut desk = Desk::new(&[text]);
        for (old, new) in *edits {
            desk.retype(old, new);
        }
        assert_eq!(desk.offer().as_deref(), Some(*expected), "{text}");
    }
}

#[test]
fn a_variable_of_the_same_name_in_another_function_is_left_alone() {
    let mut desk =
        Desk::new(&["def f():\n    amount = 1\n    g(amount)\n\ndef h(amount):\n    return 2 * amount\n"]);
    desk.retype("amount", "price");
    desk.retype("amount", "price");
    assert_eq!(desk.offer(), None);
}

#[test]
fn a_rename_is_offered_far_below_then_above_and_then_in_another_file() {
    let gap = "pass\n".repeat(3_000);
    let text =
        format!("import count_rows\n{gap}a = count_rows(1)\nb = count_rows(2)\n{gap}c = count_rows(3)\n");
    let mut desk = Desk::new(&[&text, "print(count_rows(4))\n"]);
    desk.retype("a = count_rows", "a = total");
    desk.retype("b = count_rows", "b = total");
    for expected in ["c = total(3)", "import total", "print(total(4))"] {
        assert_eq!(desk.offer().as_deref(), Some(expected));
        desk.accept();
    }
    assert_eq!(desk.offer(), None);
}

#[test]
fn an_offer_that_was_ignored_is_not_made_again_but_counts_among_all_places() {
    let mut desk = renamed_twice(&[CALLS]);
    assert_eq!(desk.offer().unwrap(), "c = total(3)");
    assert_eq!(desk.offer().unwrap(), "c = total(3)");
    desk.retype("d = count_rows", "d = total");
    assert_eq!(desk.offer().unwrap(), "e = total(6)");
    let all = desk.snapshot().unwrap().all_like(desk.tracker.standing.as_ref().unwrap()).unwrap();
    assert_eq!(all[0].offers.len(), 2);
}

#[test]
fn after_a_refusal_or_an_undo_the_rule_rests_until_the_user_makes_that_edit_again() {
    for is_undone in [false, true] {
        let mut desk = renamed_twice(&[CALLS]);
        desk.offer();
        if is_undone {
            desk.accept();
            desk.replace("c = total", "c = count_rows", Author::User);
        } else {
            desk.tracker.refuse();
        }
        assert_eq!(desk.offer(), None, "{is_undone}");
        desk.retype("d = count_rows", "d = total");
        assert_eq!(desk.offer().as_deref(), Some("e = total(6)"), "{is_undone}");
    }
}

#[test]
fn the_users_own_edit_is_never_offered_for_undoing() {
    let mut desk = Desk::new(&["b = total(1)\nc = total(1)\na = count_rows(1)\n"]);
    desk.retype("count_rows", "total");
    desk.retype("total", "count_rows");
    desk.retype("total", "count_rows");
    assert_eq!(desk.offer(), None);
}

#[test]
fn nothing_is_learned_from_the_agent_or_a_formatter() {
    let mut desk = Desk::new(&[CALLS]);
    desk.replace("count_rows", "total", Author::Other);
    desk.replace("count_rows", "total", Author::Other);
    assert_eq!(desk.offer(), None);

    let mut desk = Desk::new(&["f('a')\nf('a')\nf('a')\n"]);
    desk.replace("'a'", "\"a\"", Author::User);
    desk.replace("'a'", "\"a\"", Author::User);
    assert_eq!(desk.offer(), None);
}

#[test]
fn any_keystrokes_leave_offers_that_fit_their_buffer() {
    let pieces = [
        "count_rows",
        "total",
        "é😀",
        "(",
        ")",
        ", ",
        "\n",
        "\r\n",
        "    ",
        "\"",
        "x = ",
        "// ",
        "def f",
        "\u{a0}",
        ":",
    ];
    let mut offered = 0;
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let words = |random: &mut fastrand::Rng, count| {
            (0..count).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>()
        };
        let mut desk = Desk::new(&[&words(&mut random, 12).repeat(6), &words(&mut random, 30)]);
        for _ in 0..25 {
            let rope = &desk.buffers[0].rope;
            let first = random.usize(..=rope.len_chars());
            let (start, end) = (
                rope.char_to_byte(first),
                rope.char_to_byte((first + random.usize(..12)).min(rope.len_chars())),
            );
            let count = random.usize(..3);
            let author = if random.u8(..6) == 0 { Author::Other } else { Author::User };
            desk.splice(Path::new("0"), start, end, &words(&mut random, count), author);
            if desk.offer().is_some() {
                offered += 1;
                desk.snapshot().unwrap().all_like(desk.tracker.standing.as_ref().unwrap()).unwrap();
                if random.bool() {
                    desk.accept();
                }
            }
        }
    }
    assert!(offered > 20, "{offered}");
}

/// Returns the text once the offer's rule has been applied at all its places.
fn everywhere(text: &str, old: &str, new: &str) -> String {
    let mut desk = Desk::new(&[text]);
    desk.retype(old, new);
    let mut text = desk.text();
    if desk.offer().is_some() {
        let all = desk.snapshot().unwrap().all_like(desk.tracker.standing.as_ref().unwrap()).unwrap();
        for offer in all[0].offers.iter().rev() {
            text.replace_range(offer.range.clone(), &offer.text);
        }
    }
    text
}

#[test]
fn what_only_has_the_same_name_or_position_is_left_alone() {
    for (text, old, new, expected) in [
        (
            "def f(o):\n    size = o.size\n    g(size=size)\n    print(f\"size {size}\", o.size())\n",
            "size =",
            "length =",
            "def f(o):\n    length = o.size\n    g(size=length)\n    print(f\"size {length}\", o.size())\n",
        ),
        (
            "function f(o) {\n  const name = g();\n  return [{ name, k }, { name: name }, `${name}`];\n}\n",
            "name =",
            "title =",
            "function f(o) {\n  const title = g();\n  return [{ name, k }, { name: title }, `${title}`];\n}\n",
        ),
        (
            "class A:\n    def get(self, k):\n        return self.d.get(k)\n\n    def one(self):\n        return self.get(1)\n",
            "get(self",
            "lookup(self",
            "class A:\n    def lookup(self, k):\n        return self.d.get(k)\n\n    def one(self):\n        return self.lookup(1)\n",
        ),
        (
            "def f(a, b, c):\n    pass\n\nf(1, c=3, b=2)\nf(1, 2, 3)\n",
            "a, b, c",
            "a, c",
            "def f(a, c):\n    pass\n\nf(1, c=3, b=2)\nf(1, 3)\n",
        ),
        (
            "struct A {\n    width: u8,\n    height: u8,\n}\nconst B: A = A {\n    width: 0,\n    height: 0,\n};\n",
            "height: u8,",
            "height: u8,\n    depth: u8,",
            "struct A {\n    width: u8,\n    height: u8,\n    depth: u8,\n}\nconst B: A = A {\n    width: 0,\n    height: 0,\n    depth: 0,\n};\n",
        ),
    ] {
        assert_eq!(everywhere(text, old, new), expected);
    }
}

#[test]
fn a_rename_goes_on_after_the_whole_file_is_formatted_and_is_never_applied_to_only_some_places() {
    let mut desk = renamed_twice(&[CALLS]);
    desk.replace(&desk.text(), &desk.text().replace(" = ", "  =  "), Author::User);
    assert_eq!(desk.offer().as_deref(), Some("c  =  total(3)"));

    let mut desk = renamed_twice(&[&CALLS.repeat(120)]);
    desk.offer();
    assert!(desk.snapshot().unwrap().all_like(desk.tracker.standing.as_ref().unwrap()).is_err());
}

#[test]
fn only_a_change_to_a_declaration_can_be_finished() {
    let python = "LIMIT = 3\ndef area(w, h):\n    total = w * h  # m\n    return total\n\ndef wide(\n    a,\n    b,\n):\n    pass\n";
    let class = "class Tally:\n    def __init__(self):\n        self.count = 0\n    def reset(self):\n        self.seen = 1\n";
    let rust = "pub struct Point {\n    x: u8,\n}\nimpl Point {\n    fn norm(&self) -> u8 {\n        go(self.x)\n    }\n}\n";
    for (text, old, new, expected) in [
        (python, "w, h", "w, h, d", Some(("area", "area", 1))),
        (python, "area", "size", Some(("area", "size", 1))),
        (python, "LIMIT", "MOST", Some(("LIMIT", "MOST", 0))),
        (python, "    b,\n", "    b,\n    c,\n", Some(("wide", "wide", 5))),
        (python, "= 3", "= 4", None),
        (python, "total =", "sum =", None),
        (python, "# m", "# cm", None),
        (python, "\ndef wide", "\ndef new():\n    pass\n\ndef wide", None),
        (class, "count", "n", Some(("count", "n", 2))),
        (class, "= 0", "= 2", None),
        (class, "        self.count", "        self.first = 1\n        self.count", None),
        (class, "seen", "count", None),
        (
            "class A {\n  constructor() {\n    this.size = 0;\n  }\n}\n",
            "size",
            "length",
            Some(("size", "length", 2)),
        ),
        (rust, "-> u8", "-> f32", Some(("norm", "norm", 4))),
        (rust, "x: u8", "x: f32", Some(("Point", "Point", 0))),
        (rust, "go(self.x)", "go(self.x, 1)", None),
        ("static int area(int w) {\n  return f(w);\n}\n", "int w", "long w", Some(("area", "area", 0))),
        ("func (p Point) Norm() int {\n}\n", "Norm", "Length", Some(("Norm", "Length", 0))),
        ("export const area = (w) => {\n};\n", "(w)", "(w, h)", Some(("area", "area", 0))),
    ] {
        let mut desk = Desk::new(&[text]);
        desk.retype(old, new);
        let found = super::declarations::changed_by(
            desk.tracker.history.edits().next().unwrap(),
            &desk.buffers[0].rope,
        );
        let found = found
            .as_ref()
            .map(|found| (&*found.old_name, found.new_name.as_deref().unwrap_or_default(), found.line));
        assert_eq!(found, expected, "{old} {new}");
    }
}
