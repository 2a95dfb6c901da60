//! Next edits and ghost text, in scripted and in real editors.

mod ghost_text;
mod next_edits;
mod real_editors;

const ROWS: &str =
    "a = count_rows(1)\r\nb = count_rows(2)\r\nprint(\"é😀\", count_rows(3))\r\nd = count_rows(4)\r\n";
