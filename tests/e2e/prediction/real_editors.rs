//! What real Neovim and Helix show of a prediction, and what they then write.

use super::ROWS;
use crate::editors::{helix, neovim_plugin};
use crate::support::*;

const KEYS: &str = "vim.keymap.set('n', '<F2>', '<Plug>(emend-next-edit)')
vim.keymap.set('i', '<F3>', '<Plug>(emend-accept)')
vim.keymap.set('i', '<F4>', '<Plug>(emend-accept-word)')
vim.keymap.set('i', '<F5>', '<Plug>(emend-accept-line)')";

fn with_far_place() -> String {
    format!("{ROWS}{}e = count_rows(5)\r\n", "pass\r\n".repeat(100))
}

#[test]
fn neovim_goes_to_a_next_edit_and_then_applies_it_as_one_undo_step() {
    let project = Project::new(vec![]).with(FILE, with_far_place()).with("b.py", "f = count_rows(6)\n");
    let terminal = neovim_plugin::start(&project, KEYS);
    terminal.keys(&[":e b.py", "Enter", "C-^", "/count_rows", "Enter", "cwtotal", "Escape", "n."]);
    terminal.see("count_rowstotal(3)");
    terminal.keys(&[":w", "Enter"]);
    terminal.see("written");
    terminal.keys(&["F2", "F2"]);
    terminal.see("d = count_rowstotal(4)");
    terminal.keys(&["F2", "F2"]);
    terminal.see("↓ next edit at line 105");
    terminal.keys(&["F2"]);
    terminal.see("e = count_rowstotal(5)");
    terminal.keys(&["F2"]);
    terminal.see("→ next edit in b.py:1");
    terminal.keys(&["F2", "F2"]);
    terminal.see("f = total(6)");
    terminal.keys(&["C-^", "u:wqa", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), with_far_place().replacen("count_rows", "total", 4));
    assert_eq!(project.read("b.py"), "f = total(6)\n");
}

