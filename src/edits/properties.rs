//! Seeded property tests of the whole module.

use std::sync::Arc;

use fastrand::Rng;

use super::*;

const PIECES: &[&str] = &[
    "a", "b", "cd", "1", " ", " ", "    ", "\t", "\n", "\n", "\n", "\r\n", "\r", "=", "-", ">", "(", ":",
    "\"", "“", "é", "e\u{301}", "😀", "\u{a0}", "\\n", "\\", "2: ", "\u{feff}",
];

fn noise(random: &mut Rng, most: usize) -> String {
    (0..random.usize(..=most)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn span(random: &mut Rng, text: &str) -> std::ops::Range<usize> {
    let [a, b] = [(); 2].map(|()| text.floor_char_boundary(random.usize(..=text.len())));
    a.min(b)..a.max(b)
}

fn mutated(random: &mut Rng, text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..4) {
        let start = span(random, &text).start;
        let end = text.floor_char_boundary(start + random.usize(..4));
        text.replace_range(start..end, &noise(random, 3));
    }
    text
}

fn each_seed(count: u64, property: impl Fn(&mut Rng)) {
    for seed in 0..count {
        let held =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| property(&mut Rng::with_seed(seed))));
        assert!(held.is_ok(), "failed with seed {seed}");
    }
}

/// Returns lines that are all different, with the blanks and endings that real files have.
fn source_lines(random: &mut Rng) -> Vec<String> {
    let unit = ["  ", "    ", "\t"][random.usize(..3)];
    let crlf_in_ten = [0, 5, 10][random.usize(..3)];
    let mut lines = Vec::new();
    let mut depth = 0_usize;
    for at in 0..30 {
        let ending = if random.u8(..10) < crlf_in_ten { "\r\n" } else { "\n" };
        depth = depth.saturating_add_signed(random.isize(-1..=1));
        let value = ["\"q\"", "“q”", "f(é, 1)", "a – b"][random.usize(..4)];
        let gap = " ".repeat(random.usize(1..3));
        let trailing = " ".repeat(random.usize(..8) / 6);
        let blank = if random.u8(..5) == 0 { ending } else { "" };
        lines.push(format!("{}name{at}{gap}= {value};{trailing}{ending}{blank}", unit.repeat(depth)));
    }
    lines
}

/// Spoils both copies alike, with a random set of slips.
fn spoiled(random: &mut Rng, copies: [String; 2]) -> [String; 2] {
    let slips: [fn(&str) -> String; 9] = [
        |text| text.replace(['“', '”'], "\"").replace('–', "-").replace('é', "e\u{301}"),
        |text| text.replace("; ", ";"),
        |text| text.replace('\t', "    "),
        |text| format!("   {}", text.replace('\n', "\n   ")).replace("\n   \n", "\n\n"),
        |text| text.replace(" = ", "="),
        |text| text.replace("\n\n", "\n"),
        |text| format!("{text}\n\n"),
        |text| {
            text.split_inclusive('\n').zip(7..).map(|(line, number)| format!("{number:6}\t{line}")).collect()
        },
        |text| serde_json::to_string(text).map(|quoted| quoted[1..quoted.len() - 1].to_owned()).unwrap(),
    ];
    let chosen = slips.into_iter().filter(|_| random.bool());
    chosen.fold(copies, |copies, slip| copies.map(|copy| slip(&copy)))
}

/// Returns a file, a sloppy edit of one of its lines, that line's name, and the result that was meant.
fn sloppy_edit(random: &mut Rng) -> (String, [String; 2], String, String) {
    let lines = source_lines(random);
    let first = random.usize(..24);
    let last = first + random.usize(2..6);
    let target = random.usize(first + 1..last);
    let name = format!("name{target}");

    let mut changed = lines.clone();
    let (line, blank) = lines[target].split_at(lines[target].find('\n').unwrap() + 1);
    let indent = &line[..line.find('n').unwrap()];
    changed[target] =
        format!("{}{indent}added();{}{blank}", line.replace(&name, "renamed"), lines::ending(line));
    let copy = |lines: &[String]| lines[first..=last].concat().replace('\r', "").trim_end().to_owned();
    (lines.concat(), spoiled(random, [copy(&lines), copy(&changed)]), name, changed.concat())
}

#[test]
fn any_mix_of_slips_gives_the_bytes_that_were_meant() {
    each_seed(1_500, |random| {
        let (file, [old, new], _, meant) = sloppy_edit(random);
        let replaced = replace(file.into(), &old, &new, Options::default())
            .unwrap_or_else(|refusal| panic!("{old:?}\n{refusal}"));
        assert_eq!(replaced.patch.result(), meant, "\n{old:?}\n{new:?}");
    });
}

