//! Telling a front end that has asked for it what a run can use.

use std::sync::atomic::Ordering;

use super::Run;
use crate::api::{Equipment, Event};

impl Run {
    pub(super) async fn announce_equipment(&self) {
        let (services, context) = (&self.services, &self.context);
        if services.role().is_some() || !services.announces_equipment.load(Ordering::Relaxed) {
            return;
        }
        context.cancel.run_until_cancelled(services.hub.settle(|_| true)).await;
        let offers = services.hub.offers();
        let remote = offers
            .iter()
            .flat_map(|offer| &offer.tools)
            .filter(|tool| services.gate.offers(&tool.name, &tool.rule_names()));
        let own = self.tools.iter().chain(services.toolbox.deferred(context)).map(|spec| spec.name);
        let equipment = Equipment {
            tools: own.chain(remote.map(|tool| &*tool.name)).map(str::to_owned).collect(),
            servers: services.hub.states(&self.settings.external.servers()),
            commands: services
                .slash_commands(&context.knowledge)
                .into_iter()
                .map(|command| command.name)
                .collect(),
            agents: services.orchestrator.kinds_of_agent(&context.knowledge.agents),
        };
        services.emit(Event::Equipped(equipment)).await;
    }
}
