//! This module puts the model's questions to the user, one at a time.

use super::approval_wording::MAX_TITLE_CHARS;
use super::error::CallError;
use super::scheduler::Scheduler;
use crate::agent::conversation::prompts::{PromptRefusal, admit_prompt};
use crate::api::text::one_line;
use crate::api::{Action, Choice, Content, Details, Image, Level, ModelQuestion, Prompt, Question, Verdict};
use crate::tools::{Invocation, ToolError, ToolOutput};

/// How often one question is asked at most.
/// A program that always takes the first choice would otherwise tick it and untick it for ever.
const MAX_ROUNDS: usize = 51;

impl Scheduler<'_> {
    pub(in crate::agent) async fn ask_questions(
        &self,
        questions: &[ModelQuestion],
        invocation: Box<dyn Invocation>,
        action: &Action,
    ) -> Result<ToolOutput, CallError> {
        let mut output = self.execute(invocation, action, self.context).await?;
        for (at, model_question) in questions.iter().enumerate() {
            self.conversation.announce("permission_prompt", &model_question.question);
            let answer = self.answer_to(model_question, at > 0, &mut output.images).await?;
            output.text += &format!("\n{}\n> {answer}", model_question.question);
        }
        Ok(output)
    }

    /// Asks one question, and returns the answer. Pictures that come with the answer are added to `images`.
    async fn answer_to(
        &self,
        model_question: &ModelQuestion,
        mut is_follow_up: bool,
        images: &mut Vec<Image>,
    ) -> Result<String, CallError> {
        let mut is_chosen = vec![false; model_question.options.len()];
        let mut rounds = 0..MAX_ROUNDS;
        let own_words = loop {
            if rounds.next().is_none() {
                break None;
            }
            let question = Question { is_follow_up, ..question_for(model_question, &is_chosen) };
            is_follow_up = true;
            let asked = self.conversation.ask(question, self.context.cancel.cancelled()).await;
            let verdict = asked.map_err(|()| CallError::Cancelled)?;
            let numbered_choices = is_chosen.len() + usize::from(model_question.multi_select);
            match interpret(verdict, numbered_choices) {
                Verdict::Pick(at) if at < is_chosen.len() => {
                    is_chosen[at] = !is_chosen[at];
                    if !model_question.multi_select {
                        break None;
                    }
                }
                Verdict::Pick(at) if at == is_chosen.len() && model_question.multi_select => break None,
                Verdict::Reject { reason: None } => return Ok("(skipped: decide yourself)".to_owned()),
                Verdict::Prompt(prompt) => {
                    match admit_prompt(self.conversation, &prompt, &prompt.text, &prompt.text, self.context)
                        .await
                    {
                        Ok(admitted) => {
                            images.extend(admitted.content.iter().filter_map(Content::image).cloned());
                            break Some(admitted.text());
                        }
                        // The question is asked again, so that the user can answer in other words.
                        Err(PromptRefusal::Blocked(reason)) => {
                            self.conversation.notify(Level::Warning, &reason).await
                        }
                        Err(PromptRefusal::Cancelled) => return Err(CallError::Cancelled),
                    }
                }
                Verdict::Unattended => {
                    return Err(ToolError(
                        "Nobody is there to answer.\nDecide yourself, and say what you assumed.".to_owned(),
                    )
                    .into());
                }
                // A bare "allow" must not put an answer in the user's mouth.
                _ => {
                    self.conversation.notify(Level::Info, "Choose an answer, or write one as a prompt").await
                }
            }
        };
        let chosen = model_question.options.iter().zip(is_chosen).filter(|(_, is_chosen)| *is_chosen);
        let answers: Vec<String> = chosen.map(|(option, _)| option.label.clone()).chain(own_words).collect();
        Ok(if answers.is_empty() { "(none of them)".to_owned() } else { answers.join("; ") })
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
    detail.push("Or answer in your own words, as a prompt.".to_owned());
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
