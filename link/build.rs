//! Lays out a release build for Linux so that an idle server maps little of it. See docs/performance.md.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=link");
    let target = variable("TARGET");
    if variable("PROFILE") != "release" || target != variable("HOST") || !target.contains("linux") {
        return;
    }
    // The link may come after the sources have gone, from a build folder that is shared.
    let order = Path::new(&variable("OUT_DIR")).join("order.ld");
    fs::write(&order, include_str!("order.ld")).expect("the build folder is writable");
    for argument in [format!("-T{}", order.display()), "-Wl,-z,pack-relative-relocs".to_owned()] {
        if works(&argument) {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}

/// Not every linker reads scripts, and glibc loads packed relocations only from 2.36.
fn works(argument: &str) -> bool {
    let folder = PathBuf::from(variable("OUT_DIR"));
    let (source, program) = (folder.join("probe.rs"), folder.join("probe"));
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("-o").arg(&program).arg(format!("-Clink-arg={argument}"));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|ran| ran.status.success());
    fs::write(&source, "fn main() {}").is_ok() && succeeds(&mut rustc) && succeeds(&mut Command::new(program))
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
