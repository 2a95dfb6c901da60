//! The tools that do not edit files.

mod arguments;
mod background;
mod files;
mod mcp;
mod offer;
mod overlay;
mod searching;
mod shell;
mod web;
