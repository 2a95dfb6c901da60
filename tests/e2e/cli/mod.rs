//! The commands that set emend up.

mod doctor;
mod log;
mod manual;
mod schema;
mod settings;
mod setup;
