//! This module puts the questions of the model and of MCP servers to the user, one at a time.

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::approval_wording::MAX_TITLE_CHARS;
use super::error::CallError;
use super::scheduler::Scheduler;
use crate::agent::conversation::prompts::{PromptRefusal, admit_prompt};
use crate::api::text::one_line;
use crate::api::{
    Action, CallDetails, Choice, Content, Details, Image, Level, ModelQuestion, Prompt, Question, Verdict,
};
use crate::context::EDITOR_CONTEXT;
use crate::mcp::UserAnswer;
use crate::tools::{Invocation, ToolContext, ToolError, ToolOutput};

/// How often one question is asked at most.
/// A program that always takes the first choice would otherwise tick it and untick it for ever.
const MAX_ROUNDS: usize = 51;

enum Choosing {
    /// The user has chosen the options with these indices, and may have written something.
    Done(Vec<usize>, Option<Box<Prompt>>),
    Skipped,
    Unattended,
}

impl Scheduler<'_> {
    pub(in crate::agent) async fn ask_questions(
        &self,
        questions: &[ModelQuestion],
        invocation: Box<dyn Invocation>,
        action: &Action,
        details: &mut CallDetails,
    ) -> Result<ToolOutput, CallError> {
        let mut output = self.execute(invocation, action, self.context).await?;
        for (at, model_question) in questions.iter().enumerate() {
            self.conversation.announce("permission_prompt", &model_question.question);
            let answer = self.answer_to(model_question, at > 0, &mut output.images).await?;
            output.text += &format!("\n{}\n> {answer}", model_question.question);
            let own_words = answer.split(EDITOR_CONTEXT).next().unwrap_or_default();
            details.add_note(&format!("{}\n> {own_words}", model_question.question));
        }
        Ok(output)
    }

    /// Runs a call to another program, and puts the questions that it has meanwhile.
    pub(in crate::agent) async fn execute_and_relay_questions(
        &self,
        invocation: Box<dyn Invocation>,
        action: &Action,
    ) -> Result<ToolOutput, CallError> {
        let (asker, mut questions) = mpsc::channel(1);
        let context = ToolContext { questions: Some(asker), ..self.context.clone() };
        let has_ended = self.context.cancel.child_token();
        let execution = async {
            let result = self.execute(invocation, action, &context).await;
            has_ended.cancel();
            result
        };
        let relay = async {
            while let Some(Some((question, answer))) = has_ended.run_until_cancelled(questions.recv()).await {
                self.conversation.announce("permission_prompt", &question.question);
                let given = match self.choose(&question, false, &has_ended).await {
                    // Only the typed words go to the server, and no file that they mention.
                    Ok(Choosing::Done(chosen, prompt)) => {
                        UserAnswer::Given(chosen, prompt.map(|prompt| prompt.text))
                    }
                    Ok(Choosing::Skipped) => UserAnswer::Skipped,
                    Ok(Choosing::Unattended) | Err(_) => UserAnswer::Absent,
                };
                // The call may have ended meanwhile.
                let _ = answer.send(given);
            }
        };
        tokio::join!(execution, relay).0
    }

    /// Asks one question, and returns the answer. Pictures that come with the answer are added to `images`.
    async fn answer_to(
        &self,
        model_question: &ModelQuestion,
        mut is_follow_up: bool,
        images: &mut Vec<Image>,
    ) -> Result<String, CallError> {
        for _ in 0..MAX_ROUNDS {
            let (chosen, prompt) =
                match self.choose(model_question, is_follow_up, &self.context.cancel).await? {
                    Choosing::Done(chosen, prompt) => (chosen, prompt),
                    Choosing::Skipped => break,
                    Choosing::Unattended => {
                        let advice = "Nobody is there to answer.\nDecide yourself, and say what you assumed.";
                        return Err(ToolError(advice.to_owned()).into());
                    }
                };
            let mut answers: Vec<String> =
                chosen.iter().map(|&at| model_question.options[at].label.clone()).collect();
            if let Some(prompt) = prompt {
                match admit_prompt(self.conversation, &prompt, &prompt.text, &prompt.text, self.context).await
                {
                    Ok(admitted) => {
                        images.extend(admitted.content.iter().filter_map(Content::image).cloned());
                        answers.push(admitted.text());
                    }
                    // The question is asked again, so that the user can answer in other words.
                    Err(PromptRefusal::Blocked(reason)) => {
                        self.conversation.notify(Level::Warning, &reason).await;
                        is_follow_up = true;
                        continue;
                    }
                    Err(PromptRefusal::Cancelled) => return Err(CallError::Cancelled),
                }
            }
            return Ok(if answers.is_empty() { "(none of them)".to_owned() } else { answers.join("; ") });
        }
        Ok("(skipped: decide yourself)".to_owned())
    }

    /// Shows the question until the user has finished choosing, or it is withdrawn.
    async fn choose(
        &self,
        model_question: &ModelQuestion,
        mut is_follow_up: bool,
        withdrawal: &CancellationToken,
    ) -> Result<Choosing, CallError> {
        let mut is_chosen = vec![false; model_question.options.len()];
        let mut own_words = None;
        for _ in 0..MAX_ROUNDS {
            let question = Question { is_follow_up, ..question_for(model_question, &is_chosen) };
            is_follow_up = true;
            let asked = self.conversation.ask(question, withdrawal.cancelled()).await;
            let verdict = asked.map_err(|()| CallError::Cancelled)?;
            let numbered_choices = is_chosen.len() + usize::from(model_question.multi_select);
            match interpret(verdict, numbered_choices) {
                Verdict::Pick(at) if at < is_chosen.len() => {
                    is_chosen[at] = !is_chosen[at];
                    if !model_question.multi_select {
                        break;
                    }
                }
                Verdict::Pick(at) if at == is_chosen.len() && model_question.multi_select => break,
                Verdict::Reject { reason: None } => return Ok(Choosing::Skipped),
                Verdict::Prompt(prompt) => {
                    own_words = Some(prompt);
                    break;
                }
                Verdict::Unattended => return Ok(Choosing::Unattended),
                // A bare "allow" must not put an answer in the user's mouth.
                _ => {
                    self.conversation.notify(Level::Info, "Choose an answer, or write one as a prompt").await
                }
            }
        }
        Ok(Choosing::Done((0..is_chosen.len()).filter(|&at| is_chosen[at]).collect(), own_words))
    }
}

