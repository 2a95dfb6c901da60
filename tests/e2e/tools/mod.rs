//! The tools that do not edit files.

mod background;
mod files;
mod mcp;
mod overlay;
mod shell;
mod web;
