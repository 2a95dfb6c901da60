//! The matcher's levels that need a grammar: what each forgives, and the real differences that each refuses.

use fastrand::Rng;

use crate::edits::{Level, Options, Refusal, replace};
use crate::syntax::Language::{self, *};

fn edit(language: Language, file: &str, old: &str, new: &str) -> Result<(String, Level), Refusal> {
    let options = Options { grammar: Some(&language), ..Options::default() };
    replace(file.into(), old, new, options).map(|replaced| (replaced.patch.result(), replaced.level))
}

#[track_caller]
fn check(language: Language, file: &str, [old, new]: [&str; 2], expected: &str, level: Level) {
    let (result, found) = edit(language, file, old, new).unwrap_or_else(|refusal| panic!("{refusal}"));
    assert_eq!((&*result, found), (expected, level));
    assert!(replace(file.into(), old, new, Options::default()).is_err(), "it must need the grammar");
}

#[test]
fn uneven_indentation_is_forgiven_and_new_lines_follow_the_structure() {
    let file = "fn f() {\n    if a {\n        b();\n    }\n}\n";
    let level = Level::UnevenIndentation;
    check(
        Rust,
        file,
        ["if a {\nb();\n}", "if a {\nb();\nif c {\nd();\n}\n}"],
        "fn f() {\n    if a {\n        b();\n        if c {\n            d();\n        }\n    }\n}\n",
        level,
    );
    check(Rust, file, ["\tif a {\n\tb();\n\t}\n", "\tb();\n"], "fn f() {\n    b();\n}\n", level);
    check(Rust, file, ["  if a {\n b();\n      }\n", ""], "fn f() {\n}\n", level);
    check(
        Go,
        "func f() {\r\n\tif a {\r\n\t\tb()\r\n\t}\r\n}\r\n",
        ["if a {\nb()", "if a {\nc()\nb()"],
        "func f() {\r\n\tif a {\r\n\t\tc()\r\n\t\tb()\r\n\t}\r\n}\r\n",
        level,
    );
    check(
        Lua,
        "if a then\n  b()\nend\n",
        ["if a then\nb()\nend", "if a then\nb()\nelse\nc()\nend"],
        "if a then\n  b()\nelse\n  c()\nend\n",
        level,
    );
    check(
        Python,
        "def f():\n    g(a,\n      b)\n",
        ["g(a,\nb)", "g(a,\nc)"],
        "def f():\n    g(a,\n      c)\n",
        level,
    );
    check(
        Tsx,
        "const a = (\n  <p>\n    hi\n  </p>\n);\n",
        ["<p>\nhi\n</p>", "<p>\nho\n</p>"],
        "const a = (\n  <p>\n    ho\n  </p>\n);\n",
        level,
    );
}

#[test]
fn a_statement_keeps_the_files_wrapping() {
    let wrapped = "def f():\n    x = g(\n        a,\n        b,\n    )\n    return x\n";
    let level = Level::Wrapping;
    check(
        Python,
        wrapped,
        ["    x = g(a, b)\n    return x", "    x = g(a, b)\n    return -x"],
        &wrapped.replace("return x", "return -x"),
        level,
    );
    check(
        Python,
        wrapped,
        ["x = g(a, b)\nreturn x", "x = g(a, c)\nif x:\n    h()\nreturn x"],
        "def f():\n    x = g(\n        a,\n        c,\n    )\n    if x:\n        h()\n    return x\n",
        level,
    );
    check(JavaScript, "f(a, b);\n", ["f(\n  a,\n  b,\n);", "f(\n  a,\n  c,\n);"], "f(a, c);\n", level);
    // A new comment must not swallow the code that follows it in the file's wrapping.
    check(
        JavaScript,
        "f(a, b);\n",
        ["f(\n  a,\n  b\n);", "f(\n  a,\n  b // last\n);"],
        "f(a, b // last\n);\n",
        level,
    );
}

#[test]
fn other_quotes_are_forgiven_only_in_lines_that_stay() {
    let file = "a(\"x\");\nb(1);\n";
    check(JavaScript, file, ["a('x');\nb(1);", "a('x');\nb(2);"], "a(\"x\");\nb(2);\n", Level::Quotes);
    assert!(edit(JavaScript, file, "a('x');\nb(1);", "a('y');\nb(1);").is_err());
}

