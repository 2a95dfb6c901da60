use super::Level::*;
use super::*;

const ALL: Options<'_> = Options { all: true, grammar: None, hunk: None };

/// `edit` is `[old, new]`.
#[track_caller]
fn check(file: &str, edit: [&str; 2], expected: &str, level: Level) {
    let replaced = replace(file.into(), edit[0], edit[1], Options::default())
        .unwrap_or_else(|refusal| panic!("{refusal}"));
    assert_eq!((&*replaced.patch.result(), replaced.level), (expected, level));
}

#[track_caller]
fn refusal(file: &str, old: &str, new: &str) -> String {
    replace(file.into(), old, new, Options::default())
        .map(|replaced| replaced.patch.result())
        .unwrap_err()
        .to_string()
}

#[test]
fn an_exact_match_is_replaced_literally() {
    check("a\nb\nc\n", ["b", "B"], "a\nB\nc\n", Exact);
    check("a\nb\nc\n", ["b\n", ""], "a\nc\n", Exact);
    check("f(a, b)\nc\n", [", b)", ""], "f(a\nc\n", Exact);
    check("recieved\n", ["recieve", "receive"], "received\n", Exact);
    check("x = '$1'\n", ["$1", "$& \\1"], "x = '$& \\1'\n", Exact);
    check("x=1\n", ["\u{feff}x=1", "\u{feff}x=2"], "x=2\n", Exact);
    check(
        "def f():\n    return x\n",
        ["return x", "return x\n\n\ng()"],
        "def f():\n    return x\n\n\ng()\n",
        Exact,
    );
    check("  a = 1\n  b\n", ["a = 1", "a = `\nx`"], "  a = `\nx`\n  b\n", Exact);
}

#[test]
fn every_line_keeps_or_inherits_its_ending() {
    check("a\r\nb\r\n", ["a\nb", "a\nc"], "a\r\nc\r\n", LineEndings);
    check("a\r\nb\r\n", ["a\r\nb", "a\nc"], "a\r\nc\r\n", Exact);
    check("a\nb\n", ["a\r\nb", "a\r\nc\r\nd"], "a\nc\nd\n", LineEndings);
    check(
        "a\r\nb\nc\r\nd",
        ["a\nb\nc\nd", "a\n1\nb\n2\nC\nd\ne"],
        "a\r\n1\r\nb\n2\r\nC\r\nd\r\ne",
        LineEndings,
    );
    check("a\r\nb\r\n", ["\nb", "\n0\nb"], "a\r\n0\r\nb\r\n", Exact);
    check("a\r\nb\r\na\nb\n", ["a\nb", "a\nB"], "a\r\nb\r\na\nB\n", Exact);
}

#[test]
fn unicode_equivalents_match_and_stay_as_they_were() {
    check(
        "say(“hi”, 1) – ok\n",
        ["say(\"hi\", 1) - ok", "say(\"hi\", 2) - ok"],
        "say(“hi”, 2) – ok\n",
        Unicode,
    );
    check("x = cafe\u{301} + 1;\n", ["café + 1", "café + 2"], "x = cafe\u{301} + 2;\n", Unicode);
    check("a\u{a0}b c\n", ["a b c", "a b d"], "a\u{a0}b d\n", Unicode);
    check("f(\"a\")\n", ["f(“a”)", "f(“a”)\ng(“b”)"], "f(\"a\")\ng(\"b\")\n", Unicode);
    check("“a” – b\n", ["“a” - b", "\"a\" - b"], "\"a\" – b\n", Unicode);
}

#[test]
fn trailing_blanks_are_neither_added_nor_lost() {
    check("a  \nb\t\nc\n", ["a\nb\nc", "a\nB\nc"], "a  \nB\t\nc\n", TrailingBlanks);
    check("a\nb\n", ["a \nb ", "a \nB \nc "], "a\nB\nc\n", TrailingBlanks);
    check("a\n  \nb\n", ["a\n\nb", "A\n\nb"], "A\n  \nb\n", TrailingBlanks);
    check("a \nb \n", ["a \nb\n", "a\nb\n"], "a\nb \n", TrailingBlanks);
}

