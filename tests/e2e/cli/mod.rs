//! The commands that set emend up.

mod doctor;
mod log;
mod schema;
mod settings;
mod setup;
