//! This module converts a page from HTML to Markdown.

use std::collections::HashMap;

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::{Element, HtmlToMarkdown};

const SKIPPED_TAGS: [&str; 8] = ["script", "style", "noscript", "template", "svg", "iframe", "nav", "img"];
/// The converter recurses, and an overflow of the stack would end the process.
const MAX_DEPTH: usize = 150;
/// Parsing time grows with the square of the depth, so a page that is plainly too deep is not parsed.
const MAX_UNCLOSED: i64 = 1_500;
const NEVER_NESTED: [&str; 22] = [
    "a", "area", "br", "col", "dd", "dt", "hr", "img", "input", "li", "link", "meta", "option", "p", "param",
    "path", "source", "td", "th", "tr", "use", "wbr",
];

pub fn from_html(html: &str) -> Result<String, String> {
    let too_deep = || format!("The page is nested over {MAX_DEPTH} deep. Fetch it with the format html.");
    if has_too_many_unclosed(html) {
        return Err(too_deep());
    }
    let converter = HtmlToMarkdown::builder()
        .skip_tags(SKIPPED_TAGS.into())
        .add_handler(vec!["table", "thead", "tbody", "tfoot", "tr", "th", "td"], unpadded_table)
        .build();
    let failed = |error| format!("The page could not be read: {error}.");
    let tree = converter.html_to_tree(html).map_err(failed)?;
    let mut open = vec![(tree.root(), 0)];
    while let Some((node, depth)) = open.pop() {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let children = std::iter::successors(node.first_child(), |child| child.next_sibling());
        open.extend(children.map(|child| (child, depth + 1)));
    }
    converter.convert(&tree).map_err(failed)
}

fn has_too_many_unclosed(html: &str) -> bool {
    let mut by_name = HashMap::<String, i64>::new();
    let mut total = 0;
    for rest in html.split('<') {
        let Some((tag, _)) = rest.split_once('>') else { continue };
        let name = tag
            .trim_start_matches('/')
            .split([' ', '\n', '\t', '/'])
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let is_self_closed = tag.ends_with('/') && name != "div";
        if name.starts_with(char::is_alphabetic) && !is_self_closed && !NEVER_NESTED.contains(&&*name) {
            let open = by_name.entry(name).or_default();
            let change = if tag.starts_with('/') { -(*open).min(1) } else { 1 };
            *open += change;
            total += change;
        }
        if total > MAX_UNCLOSED {
            return true;
        }
    }
    false
}

/// The converter's own handler pads every row to the widest cell, which wastes tokens and can exhaust memory.
fn unpadded_table(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let inside = handlers.walk_children_content(element.node, element.context);
    let on_one_line = || inside.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = match element.tag {
        // A table that holds a code block only lays out a page, or numbers lines of code.
        _ if inside.contains("```") => format!("\n\n{}\n\n", inside.trim()),
        "th" | "td" => format!("|{}", on_one_line()),
        "tr" => format!("\n{}|\n", on_one_line()),
        _ => format!(
            "\n\n{}\n\n",
            inside.lines().map(str::trim).filter(|row| !row.is_empty()).collect::<Vec<_>>().join("\n")
        ),
    };
    Some(text.into())
}

#[cfg(test)]
mod tests {
    use super::from_html;

    #[test]
    fn the_deepest_page_that_is_taken_fits_the_stack() {
        for tags in ["<div>", "<blockquote>", "<b>"] {
            assert!(from_html(&(tags.repeat(145) + "x")).unwrap().contains('x'));
        }
        for depth in [200, 500_000] {
            assert!(from_html(&"<div>".repeat(depth)).unwrap_err().contains("nested"));
        }
    }

    #[test]
    fn a_table_is_not_padded() {
        let table = from_html("<table><tr><th>A long heading<th>B\n<tr><td><b>1</b><td>2</table>").unwrap();
        assert_eq!(table, "|A long heading|B|\n|**1**|2|");
    }
}