#[test]
fn neovim_inserts_the_ghost_text_that_is_left_and_never_a_late_one() {
    let filler = Filler::start();
    let project = Project::new(vec![])
        .with(FILE, "é = \"😀\"\r\n")
        .with(CONFIG, filler.config("provider = 'llama.cpp'"));
    let terminal =
        neovim_plugin::start(&project, &format!("{KEYS}\nvim.paste = function() return false end"));
    terminal.keys(&["A + "]);
    let late = filler.next_after("é = \"😀\" + ");
    terminal.keys(&["x + "]);
    let asked = filler.next_after("é = \"😀\" + x + ");
    late.answer("late");
    asked.answer("total(é)\r\nnext = 1\nlast = 2");
    terminal.see("last = 2");
    terminal.keys(&["to", "F4", "F5", "F3", "Escape", "u:w", "Enter"]);
    terminal.see("written");
    assert_eq!(project.read(FILE), "é = \"😀\" + x + total(é)\r\n");

    // A key that differs from the text comes together with the one that accepts.
    terminal.keys(&["ob = "]);
    filler.next_after("b = ").answer("other");
    terminal.see("b = other");
    terminal.keys(&["z", "F3", "Escape", ":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), "é = \"😀\" + x + total(é)\r\nb = z\r\n");
}

#[test]
fn neovim_repeats_accepted_ghost_text_with_the_dot() {
    let filler = Filler::start();
    let project =
        Project::new(vec![]).with(FILE, "a\nb\n").with(CONFIG, filler.config("provider = 'llama.cpp'"));
    let terminal = neovim_plugin::start(&project, KEYS);
    terminal.keys(&["A = "]);
    filler.next_after("a = ").answer("total(é)");
    terminal.see("total(é)");
    terminal.keys(&["F3", " + 1", "Escape", "j.:wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), "a = total(é) + 1\nb = total(é) + 1\n");
}

#[test]
fn neovim_goes_to_a_next_edit_when_the_key_comes_before_the_offer() {
    let project = Project::new(vec![]).with(FILE, with_far_place());
    let terminal = neovim_plugin::start(&project, KEYS);
    terminal.keys(&["/count_rows", "Enter", "cwtotal", "Escape", "n."]);
    terminal.see("count_rowstotal(3)");
    terminal.keys(&["F2", "F2"]);
    terminal.see("d = count_rowstotal(4)");
    terminal.keys(&["F2", "F2", "F2"]);
    terminal.see("e = count_rowstotal(5)");
}

#[test]
fn neovim_stays_where_the_user_went_after_a_key_that_came_before_the_offer() {
    let project = Project::new(vec![]).with(FILE, with_far_place());
    // No answer can arrive between the keys of one `:normal`.
    let hasty = r"vim.keymap.set('n', '<F6>', function() vim.cmd.normal(vim.keycode('<F2><F2>gg')) end)";
    let terminal = neovim_plugin::start(&project, &format!("{KEYS}\n{hasty}"));
    terminal.keys(&["/count_rows", "Enter", "cwtotal", "Escape", "n."]);
    terminal.see("count_rowstotal(3)");
    terminal.keys(&["F2", "F2"]);
    terminal.see("d = count_rowstotal(4)");
    terminal.keys(&["F2", "F6"]);
    terminal.see("↓ next edit at line 105");
}

#[test]
fn neovim_shows_all_that_it_would_insert_at_the_windows_edges() {
    let filler = Filler::start();
    let project = Project::new(vec![])
        .with(FILE, "pass\n".repeat(80))
        .with(CONFIG, filler.config("provider = 'llama.cpp'"));
    let terminal = neovim_plugin::start(&project, KEYS);
    terminal.keys(&["Gox = "]);
    filler.next_after("x = ").answer(&format!("1\ny = [{}end]\nz = 3", "é, ".repeat(50)));
    terminal.see("end]\nz = 3");
}

#[test]
fn helix_applies_a_hint_by_a_key_and_all_places_by_an_action() {
    let project = Project::new(vec![]).with(FILE, "").with("rows.rb", with_far_place());
    let terminal = helix::start(&project, "");
    // No other server marks lines in this file.
    terminal.keys(&[":open rows.rb", "Enter"]);
    terminal.see("count_rows");
    for _ in 0..2 {
        terminal.keys(&["/count_rows", "Enter"]);
        helix::insert(&terminal, "c", "total");
    }
    terminal.see("●   3");
    helix::press(&terminal, "a");
    terminal.see("total(3)");
    terminal.see("●   4");
    terminal.keys(&["]d"]);
    terminal.see("Next edit: count_rows → total");
    helix::act(&terminal, "Apply it to all 2 places");
    terminal.see("Changed 2 places");
    terminal.keys(&[":w", "Enter"]);
    terminal.see("written");
    assert_eq!(project.read("rows.rb"), with_far_place().replace("count_rows", "total"));
    terminal.keys(&["u:wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read("rows.rb"), with_far_place().replacen("count_rows", "total", 3));
}

#[test]
fn helix_has_ghost_text_as_an_item_of_its_menu() {
    let filler = Filler::start();
    let project = Project::new(vec![])
        .with(FILE, "é = \"😀\"\r\n")
        .with(CONFIG, filler.config("provider = 'llama.cpp'"));
    let terminal = helix::start(&project, "");
    terminal.keys(&["A + zq"]);
    filler.next_after("é = \"😀\" + zq").answer("uux(é)\nb = 2");
    terminal.keys(&["u"]);
    poll(
        || terminal.screen(),
        || {
            let is_listed = terminal.screen().contains("zquux(é) b = 2");
            if !is_listed {
                terminal.keys(&["C-x"]);
                std::thread::sleep(std::time::Duration::from_millis(200));
            }
            is_listed
        },
    );
    terminal.keys(&["Tab", "Enter"]);
    helix::insert(&terminal, "", "0");
    terminal.keys(&[":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), "é = \"😀\" + zquux(é)\r\nb = 20\r\n");
}