#[test]
fn a_spare_final_line_break_adds_and_joins_nothing() {
    check("a\nb\nc\n", ["b\n\n", "B\n\n"], "a\nB\nc\n", FinalBlankLine);
    check("a\nb\nc\n", ["b\n\n", "B"], "a\nB\nc\n", FinalBlankLine);
    check("a\nb", ["b\n", "B\nc\n"], "a\nB\nc", FinalBlankLine);
    check("a\nb\nc\n", ["b\n\n", ""], "a\nc\n", FinalBlankLine);
}

#[test]
fn new_lines_take_the_files_indentation() {
    let python = "if a:\n    x()\n    y()\n";
    check(python, ["x()\ny()", "x()\nz()"], "if a:\n    x()\n    z()\n", Indentation);
    check(
        python,
        ["x()\ny()", "if b:\n    x()\n    y()"],
        "if a:\n    if b:\n        x()\n        y()\n",
        Indentation,
    );
    check(
        python,
        ["x()\ny()", "    x()\n    w()\n    y()"],
        "if a:\n    x()\n    w()\n    y()\n",
        Indentation,
    );
    check(python, ["        y()", "        y()\n    z()"], "if a:\n    x()\n    y()\nz()\n", Indentation);
    check(
        python,
        ["if a:\n  x()", "if a:\n  if b:\n    x()"],
        "if a:\n    if b:\n        x()\n    y()\n",
        Indentation,
    );
    check(
        python,
        ["if a:\n\tx()", "if a:\n\tif b:\n\t\tx()"],
        "if a:\n    if b:\n        x()\n    y()\n",
        Indentation,
    );
    check(
        "{\n\ta {\n\t\tb\n",
        ["a {\n    b", "a {\n    b(\n        c)\n     * d"],
        "{\n\ta {\n\t\tb(\n\t\t\tc)\n\t\t * d\n",
        Indentation,
    );
    check(
        "  a {\n    b\n  }\n",
        ["a {\n        b\n      }", "a {\n        c\n        d\n      }"],
        "  a {\n    c\n    d\n  }\n",
        Indentation,
    );
}

#[test]
fn one_dedented_line_is_told_from_a_piece_of_a_line() {
    let python = "if a:\n    x()\n    y()\n";
    check(python, ["x()", "x()\nw()"], "if a:\n    x()\n    w()\n    y()\n", Indentation);
    check(python, ["y()", "if b:\n    y()"], "if a:\n    x()\n    if b:\n        y()\n", Indentation);
    check(python, ["  y()", "  y()\n  z()"], "if a:\n    x()\n    y()\n    z()\n", Indentation);
    check(python, ["x()", "x()\n    w()"], "if a:\n    x()\n    w()\n    y()\n", Exact);
    check(python, ["x()", "x()\nelse:"], "if a:\n    x()\nelse:\n    y()\n", Exact);
}

#[test]
fn a_dedented_line_is_removed_or_given_neighbours_at_its_own_depth() {
    let nested = "if a:\n    if b:\n        x()\n        y()\n    z()\n";
    for old in ["y()\n", "    y()\n"] {
        check(nested, [old, ""], "if a:\n    if b:\n        x()\n    z()\n", Indentation);
    }
    check(nested, ["x()\n        y()\n", ""], "if a:\n    if b:\n    z()\n", Indentation);
    let last = "def f():\n    return x\n";
    check(last, ["return x", "log(x)\nreturn x"], "def f():\n    log(x)\n    return x\n", Indentation);
    check(last, ["return x", "y = x\nreturn y"], "def f():\n    y = x\n    return y\n", Indentation);
    check("{\n  a;\n", ["a;", "a;\n}"], "{\n  a;\n}\n", Exact);
    let all = replace("a()\nif b:\n  a()\n".into(), "a()", "a()\nz()", ALL).unwrap();
    assert_eq!(all.patch.result(), "a()\nz()\nif b:\n  a()\n  z()\n");
}