#[test]
fn entities_and_spelled_characters_take_the_files_form() {
    let old = "if (a &lt; b &amp;&amp; c) f(\"&lt;\");";
    check(
        JavaScript,
        "if (a < b && c) f(\"<\");\n",
        [old, &old.replace("b ", "d &gt; 0 ")],
        "if (a < d > 0 && c) f(\"<\");\n",
        Level::Entities,
    );
    check(
        TypeScript,
        "let a: Set<B> = () => c;\n",
        ["Set&lt;B&gt; = () => c", "Map&lt;B&gt; = () => c"],
        "let a: Map<B> = () => c;\n",
        Level::Entities,
    );
    let level = Level::SpelledCharacters;
    check(
        Python,
        "x = \"a \\u2013 b\"\n",
        ["x = \"a – b\"", "# – \nx = \"a – c –\""],
        "# – \nx = \"a \\u2013 c \\u2013\"\n",
        level,
    );
    check(
        Rust,
        "const A: char = '\\u{1F600}';\n",
        ["A: char = '😀'", "B: char = '😀'"],
        "const B: char = '\\u{1F600}';\n",
        level,
    );
    check(Json, "[\"\\ud83d\\ude00\", 1]", ["\"😀\", 1", "\"😀\", 2"], "[\"\\ud83d\\ude00\", 2]", level);
}

#[test]
fn a_spelling_that_may_be_meant_in_the_new_text_is_not_changed() {
    let arrow = ("const f = () => 1;\n", "const f = () =&gt; 1;");
    let dash = ("x = \"a\\u2013b\"\n", "x = \"a–b\"");
    for (language, (file, old), added) in [
        (Tsx, arrow, "const g = <p>use &lt;b&gt;x&lt;/b&gt;</p>;"),
        (JavaScript, arrow, "const g = `\n<td>&lt;script</td>`;"),
        (JavaScript, arrow, "s.replace(/x/g, \"&amp;\");"),
        (Python, dash, "y = r\"c–d\""),
        (Tsx, dash, "y = <a title=\"c–d\" />"),
        (C, ("char *x = \"\\xe9\";\n", "char *x = \"é\";"), "char *y = \"éa\";"),
    ] {
        assert!(edit(language, file, old, &format!("{old}\nint_ = 1;")).is_ok(), "{old}");
        assert!(edit(language, file, old, &format!("{old}\n{added}")).is_err(), "{added}");
    }
    assert!(edit(Rust, "fn f() {\n    m!(g(), (1,));\n}\n", "m!(g(), (1));", "m!(g(), (2));").is_err());
}

/// Each case is a passage of a file, and a copy that differs from it in a way that has a meaning.
const REAL_DIFFERENCES: &[(Language, &str, &str)] = &[
    (Python, "if NAME:\n    a()\nb()", "if NAME:\n    a()\n    b()"),
    (Python, "if NAME:\n    a()\n    b()", "if NAME:\na()\nb()"),
    (Python, "NAME()\nb()\nc()", "NAME()\nb()\n    c()"),
    (Python, "NAME = \"\"\"\n  a\n    b\n\"\"\"", "NAME = \"\"\"\n  a\n  b\n\"\"\""),
    (JavaScript, "NAME = `\n  a\n    b\n`;", "NAME = `\n  a\n  b\n`;"),
    (Bash, "NAME <<EOF\n  a\nb\nEOF", "NAME <<EOF\na\n  b\nEOF"),
    (Go, "var NAME = `a\n\tb`", "var NAME = `a\nb`"),
    (Lua, "NAME = [[a\n  b]]", "NAME = [[a\nb]]"),
    (Rust, "const NAME: &str = \"a\n  b\";", "const NAME: &str = \"a b\";"),
    (JavaScript, "NAME(\n  \"a  b\",\n);", "NAME(\"a b\");"),
    (JavaScript, "function NAME() { return\n1 }", "function NAME() { return 1 }"),
    (JavaScript, "NAME(); // a\nb();", "NAME(); // a b();"),
    (JavaScript, "NAME = <p>a\n<b /></p>;", "NAME = <p>a <b /></p>;"),
    (Python, "NAME = (\n    a,\n)", "NAME = (a)"),
    (Python, "NAME = a\n-b", "NAME = a -b"),
    (Bash, "NAME a\nb", "NAME a b"),
    (C, "#define NAME 1\nint b;", "#define NAME 1 int b;"),
    (C, "int NAME = 'a';", "int NAME = \"a\";"),
    (Bash, "NAME '$a'", "NAME \"$a\""),
    (Python, "NAME = \"a 'b' c\"", "NAME = 'a \"b\" c'"),
    (JavaScript, "NAME = \"a < b\";", "NAME = \"a &lt; b\";"),
    (JavaScript, "NAME = <p>a & b</p>;", "NAME = <p>a &amp; b</p>;"),
    (Java, "/** NAME <b> */", "/** NAME &lt;b&gt; */"),
    (Python, "NAME = r\"\\u2013\"", "NAME = r\"–\""),
    (Python, "NAME = \"\\\\u2013\"", "NAME = \"\\–\""),
    (Python, "# NAME \\u2013", "# NAME –"),
];

