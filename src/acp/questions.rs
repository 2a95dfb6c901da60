//! This module puts the engine's questions to the client, as permission requests.

use agent_client_protocol::v1::schema::{PermissionOptionKind, RequestPermissionRequest};

use super::client::{Answer, Client};

/// Asks the question, and returns the client's answer. Dropping the future withdraws it.
///
/// A client that has one key for each kind of option cannot choose among several answers. It is asked about each in
/// turn, until one is accepted.
pub fn ask(
    client: &Client,
    request: RequestPermissionRequest,
    has_one_key_per_kind: bool,
) -> impl Future<Output = Answer> + use<> {
    let requests = if has_one_key_per_kind { one_for_each_answer(request) } else { vec![request] };
    let client = client.clone();
    async move {
        let mut answer = Answer::Failed;
        for request in requests {
            answer = client.ask(request).await;
            if !matches!(&answer, Answer::Chosen(id) if &**id == super::updates::REJECT) {
                break;
            }
        }
        answer
    }
}

fn one_for_each_answer(request: RequestPermissionRequest) -> Vec<RequestPermissionRequest> {
    let (answers, others): (Vec<_>, Vec<_>) =
        request.options.iter().cloned().partition(|option| option.kind == PermissionOptionKind::AllowOnce);
    let count = answers.len();
    if count < 2 {
        return vec![request];
    }
    let title = request.tool_call.fields.title.clone().unwrap_or_default();
    let mut requests = Vec::new();
    for (number, answer) in (1..).zip(answers) {
        let mut single = request.clone();
        single.tool_call.fields.title = Some(format!("{title} {number} of {count}: {}", answer.name));
        single.options = [vec![answer], others.clone()].concat();
        requests.push(single);
    }
    requests
}
