//! What a conversation has used, as the providers counted it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::ModelConnection;
use crate::api::{Spending, Usage};
use crate::config::Prices;
use crate::store::Spent;

#[derive(Default)]
pub struct UsageMeter {
    totals: Mutex<Totals>,
    /// What a subagent uses, its parent has used too.
    parent: Option<Arc<UsageMeter>>,
}

#[derive(Default)]
struct Totals {
    spent: Spent,
    /// The number of tokens in the latest request and its reply.
    in_window: u64,
    latest: Usage,
}

/// This guard records what a request used however it ends, because failed and cancelled ones are paid for too.
pub struct RequestUsage<'a> {
    meter: &'a UsageMeter,
    add: AddUsage,
    connection: &'a ModelConnection,
    pub usage: Option<Usage>,
    pub reported_cost: Option<f64>,
}

type AddUsage = fn(&UsageMeter, Usage, Option<f64>);

impl Drop for RequestUsage<'_> {
    fn drop(&mut self) {
        if let Some(usage) = self.usage {
            (self.add)(self.meter, usage, self.connection.cost_of(usage, self.reported_cost));
        }
    }
}

impl UsageMeter {
    pub fn track<'a>(&'a self, connection: &'a ModelConnection, add: AddUsage) -> RequestUsage<'a> {
        RequestUsage { meter: self, add, connection, usage: None, reported_cost: None }
    }

    pub fn for_child(self: &Arc<Self>) -> Self {
        Self { totals: Mutex::default(), parent: Some(self.clone()) }
    }

    /// Returns the sum of the input and output tokens, with our own estimate where no server counted.
    pub fn tokens(&self) -> u64 {
        let Spent { usage, uncounted_tokens, .. } = self.spent();
        usage.input_tokens.saturating_add(usage.output_tokens).saturating_add(uncounted_tokens)
    }

    pub fn add(&self, usage: Usage, cost: Option<f64>) {
        self.add_side_job(usage, cost);
        let mut totals = self.totals.lock();
        totals.in_window = usage.input_tokens.saturating_add(usage.output_tokens);
        totals.latest = usage;
    }

    pub fn take_latest(&self) -> Usage {
        std::mem::take(&mut self.totals.lock().latest)
    }

    pub fn in_window(&self) -> u64 {
        self.totals.lock().in_window
    }

    /// Adds the usage to the totals alone, for a request that is no part of the conversation's history.
    pub fn add_side_job(&self, usage: Usage, cost: Option<f64>) {
        if let Some(parent) = &self.parent {
            parent.add_side_job(usage, cost);
        }
        let totals = &mut self.totals.lock().spent;
        for (total, more) in [
            (&mut totals.usage.input_tokens, usage.input_tokens),
            (&mut totals.usage.output_tokens, usage.output_tokens),
            (&mut totals.usage.cache_read_tokens, usage.cache_read_tokens),
            (&mut totals.usage.cache_write_tokens, usage.cache_write_tokens),
        ] {
            *total = total.saturating_add(more);
        }
        match cost {
            Some(cost) => *totals.cost.get_or_insert(0.0) += cost,
            None => totals.has_unpriced_usage = true,
        }
    }

    pub fn add_uncounted(&self, tokens: u64) {
        if let Some(parent) = &self.parent {
            parent.add_uncounted(tokens);
        }
        let spent = &mut self.totals.lock().spent;
        spent.uncounted_tokens = spent.uncounted_tokens.saturating_add(tokens);
    }

    pub fn spent(&self) -> Spent {
        self.totals.lock().spent
    }

    pub fn restore(&self, spent: Spent) {
        *self.totals.lock() = Totals { spent, ..Totals::default() };
    }

    /// Forgets how full the window is, since the last count no longer holds once the history has changed.
    pub fn forget_window(&self) {
        self.totals.lock().in_window = 0;
    }

    /// Returns the tokens and the cost in one line, or `None` until a server has counted something.
    pub fn totals(&self) -> Option<String> {
        let Spent { usage, cost, has_unpriced_usage, .. } = self.spent();
        let price = cost.map(|cost| {
            let digits = if cost < 1.0 { 4 } else { 2 };
            format!("; cost {}${cost:.digits$}", if has_unpriced_usage { "over " } else { "" })
        });
        let [input, cached, output] =
            [usage.input_tokens, usage.cache_read_tokens, usage.output_tokens].map(short);
        (usage != Usage::default()).then(|| {
            format!("tokens {input} in ({cached} cached), {output} out{}", price.unwrap_or_default())
        })
    }

    pub fn spending(&self, window: u64) -> Spending {
        let Spent { usage, cost, .. } = self.spent();
        let in_window = self.in_window();
        let fill = (in_window > 0).then(|| {
            format!("window {}% of {}; ", in_window.saturating_mul(100) / window.max(1), short(window))
        });
        let summary = fill.unwrap_or_default() + &self.totals().unwrap_or_default();
        let tokens = match usage.input_tokens.saturating_add(usage.output_tokens) {
            0 => None,
            count @ ..10_000 => Some(format!("{count} tokens")),
            count => Some(format!("{}k tokens", count / 1_000)),
        };
        let brief =
            Vec::from_iter(tokens.into_iter().chain(cost.map(|cost| format!("${cost:.2}")))).join(" · ");
        Spending { usage, in_window, window, cost, summary, brief }
    }
}

pub(super) fn cost(usage: Usage, prices: Prices) -> f64 {
    let uncached =
        usage.input_tokens.saturating_sub(usage.cache_read_tokens).saturating_sub(usage.cache_write_tokens);
    let charges = [
        (uncached, prices.input),
        (usage.cache_read_tokens, prices.cache_read.unwrap_or(prices.input)),
        (usage.cache_write_tokens, prices.cache_write.unwrap_or(prices.input)),
        (usage.output_tokens, prices.output),
    ];
    charges.iter().map(|&(tokens, price)| tokens as f64 * price / 1e6).sum()
}

fn short(count: u64) -> String {
    match count {
        ..100_000 => count.to_string(),
        100_000..10_000_000 => format!("{}k", count / 1_000),
        _ => format!("{}M", count / 1_000_000),
    }
}
