//! This module shows a patch as a unified diff, drawn from the very hunks that will be applied.

use super::lines;
use super::patch::{Hunk, Patch};

const CONTEXT: usize = 2;

impl Patch {
    /// Returns how many lines are added, and how many are removed.
    pub fn size(&self) -> (usize, usize) {
        let added = self.hunks.iter().map(|hunk| hunk.text.lines().count()).sum();
        (added, self.hunks.iter().map(|hunk| hunk.lines.len()).sum())
    }

    /// Returns the `@@` sections of the unified diff, without file headers.
    pub fn diff(&self) -> String {
        let base = lines::split(&self.base);
        let mut diff = String::new();
        let mut shift = 0;
        for group in self.hunks.chunk_by(|a, b| b.lines.start - a.lines.end <= 2 * CONTEXT) {
            write_section(&mut diff, &base, group, &mut shift);
        }
        diff
    }
}

fn write_section(diff: &mut String, base: &[&str], group: &[Hunk], shift: &mut isize) {
    let start = group[0].lines.start.saturating_sub(CONTEXT);
    let mut rows: Vec<(char, &str)> = Vec::new();
    let mut at = start;
    for hunk in group {
        rows.extend(base[at..hunk.lines.start].iter().map(|line| (' ', *line)));
        rows.extend(base[hunk.lines.clone()].iter().map(|line| ('-', *line)));
        rows.extend(lines::split(&hunk.text).into_iter().map(|line| ('+', line)));
        at = hunk.lines.end;
    }
    rows.extend(base[at..].iter().take(CONTEXT).map(|line| (' ', *line)));

    let without = |sign: char| rows.iter().filter(|row| row.0 != sign).count();
    let old_count = without('+');
    let new_count = without('-');
    let span = |start: usize, count: usize| format!("{},{count}", start + usize::from(count > 0));
    diff.push_str(&format!(
        "@@ -{} +{} @@\n",
        span(start, old_count),
        span(start.saturating_add_signed(*shift), new_count)
    ));
    *shift += new_count.cast_signed() - old_count.cast_signed();
    for (sign, line) in rows {
        diff.push(sign);
        diff.push_str(lines::content(line));
        diff.push('\n');
        if sign != ' ' && lines::ending(line).is_empty() {
            diff.push_str("\\ No newline at end of file\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_hunks_get_their_own_sections_and_numbers() {
        let patch = Patch::between("1\n2\n3\n4\n5\n6\n7\n8\n".into(), "0\n1\n2\n3\n4\n5\n6\n7\nX\n");
        assert_eq!(patch.diff(), "@@ -1,2 +1,3 @@\n+0\n 1\n 2\n@@ -6,3 +7,3 @@\n 6\n 7\n-8\n+X\n");
        assert_eq!(patch.size(), (2, 1));
    }
}
