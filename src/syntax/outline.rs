//! This module lists the symbols that a file defines.

use tree_sitter::Node;

use super::Language;
use super::functions::function_at;

/// The node kinds of every grammar, and what people call them. Functions with a body are found by `function_at`.
const KINDS: &[(&str, &[&str])] = &[
    (
        "class",
        &[
            "class_definition",
            "class_declaration",
            "abstract_class_declaration",
            "class_specifier",
            "record_declaration",
        ],
    ),
    ("struct", &["struct_item", "union_item", "struct_specifier", "union_specifier"]),
    ("enum", &["enum_item", "enum_declaration", "enum_specifier"]),
    ("interface", &["interface_declaration"]),
    ("trait", &["trait_item"]),
    ("impl", &["impl_item"]),
    (
        "type",
        &[
            "type_item",
            "type_alias_declaration",
            "type_spec",
            "type_alias",
            "type_definition",
            "alias_declaration",
        ],
    ),
    ("module", &["mod_item", "namespace_definition", "internal_module"]),
    ("constant", &["const_item", "static_item", "const_spec"]),
    ("macro", &["macro_definition", "preproc_def", "preproc_function_def"]),
    (
        "function",
        &["function_signature_item", "method_signature", "abstract_method_signature", "method_elem"],
    ),
];

#[derive(Debug)]
pub struct Symbol {
    pub kind: &'static str,
    pub name: String,
    /// The line on which the symbol starts, counted from 0.
    pub line: usize,
    /// How many other symbols enclose this one.
    pub depth: usize,
}

impl Language {
    /// Returns the symbols in the order of the text, or `None` if parsing takes too long.
    pub fn outline(self, text: &str) -> Option<Vec<Symbol>> {
        let tree = self.parse(text)?;
        let mut symbols = Vec::new();
        let mut open = vec![(tree.root_node(), 0)];
        while let Some((node, depth)) = open.pop() {
            let found = definition_at(node, text);
            let inner = depth + usize::from(found.is_some());
            if let Some((kind, name)) = found {
                symbols.push(Symbol { kind, name, line: node.start_position().row, depth });
            }
            let first = open.len();
            open.extend(node.named_children(&mut node.walk()).map(|child| (child, inner)));
            open[first..].reverse();
        }
        Some(symbols)
    }
}

fn definition_at(node: Node<'_>, text: &str) -> Option<(&'static str, String)> {
    if let Some(function) = function_at(node, text) {
        return Some(("function", function.name?));
    }
    let (kind, _) = KINDS.iter().find(|(_, nodes)| nodes.contains(&node.kind()))?;
    let field = |name: &str| text.get(node.child_by_field_name(name)?.byte_range());
    let name = match (node.kind(), field("trait")) {
        // In C, `struct a` without a body only names a type.
        (specifier, _) if specifier.ends_with("_specifier") && field("body").is_none() => return None,
        ("impl_item", Some(implemented)) => format!("{implemented} for {}", field("type")?),
        ("impl_item", None) => field("type")?.to_owned(),
        _ => field("name").or_else(|| field("declarator"))?.to_owned(),
    };
    Some((kind, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(language: &str, text: &str, expected: &str) {
        let symbols = Language::named(language).unwrap().outline(text).unwrap();
        let line = |found: &Symbol| {
            format!("{}{} {}@{}", ">".repeat(found.depth), found.kind, found.name, found.line)
        };
        assert_eq!(symbols.iter().map(line).collect::<Vec<_>>().join(", "), expected, "{language}");
    }

    #[test]
    fn each_language_has_an_outline() {
        check(
            "rs",
            "struct A;\nimpl T for A {\n    fn f() {}\n}\ntrait T { fn f(); }\nconst N: u8 = 1;",
            "struct A@0, impl T for A@1, >function f@2, trait T@4, >function f@4, constant N@5",
        );
        check("py", "class É:\r\n    @cache\r\n    def f(self): pass\r\n", "class É@0, >function f@2");
        check(
            "js",
            "const f = () => xs.map(x => x);\nclass A { g() {} }",
            "function f@0, class A@1, >function g@1",
        );
        check(
            "ts",
            "interface I { f(): void }\ntype T = I;\nenum E {}",
            "interface I@0, >function f@0, type T@1, enum E@2",
        );
        check("go", "package a\ntype A struct{}\nfunc (a A) f() {}", "type A@1, function f@2");
        check(
            "c",
            "#define N 1\nstruct a { int b; };\nstruct a *f(void) { return 0; }",
            "macro N@0, struct a@1, function f@2",
        );
        check("cpp", "namespace n {\nclass A { void f() {} };\n}", "module n@0, >class A@1, >>function f@1");
        check("java", "class A {\n  A() {}\n  void f() {}\n}", "class A@0, >function A@1, >function f@2");
        check("lua", "function M.f() end", "function M.f@0");
        check("sh", "f() { g; }", "function f@0");
    }
}
