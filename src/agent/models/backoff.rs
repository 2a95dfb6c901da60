//! How long to wait before a request is tried again.

use std::time::Duration;

use crate::providers::ProviderError;

const MAX_SIDE_RETRIES: u32 = 2;

const FIRST_WAIT: Duration = Duration::from_millis(500);

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// Waits before a side job's next try, and returns whether to make one. Side jobs get fewer tries and shorter waits.
pub async fn wait_for_side_retry(error: &ProviderError, retries: u32) -> bool {
    let wait = wait_after(error, retries);
    let is_worth_it = retries < error.retries(MAX_SIDE_RETRIES) && wait <= LONGEST_BACKOFF;
    if is_worth_it {
        tokio::time::sleep(wait).await;
    }
    is_worth_it
}

/// Returns how long to wait before the next try.
/// Jitter keeps clients that failed together from returning together, and it never shortens a server's delay.
pub fn wait_after(error: &ProviderError, retries: u32) -> Duration {
    let backoff = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(retries)).min(LONGEST_BACKOFF);
    let jitter = fastrand::f64() / 4.0;
    match error.delay() {
        Some(delay) => delay.saturating_add(delay.min(FIRST_WAIT).mul_f64(jitter)),
        None => backoff.mul_f64(1.0 - jitter),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_limit_and_obey_the_server() {
        fastrand::seed(1);
        let busy = |delay| ProviderError::Busy { status: None, detail: String::new(), delay };
        for (retries, most) in [(0, 500), (1, 1_000), (4, 8_000), (7, 30_000), (99, 30_000)] {
            let waits: Vec<u128> = (0..50).map(|_| wait_after(&busy(None), retries).as_millis()).collect();
            assert!(waits.iter().all(|wait| (most * 3 / 4..=most).contains(wait)), "{waits:?}");
            assert!(waits.iter().any(|&wait| wait != waits[0]));
        }
        let asked = wait_after(&busy(Some(Duration::from_secs(45))), 0);
        assert!((45_000..45_200).contains(&asked.as_millis()));
    }
}