#[test]
fn an_exact_match_still_keeps_the_files_tabs_and_final_newline() {
    check(
        "f {\n\ta\n}\n",
        ["f {", "f {\n    g {\n        b\n    }"],
        "f {\n\tg {\n\t\tb\n\t}\n\ta\n}\n",
        Indentation,
    );
    check("f {\n\ta\n}\n", ["f {", "s = `\n    b`\nf {"], "s = `\n    b`\nf {\n\ta\n}\n", Exact);
    check("a\nb\n", ["a\nb\n", "a\nc"], "a\nc\n", Exact);
    check("a\nb\n", ["b\n", "b"], "a\nb", Exact);
}

#[test]
fn a_fragment_of_something_else_is_no_match() {
    for (file, old, new) in [
        ("x = 1.5\n", "x = 1", "x = 2"),
        ("max_x = 1\n", "x = 1", "x = 2"),
        ("limit = 10\n", "limit = 1", "limit = 1\nother = 1"),
        ("import os.path\n", "import os", "import os\nimport sys"),
        ("x = f(a) + 1\n", "x = f(a)", "x = f(a)\ny = 2"),
    ] {
        assert!(refusal(file, old, new).ends_with(file.trim_end()), "{file}");
    }
    check("x = 10\nx = 1\n", ["x = 1", "x = 2"], "x = 10\nx = 2\n", Exact);
    check("max_n = 3\nn  = 3\n", ["n = 3", "n = 5"], "max_n = 3\nn  = 5\n", Spacing);
    check("get_v1(a)\n", ["_v1(", "_v2("], "get_v2(a)\n", Exact);
    check("p(\"\\nan eror\")\n", ["an eror", "one error"], "p(\"\\none error\")\n", Exact);
    check("a.b();\n", ["a.b()", "a.b()\n.c()"], "a.b()\n.c();\n", Exact);
    assert_eq!(
        replace("x = 1\nx = 10\n".into(), "x = 1", "x = 2", ALL).unwrap().patch.result(),
        "x = 2\nx = 10\n"
    );
}

#[test]
fn a_line_that_is_moved_or_split_keeps_the_files_characters() {
    check(
        "say('it’s')\nb()\nc()\n",
        ["say('it's')\nb()\nc()", "b()\nc()\nsay('it's')"],
        "b()\nc()\nsay('it’s')\n",
        Unicode,
    );
    check("f('it’s', b)\n", ["f('it's', b)", "f(\n  'it's',\n  b)"], "f(\n  'it’s',\n  b)\n", Unicode);
    check("wait… a\n", ["wait... a", "wait... b"], "wait… b\n", Unicode);
}

#[test]
fn spacing_that_the_edit_does_not_touch_stays() {
    check("a   = 1\nbcd = 2\n", ["a = 1\nbcd = 2", "a = 5\nbcd = 2"], "a   = 5\nbcd = 2\n", Spacing);
    check("f(x = 1, y)\n", ["x=1", "x=2"], "f(x = 2, y)\n", Spacing);
    check("let a: Vec<T> = b;\n", ["a: Vec<T>=b", "a: Vec<T>=c"], "let a: Vec<T> = c;\n", Spacing);
    for (new, expected) in [("x+=1", "x += 1"), ("x==1", "x == 1"), ("x=-1", "x = -1"), ("x.y=1", "x.y = 1")]
    {
        check("x = 1", ["x=1", new], expected, Spacing);
    }
    check("a > b", ["a>b", "a>=b"], "a >= b", Spacing);
    check("return(x)", ["return (x)", "return x"], "return x", Spacing);
}

