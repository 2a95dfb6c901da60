//! Reaching a model, in each protocol.

mod choosing;
mod keys;
mod login;
mod model_errors;
mod protocols;
mod retries;
