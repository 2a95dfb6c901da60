//! A shared value whose fields the compiler need not look into again.

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::Arc;

/// This is an `Arc`, for a value that is made of very many types or that leads back to its owner. For each async
/// function, the compiler proves afresh that all that it holds is `Send`, field by field. Here that is proved once,
/// in `new`, which halves the time that this crate takes to build.
pub struct Shared<T>(Arc<dyn Borrow<T> + Send + Sync>);

impl<T: Send + Sync + 'static> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T: Default + Send + Sync + 'static> Default for Shared<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        (*self.0).borrow()
    }
}
