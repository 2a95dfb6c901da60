//! This module moves file access and heavy computation off the async thread.

use std::any::Any;

type Boxed = Box<dyn Any + Send>;

/// Runs `work` on a worker thread. A panic in it continues in the caller.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let value = run_boxed(Box::new(move || Box::new(work()))).await;
    *value.downcast().expect("it is what `work` returned")
}

/// This function is not generic, or each of the many callers would get its own copy of tokio's task code.
async fn run_boxed(work: Box<dyn FnOnce() -> Boxed + Send>) -> Boxed {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
