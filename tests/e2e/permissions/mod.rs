//! What may run or be read, and who is asked.

mod approvals;
mod auto_mode;
mod guarded_files;
mod hooks;
mod protected_files;
mod repositories;
mod rules;
mod sandbox;
mod trust;
