//! This module tells a front end what a run can use, if the front end has asked for that.

use std::sync::atomic::Ordering;

use super::Run;
use crate::agent::catalog::slash_commands;
use crate::api::{Capabilities, Event};

impl Run {
    pub(super) async fn announce_capabilities(&self) {
        let conversation = &self.conversation;
        let context = &self.context;
        if conversation.role().is_some()
            || !conversation.front_end.announces_capabilities.load(Ordering::Relaxed)
        {
            return;
        }
        context.cancel.run_until_cancelled(conversation.runtime.hub.settle(|_| true)).await;
        let offers = conversation.runtime.hub.offers();
        let remote = offers
            .iter()
            .flat_map(|offer| &offer.tools)
            .filter(|tool| conversation.gate.offers(&tool.name, &tool.rule_names()));
        let own = self.tools.iter().chain(context.toolbox.deferred(context)).map(|spec| spec.name);
        let capabilities = Capabilities {
            tools: own.chain(remote.map(|tool| &*tool.name)).map(str::to_owned).collect(),
            servers: conversation.runtime.hub.states(&self.settings.external.servers()),
            commands: slash_commands(&conversation.runtime, &context.knowledge, conversation.front_end.kind)
                .into_iter()
                .map(|command| command.name)
                .collect(),
            agents: self.caller.orchestrator.kinds_of_agent(&context.knowledge.agents),
        };
        conversation.emit(Event::Capabilities(capabilities)).await;
    }
}