#[test]
fn blank_lines_stay_unless_the_edit_changes_them() {
    check("a\n\n\nb", ["a\n\nb", "a\n\nB"], "a\n\n\nB", BlankLines);
    check("a\n\nb\n", ["a\nb", "A\nx\nb"], "A\nx\n\nb\n", BlankLines);
    check("a\n\nb\n", ["a\nb", "a\n\nB"], "a\n\nB\n", BlankLines);
    check("a\nb\n", ["a\n\nb", "a\n\nx\nb"], "a\nx\nb\n", BlankLines);
    check("a\nb\n", ["\na\nb", "\na\nB"], "a\nB\n", BlankLines);
    check("a\n\nb\nc\n", ["a\nb\nc", "a\nc"], "a\n\nc\n", BlankLines);
    check("a\nb\n\nc\nd\n", ["a\nb\nc\nd", "a\nd"], "a\nd\n", BlankLines);
    check("a\n\nb\n\nc\n", ["a\nb\n\nc", "a\nb\nc"], "a\n\nb\nc\n", BlankLines);
}

#[test]
fn copied_line_numbers_are_dropped() {
    let file = "f {\n    a\n\n    b\n}\n";
    let expected = "f {\n    a\n\n    B\n    c\n}\n";
    for prefix in ["     #\t", "#: ", "#:", "# | ", "L#: ", "   #→", "# ", "src/f.rs:#:"] {
        let numbered = |text: &str| {
            let line = |(at, line): (usize, &str)| prefix.replace('#', &(at + 9).to_string()) + line;
            text.split('\n').enumerate().map(line).collect::<Vec<_>>().join("\n")
        };
        let old = numbered("    a\n\n    b");
        let new = "    a\n\n    B\n    c";
        check(file, [&old, new], expected, LineNumbers);
        check(file, [&old, &numbered(new)], expected, LineNumbers);
        check(file, [&old, &(numbered("    a\n\n    B") + "\n    c")], expected, LineNumbers);
    }
    check("a\n  b\nc\n", ["a\n     2\t  b\n     3\tc", "a\n  B\nc"], "a\n  B\nc\n", LineNumbers);
    check("a\n  b\nc\n", ["1-a\n2:  b\n3-c", "a\n  B\nc"], "a\n  B\nc\n", LineNumbers);
    check("{\n    x,\n}", ["2:    x,", "    1: a,\n    2: b,"], "{\n    1: a,\n    2: b,\n}", LineNumbers);
    check("1: a\n2: b\n", ["1: a\n2: b", "1: a\n2: B"], "1: a\n2: B\n", Exact);
    refusal("3: \"b\",\n", "2: \"b\",", "2: \"B\",");
}