/// Turns an answer in words into a prompt, however it arrived.
/// The choices are shown with numbers, so a bare number up to `count` picks that choice.
fn interpret(verdict: Verdict, count: usize) -> Verdict {
    let prompt = match verdict {
        Verdict::Reject { reason: Some(text) } => Box::new(Prompt { text, ..Prompt::default() }),
        Verdict::Prompt(prompt) => prompt,
        other => return other,
    };
    match prompt.text.trim().parse::<usize>() {
        Ok(number) if (1..=count).contains(&number) => Verdict::Pick(number - 1),
        _ => Verdict::Prompt(prompt),
    }
}

fn question_for(model_question: &ModelQuestion, is_chosen: &[bool]) -> Question {
    let title = one_line(&model_question.question, MAX_TITLE_CHARS);
    let mut detail: Vec<String> = Vec::new();
    if title != model_question.question {
        detail.push(model_question.question.clone());
    }
    let mut labels = Vec::new();
    for ((number, option), &is_chosen) in (1..).zip(&model_question.options).zip(is_chosen) {
        let mark = if !model_question.multi_select {
            ""
        } else if is_chosen {
            "[x] "
        } else {
            "[ ] "
        };
        labels.push(format!("{mark}{}", one_line(&option.label, 50)));
        let about =
            if option.description.is_empty() { String::new() } else { format!(": {}", option.description) };
        detail.push(format!("{number}. {mark}{}{about}", option.label));
    }
    if model_question.multi_select {
        labels.push("That is all".to_owned());
        detail.push(format!("{}. That is all", labels.len()));
    }
    let own_words =
        if labels.is_empty() { "Answer as a prompt." } else { "Or answer in your own words, as a prompt." };
    detail.push(own_words.to_owned());
    let pick = |(at, label): (usize, String)| Choice {
        sentence: format!("Answer: {label}"),
        label,
        verdict: Verdict::Pick(at),
    };
    let skip = Choice::new("Skip", "Skip the question", Verdict::Reject { reason: None });
    Question {
        title,
        details: Details::of_words(&detail.join("\n")),
        choices: labels.into_iter().enumerate().map(pick).chain([skip]).collect(),
        is_question: true,
        ..Question::default()
    }
}