#[test]
fn no_mix_of_slips_hides_a_change_of_substance() {
    each_seed(600, |random| {
        let (file, [old, new], name, _) = sloppy_edit(random);
        let stale =
            [format!("{name}x "), format!("-{name} "), format!("mine()\n{name} "), format!("{name} + ")];
        let file = file.replace(&format!("{name} "), &stale[random.usize(..4)]);
        assert!(matches!(
            replace(file.into(), &old, &new, Options::default()),
            Err(Refusal::NotFound { closest: Some(_), .. })
        ));
    });
}

#[test]
fn whatever_matches_says_what_the_replacement_says() {
    let substance = |text: &str| {
        text.chars().filter(char::is_ascii_alphanumeric).filter(|&letter| letter != 'e').collect::<String>()
    };
    each_seed(20_000, |random| {
        let file = noise(random, 25);
        let copy = file[span(random, &file)].to_owned();
        let old = if random.bool() { mutated(random, &copy) } else { copy.replace(' ', "") };
        let new = mutated(random, &old);
        match replace(file.as_str().into(), &old, &new, Options { all: random.bool(), ..Options::default() })
        {
            Ok(Replacement { patch, level, count: 1, .. }) if level < Level::LineNumbers => {
                let [file, old, new, result] =
                    [&file, &old, &new, &patch.result()].map(|text| substance(text));
                let mut places = (0..=file.len()).filter(|&at| file[at..].starts_with(&old));
                assert!(places.any(|at| result == [&file[..at], &new, &file[at + old.len()..]].concat()));
            }
            Ok(replaced) => drop(replaced.patch.diff()),
            Err(refusal) => drop(refusal.to_string()),
        }
    });
}

#[test]
fn changes_sent_to_an_editor_never_touch_and_give_the_previewed_text() {
    each_seed(5_000, |random| {
        let base = noise(random, 30);
        let result = mutated(random, &base);
        let patch = Patch::between(base.as_str().into(), &result);
        assert_eq!(Change::apply_all(&base, &patch.minimal_changes(BufferRules::default())), result);
        let rules = BufferRules { one_kind_of_ending: random.bool(), implied_final_newline: random.bool() };
        let changes = patch.minimal_changes(rules);
        assert!(changes.windows(2).all(|pair| pair[0].range.end < pair[1].range.start), "{changes:?}");
    });
}

#[test]
fn reverting_restores_every_byte() {
    each_seed(5_000, |random| {
        let base = noise(random, 30);
        let middle = mutated(random, &base);
        let end = mutated(random, &middle);
        let first = Patch::between(base.as_str().into(), &middle);
        let no_ids = super::LineIds::default();
        let both =
            first.followed_by(&no_ids, &Patch::between(middle.as_str().into(), &end), &no_ids).unwrap();
        for (patch, current) in [(first, middle), (both, end)] {
            let reverted = patch.reverted_in(current.into());
            assert_eq!((reverted.patch.result(), reverted.conflicts), (base.clone(), Vec::new()));
        }
    });
}

#[test]
fn a_patch_and_its_reversal_keep_what_is_typed_on_other_lines() {
    each_seed(1_000, |random| {
        let original = source_lines(random);
        let mut agent = original.clone();
        let mut user = original.clone();
        let mut both = original.clone();
        for at in (1..original.len()).step_by(2) {
            let side = if random.bool() { &mut agent } else { &mut user };
            side[at] = match random.u8(..6) {
                0 => original[at].split_inclusive('\n').skip(1).collect(),
                1 => format!("new{at}\n{}", original[at]),
                2 => original[at].replace('=', "+="),
                _ => continue,
            };
            both[at] = side[at].clone();
        }
        let [original, agent, user, both] =
            [original, agent, user, both].map(|lines| Arc::<str>::from(lines.concat()));
        let patch = Patch::between(original, &agent);
        // A blank line may be taken for another, which is a conflict and never a wrong text.
        if let Some(moved) = patch.moved_onto(user.clone()) {
            assert_eq!(moved.result(), *both);
        }
        let reverted = patch.reverted_in(both);
        assert!(!reverted.conflicts.is_empty() || reverted.patch.result() == *user);
    });
}

#[test]
fn sections_applied_in_any_order_add_up_to_the_patch() {
    each_seed(1_000, |random| {
        let base = source_lines(random).concat();
        let result = mutated(random, &base);
        let mut rest = Patch::between(base.as_str().into(), &result);
        let mut text: Arc<str> = base.into();
        while !rest.is_empty() {
            let section = rest.split_off(random.usize(..rest.sections().count())).unwrap();
            text = section.moved_onto(text).unwrap().result().into();
            rest = rest.after(&section);
        }
        assert_eq!(*text, result);
    });
}
