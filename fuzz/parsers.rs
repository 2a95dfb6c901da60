//! One program for all targets, because linking takes long. `EMEND_FUZZ` names the target.

#![no_main]

use std::sync::LazyLock;

use emend::fuzzing;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("EMEND_FUZZ").as_deref() {
    Ok("frames") => fuzzing::frames,
    Ok("streams") => fuzzing::streams,
    Ok("text_calls") => fuzzing::text_calls,
    Ok("rules") => fuzzing::rules,
    Ok("matcher") => fuzzing::matcher,
    Ok("patches") => fuzzing::patches,
    Ok("mentions") => fuzzing::mentions,
    _ => panic!("set EMEND_FUZZ to the name of a folder in fuzz/seeds"),
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));
