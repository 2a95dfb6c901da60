//! The front ends for programs: `emend run`, stream-json and ACP.

mod acp;
mod front_ends;
mod headless;
mod qwen_sdk;
mod stream_json;
