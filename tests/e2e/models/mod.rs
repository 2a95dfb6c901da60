//! Reaching a model, in each protocol.

mod choosing;
mod clouds;
mod corrections;
mod env_files;
mod keys;
mod lapses;
mod login;
mod model_errors;
mod protocols;
mod retries;
mod served;
