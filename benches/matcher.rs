//! How long the matcher takes at its slowest, and how that grows: `cargo bench --bench matcher`.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

// The crate keeps its modules private, and these two need nothing else of it.
#[allow(dead_code, unused_imports)]
#[path = "../src/api/mod.rs"]
mod api;
#[allow(dead_code, unused_imports)]
#[path = "../src/edits/mod.rs"]
mod edits;

const SAMPLES: usize = 31;

fn varied(at: usize) -> String {
    let indent = "    ".repeat(1 + at % 3);
    format!("{indent}let value_{at} = compute(\"item {}\", offset + {});\n", at % 97, at % 13)
}

fn alike(_: usize) -> String {
    "    let value = compute(\"item\", offset + 1);\n".to_owned()
}

/// With line numbers, without spacing or indentation, and escaped once too often.
fn spoiled(text: &str) -> String {
    let lines = text.lines().zip(1..).map(|(line, at)| format!("{at}\t{}", line[4..].replace(" = ", "=")));
    lines.collect::<Vec<_>>().join("\\n").replace('"', "\\\"")
}

/// The median time, once the outcome has been seen to start with `expected`.
fn time(file: &Arc<str>, old: &str, expected: &str) -> Duration {
    let new = old.replacen("compute", "derive", 1);
    let run = || edits::replace(black_box(file.clone()), black_box(old), &new, edits::Options::default());
    let outcome = run().map_or_else(|refusal| refusal.to_string(), |replaced| replaced.level.to_string());
    assert!(outcome.starts_with(expected), "{outcome}");
    let sample = |_| {
        let start = Instant::now();
        drop(black_box(run()));
        start.elapsed()
    };
    let mut samples: Vec<Duration> = (0..SAMPLES).map(sample).collect();
    samples.sort();
    samples[SAMPLES / 2]
}

fn cases(line: fn(usize) -> String, count: usize) -> [(&'static str, Duration); 4] {
    let passage = (count - 10..count - 1).map(line).collect::<String>() + "    finish(value);\n";
    let file: Arc<str> = ((0..count - 10).map(line).collect::<String>() + &passage).into();
    let repeated = spoiled(&line(0).repeat(9));
    [
        ("exact", time(&file, &passage, "exact")),
        ("loosest level", time(&file, &spoiled(&passage), "escapes")),
        ("miss", time(&file, &spoiled(&passage.replace("finish", "end")), "old_string is not")),
        ("nine equal lines", time(&file, &repeated, "old_string")),
    ]
}

fn main() {
    println!("{:<28}{:>14}{:>15}{:>8}", "", "10,000 lines", "100,000 lines", "ratio");
    for (kind, line) in [("varied", varied as fn(usize) -> String), ("alike", alike)] {
        for ((case, small), (_, large)) in cases(line, 10_000).into_iter().zip(cases(line, 100_000)) {
            let ratio = large.div_duration_f64(small);
            println!("{:<28}{small:>14.2?}{large:>15.2?}{ratio:>8.1}", format!("{kind}, {case}"));
        }
    }
}