fn filler(random: &mut Rng, language: Language) -> String {
    let line = |_| match (language, random.u16(..)) {
        (Rust, number) => format!("const F{number}: u8 = 1 < 2;\n"),
        (Go, number) => format!("var f{number} = 1\n"),
        (C | Java, number) => format!("int f{number} = 1;\n"),
        (Bash, number) => format!("f{number} x\n"),
        (_, number) => format!("f{number} = \"\\u2013\"\n"),
    };
    (0..3).map(line).collect()
}

#[test]
fn no_level_forgives_a_real_difference() {
    for seed in 0..8 {
        let random = &mut Rng::with_seed(seed);
        for &(language, real, copy) in REAL_DIFFERENCES {
            let name = format!("name{}", random.u16(..));
            let [before, after] = [(); 2].map(|()| filler(random, language));
            // The copy takes in a neighbouring line or none, and the edit changes that line or the passage.
            let context = if random.bool() { after.lines().next().unwrap_or_default() } else { "" };
            let file = format!("{before}{}\n{after}", real.replace("NAME", &name));
            let old = format!("{}\n{context}", copy.replace("NAME", &name));
            let new = if context.is_empty() {
                old.replace(&name, "other")
            } else {
                old.replace(context, &context.replace('1', "3").replace(" x", " y")) + "\n"
            };
            let outcome = edit(language, &file, &old, &new);
            assert!(outcome.is_err(), "seed {seed}: {old:?} landed in {file:?}: {outcome:?}");
        }
    }
}

#[test]
fn markup_has_no_grammar_here_so_its_entities_count() {
    let page = "<p>a < b</p>\n";
    assert_eq!(Language::of("page.html".as_ref()), None);
    assert!(replace(page.into(), "a &lt; b", "a &lt; c", Options::default()).is_err());
}

/// Returns a statement with a call, on one line or wrapped as a formatter would.
fn call(name: &str, quote: char, indent: &str, is_wrapped: bool) -> String {
    if is_wrapped {
        format!("{indent}{name}(\n{indent}  {quote}a  b{quote},\n{indent}  c < 1,\n{indent});\n")
    } else {
        format!("{indent}{name}({quote}a  b{quote}, c < 1);\n")
    }
}

#[test]
fn any_mix_of_these_slips_changes_one_word_and_no_other_byte() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let target = random.usize(..4);
        let has_other_quotes = random.bool();
        let mut file = "function f() {\n".to_owned();
        let mut old = String::new();
        for at in 0..4 {
            let name = format!("name{at}");
            file += &call(&name, '"', "  ", random.bool());
            let quote = if has_other_quotes && at != target { '\'' } else { '"' };
            old += &call(&name, quote, &" ".repeat(random.usize(..7)), random.bool());
        }
        file += "}\n";
        if random.bool() {
            old = old.replace('<', "&lt;");
        }
        let renamed = |text: &str| text.replace(&format!("name{target}"), "renamed");
        let outcome = edit(JavaScript, &file, &old, &renamed(&old));
        assert_eq!(outcome.map(|(result, _)| result), Ok(renamed(&file)), "seed {seed}:\n{old}");
    }
}

#[test]
fn two_places_in_other_layouts_are_ambiguous() {
    let file = "f(\n  a,\n  b,\n);\nf(a,\n  b);\n";
    assert!(matches!(edit(JavaScript, file, "f(a, b);", "g();"), Err(Refusal::Ambiguous { .. })));
}
