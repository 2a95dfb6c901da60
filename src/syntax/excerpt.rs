//! Cutting a long text down to what it takes to parse the code around one line, going by its layout.

use std::ops::Range;

/// A block of this many lines is parsed as it is.
const SHORT: usize = 120;
const COMMENT_STARTS: [&str; 4] = ["#", "/", "*", "--"];
const CLOSERS: [&str; 4] = ["}", ")", "]", "end"];

/// The rows of the top-level item that holds `line`. Of a long one, only its start, its end and the member that
/// holds `line`. `None` if the item may go on past an end of `lines` that is not the text's own.
pub fn rows_around(lines: &[&str], line: usize, [is_start, is_end]: [bool; 2]) -> Option<Vec<usize>> {
    let starts_item = |&row: &usize| paragraph_depth(lines, row) == Some(0);
    let first = (0..=line).rfind(starts_item).or(is_start.then_some(0))?;
    let after = (line + 1..lines.len()).find(starts_item).or(is_end.then_some(lines.len()))?;

    let (mut block, mut left_out) = (first..after, Vec::new());
    while block.len() > SHORT {
        let starts = member_starts(lines, &block);
        let (Some(&first), Some(&last)) = (starts.first(), starts.last()) else { break };
        let (above, below) = starts.split_at(starts.partition_point(|&start| start <= line));
        block = *above.last().unwrap_or(&block.start)..*below.first().unwrap_or(&block.end);
        left_out.extend([first..block.start, block.end..last]);
    }
    Some((first..after).filter(|row| !left_out.iter().any(|rows| rows.contains(row))).collect())
}

/// Whether it may start or end inside a string or a block, as when those have text at the left margin.
pub fn is_cut_open(excerpt: &str) -> bool {
    let count = |character| excerpt.matches(character).count();
    count('"') % 2 == 1 || count('{') != count('}') || count('[') != count(']')
}

/// The least indented paragraphs inside the block that follow something with a body.
fn member_starts(lines: &[&str], block: &Range<usize>) -> Vec<usize> {
    let (mut starts, mut previous, mut is_in_string) = (Vec::new(), "", false);
    for row in block.clone().filter(|&row| !is_blank(lines[row])) {
        let follows_body = |&own: &usize| own < depth(previous) || starts_with_any(previous, &CLOSERS);
        let own = paragraph_depth(lines, row).filter(follows_body).filter(|_| !is_in_string);
        starts.extend(own.filter(|_| row > block.start).map(|own| (own, row)));
        is_in_string ^= lines[row].matches(r#"""""#).count() % 2 == 1;
        previous = lines[row];
    }
    let least = starts.iter().map(|&(own, _)| own).min();
    starts.into_iter().filter(|&(own, _)| Some(own) == least).map(|(_, row)| row).collect()
}

/// The indentation of the paragraph that starts here, if one does. A comment counts if it lines up with its code.
fn paragraph_depth(lines: &[&str], row: usize) -> Option<usize> {
    let line = *lines.get(row).filter(|line| row > 0 && is_blank(lines[row - 1]) && !is_blank(line))?;
    let is_code = |line: &&&str| !is_blank(line) && !starts_with_any(line, &COMMENT_STARTS);
    let code = lines[row..].iter().take(SHORT).find(is_code)?;
    let is_label = code.trim().strip_suffix(':').is_some_and(|name| !name.contains(' '));
    (depth(code) == depth(line) && !is_label && !starts_with_any(code, &CLOSERS)).then(|| depth(line))
}

fn depth(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}

fn is_blank(line: &str) -> bool {
    depth(line) == line.len()
}

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.trim_ascii_start().starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_class_is_cut_down_to_its_ends_and_one_member() {
        let head = "import a\n\nclass A:\n  \"\"\"Use:\n    a()\n\n  Or not.\n  \"\"\"\n\n";
        let methods: String =
            (0..100).map(|at| format!("  def f{at}():\n    g()\n\n# h()\n    i()\n\n")).collect();
        let text = format!("{head}{methods}b = 1\n");
        let lines: Vec<&str> = text.lines().collect();
        let line = lines.iter().position(|line| line.contains("f50")).unwrap() + 4;
        let kept: Vec<&str> =
            rows_around(&lines, line, [false; 2]).unwrap().iter().map(|&row| lines[row]).collect();
        let heads: Vec<&str> = kept.iter().filter_map(|line| line.trim().strip_suffix(':')).collect();
        assert_eq!(heads, ["class A", "\"\"\"Use", "def f0()", "def f50()", "def f99()"]);
        assert_eq!(kept.iter().filter(|line| line.contains("i()")).count(), 3);
        assert_eq!(rows_around(&lines[..line + 1], line, [true, false]), None);
    }
}