#[test]
fn doubly_escaped_text_is_unescaped_once() {
    check("a\n\tp(\"x\")\n", ["a\\n\tp(\\\"x\\\")", "a\\n\tp(\\\"y\\\")"], "a\n\tp(\"y\")\n", Escapes);
    check("p(\"\\d\\n\")\nb\n", [r#"p(\"\d\n\")\nb"#, r#"p(\"\d\n\")\nB"#], "p(\"\\d\\n\")\nB\n", Escapes);
    check("a\n\tb\n", [r"a\n\tb", r"a\n\tB\n\tc"], "a\n\tB\n\tc\n", Escapes);
    check("p(\"x\\n\")\nb\n", [r#"p(\"x\\n\")\nb"#, r#"p(\"y\\n\")\nb"#], "p(\"y\\n\")\nb\n", Escapes);
    check("a\nb\n", [r"a\nb", r#"a\np("x\n")\np('\n')"#], "a\np(\"x\\n\")\np('\\n')\n", Escapes);
    check("a\nb\n", [r"a\nb", "a\np('\\n')"], "a\np('\\n')\n", Escapes);
    check("p(\"x\")\nb\n", ["p(\\\"x\\\")\nb", "p(\\\"y\\\")\nb"], "p(\"y\")\nb\n", Escapes);
    check("a\nb\n", [r"a\nb", r"a\n'\n\n'.join(r'C:\temp')"], "a\n'\\n\\n'.join(r'C:\\temp')\n", Escapes);
    check("a\nb\n", [r"a\nb", r#"a # 5" disk, it's\nB # Al's"#], "a # 5\" disk, it's\nB # Al's\n", Escapes);
    check("\"é\"\nb\n", ["\"\\u00e9\"\nb", "\"\\u00e9\"\nB"], "\"é\"\nB\n", Escapes);
    check("s = \"a\\nb\"\n", [r"a\nb", r"a\nc"], "s = \"a\\nc\"\n", Exact);
}

#[test]
fn slips_combine() {
    let file = "if a:\r\n\tx  = “q”  \r\n\r\n\tif b:\r\n\t\ty()\r\nz()";
    let edit = [r#"7: x = \"q\"\n9: if b:\n10:     y()\n\n"#, r#"x = \"r\"\nif b:\n    y()\n    w()\n\n"#];
    check(file, edit, "if a:\r\n\tx  = “r”  \r\n\r\n\tif b:\r\n\t\ty()\r\n\t\tw()\r\nz()", Escapes);
}

#[test]
fn a_difference_of_substance_is_refused() {
    for (file, old) in [
        ("fn a() {\n  x();\n}", "fn a() {\n  launch();\n  wait();\n}"),
        ("a\nmine\nb\n", "a\nb"),
        ("a\n// b\nc\n", "a\nb\nc"),
        ("if a != b:\n", "if a == b:"),
        ("Total = 1\n", "total = 1"),
        ("x = 'a'\n", "x = \"a\""),
        ("let notable\n", "let not able"),
        ("x.split(\" \")\n", "x.split(\"\")"),
        ("a - -b\n", "a --b"),
        ("limit = 10\n", "limit = 1"),
        ("limit = 10\n", "limit=1"),
        ("limit = 10\n", "1"),
        ("max_size = 1\n", "size = 1"),
        ("if a <= b\n", "if a <"),
        ("if a:\n    x()\ny()\n", "if a:\n    x()\n    y()"),
        ("if a:\n    b\n    if c:\n            d\n", "    if c:\n        d"),
        ("x()\n    y()\n", "x()\ny()"),
        ("    return x()\n", "        x()"),
        ("  a\n  return b + 1\n", "a\nreturn b"),
        ("a\n", " \n\t"),
    ] {
        refusal(file, old, "changed");
    }
}

#[test]
fn more_than_one_match_is_refused_with_the_lines() {
    assert!(refusal("x=1\nx=1", "x=1", "y").contains("2 times, at lines 1, 2."));
    assert!(refusal("a\na\na\n", "a\na", "b").contains("at lines 1, 2."));
    assert!(refusal("  a\n  b\n\ta\n\tb\n", "a\nb", "c").contains("at lines 1, 3."));
    assert!(refusal(&"x = 1\n".repeat(50_000), "x=1", "y").contains("50000 times, at lines 1, 2, 3"));
}

#[test]
fn the_strictest_level_decides() {
    check("  a\n  b\na\nb\n", ["a\nb", "a\nB"], "  a\n  b\na\nB\n", Exact);
    check("a\n\nb\n  a\n  b\n", ["a\nb", "a\nB"], "a\n\nb\n  a\n  B\n", Indentation);
}

#[test]
fn replace_all_fits_each_place() {
    let all = |file: &str, old, new| replace(file.into(), old, new, ALL).unwrap().patch.result();
    assert_eq!(all("aaaaa", "aa", "b"), "bba");
    assert_eq!(all("a\r\nb\r\na\nb\n", "a\nb", "c\nd"), "c\r\nd\r\nc\nd\n");
    assert_eq!(all("  a\n  b\n\ta\n\tb\n", "a\nb", "a\nc\nb"), "  a\n  c\n  b\n\ta\n\tc\n\tb\n");
    assert_eq!(all("f(x = 1, x  = 1)\n", "x=1", "x=2"), "f(x = 2, x  = 2)\n");
}

#[test]
fn a_miss_shows_the_closest_passage_and_how_it_differs() {
    let file = "fn first() {\n    other();\n}\n\nfn area(w: u32) {\n    check(w);\n    let a = w * 3;\n    log(a);\n}\nfn last() {}\n";
    let expected = "old_string is not in the file.
The closest passage starts at line 5:
- line 6, `check(w);`, is missing from your copy
- line 8 is `log(a);`, not `print(a);`
It now reads:
fn area(w: u32) {
    check(w);
    let a = w * 3;
    log(a);";
    assert_eq!(refusal(file, "fn area(w: u32) {\n    let a = w * 3;\n    print(a);", "new"), expected);
    assert!(
        refusal(file, "let a = w * 2;", "new")
            .ends_with("not `let a = w * 2;`\nIt now reads:\n    let a = w * 3;")
    );
    assert!(refusal(file, r"6: check(w);\n7: let a = w + 3;", "new").contains("not `let a = w + 3;`"));
    assert!(refusal(file, "let a = w * 2;", "let a = w * 3;").contains("made already"));
    assert!(refusal(file, "nothing like it", "new").contains("No passage is close"));
    assert!(refusal(file, "    check(w);\n        let a = w * 3;", "new").contains("indented differently"));
}

#[test]
fn overlapping_occurrences_are_all_found() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2_000 {
        let mut text =
            |length| (0..length).map(|_| if random.u8(..4) == 0 { 'b' } else { 'a' }).collect::<String>();
        let haystack = text(40);
        let needle = text(5);
        let expected: Vec<usize> = (0..40).filter(|&at| haystack[at..].starts_with(&needle)).collect();
        assert_eq!(occurrences(&haystack, &needle), expected, "{needle} in {haystack}");
    }
}

#[test]
fn each_of_several_matches_is_shown_with_its_context() {
    let file = "def a():\n    return 1\n\n\n\n\n\ndef b():\n    return 1\n";
    let said = refusal(file, "return 1", "return 2");
    assert!(said.contains("At line 2:\n1\tdef a():\n2\t    return 1\n"), "{said}");
    assert!(said.ends_with("8\tdef b():\n9\t    return 1"), "{said}");
}

#[test]
fn a_rewrapped_statement_is_shown_whole() {
    let statement = "const total = sum(\n  first.price * first.count,\n  second.price * second.count,\n);";
    let file = format!("let a;\n{statement}\nlet b;\n");
    let said =
        refusal(&file, "const total = sum(first.price * first.count, second.price * second.count);", "x");
    assert!(
        said.contains("wrapped differently") && said.ends_with(&format!("reads:\n{statement}")),
        "{said}"
    );
    let said = refusal(
        &file,
        "let a;\nconst total = sum(first.price * first.size, second.price * second.count);",
        "x",
    );
    assert!(said.contains(statement), "{said}");
}

#[test]
fn an_edit_that_is_in_place_is_told_so_and_not_made_twice() {
    assert!(refusal("a\nx = 10\n", "x = 1", "x = 10").contains("in place at line 2"));
    let elsewhere = "def f():\n    return calc(2, 4)\n\ndef g():\n    return None\n";
    assert!(!refusal(elsewhere, "return calc(2, 3)", "return None").contains("made already"));
    assert!(refusal("import os\nimport re\n", "import os", "import os\nimport re").contains("made already"));
    assert!(refusal("a\n\tb(2)\n\tc\n", "b(1)\nc", "b(2)\nc").contains("at line 2, so this edit seems"));
    check(
        "import os\nimport regex\n",
        ["import os", "import os\nimport re"],
        "import os\nimport re\nimport regex\n",
        Exact,
    );
    check("a\n}\n}\n", ["a\n}", "a\n}\n}"], "a\n}\n}\n}\n", Exact);
}

#[test]
fn a_change_of_nothing_but_endings_is_refused_as_that() {
    for (old, new) in [("\r\n", "\n"), ("\r", ""), ("a\r\nb", "a\nb"), ("\u{feff}", "")] {
        assert!(refusal("a\r\nb\r\n", old, new).contains("keep line endings"), "{old:?}");
    }
    check("a\rb\n", ["\r", ""], "ab\n", Exact);
}
