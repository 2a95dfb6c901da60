//! The commands that set emend up.

mod doctor;
mod schema;
mod settings;
mod setup;
