//! A page without its markup.

use htmd::HtmlToMarkdown;

const SKIPPED_TAGS: [&str; 8] = ["script", "style", "noscript", "template", "svg", "iframe", "nav", "img"];
/// The converter recurses, and an overflow of the stack would end the process.
const MAX_DEPTH: usize = 150;

pub fn from_html(html: &str) -> Result<String, String> {
    let converter = HtmlToMarkdown::builder().skip_tags(SKIPPED_TAGS.into()).build();
    let failed = |error| format!("The page could not be read: {error}.");
    let tree = converter.html_to_tree(html).map_err(failed)?;
    let mut open = vec![(tree.root(), 0)];
    while let Some((node, depth)) = open.pop() {
        if depth > MAX_DEPTH {
            return Err(format!("The page is nested over {MAX_DEPTH} deep. Fetch it with the format html."));
        }
        open.extend(
            std::iter::successors(node.first_child(), |child| child.next_sibling())
                .map(|child| (child, depth + 1)),
        );
    }
    converter.convert(&tree).map_err(failed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_deepest_page_that_is_taken_fits_the_stack() {
        for tags in ["<div>", "<blockquote>", "<b>"] {
            assert!(super::from_html(&(tags.repeat(145) + "x")).unwrap().contains('x'));
        }
        assert!(super::from_html(&"<div>".repeat(2_000)).unwrap_err().contains("nested"));
    }
}
