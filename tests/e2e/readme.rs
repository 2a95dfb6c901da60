//! The editor tests use the files in `editors`, so the README must show those very files.

use crate::support::assert_has;

#[test]
fn the_snippets_are_the_tested_ones() {
    let readme = include_str!("../../README.md");
    assert_has(readme, include_str!("../../editors/neovim/minimal.lua"));
    assert_has(readme, include_str!("../../editors/helix/languages.toml"));
    assert_has(readme, include_str!("../../editors/helix/config.toml"));
}
