//! Putting the model's questions to the user, one at a time.

use super::approval_wording::MAX_TITLE_CHARS;
use super::error::CallError;
use super::scheduler::Scheduler;
use crate::agent::conversation::prompts::{PromptRefusal, admit_prompt};
use crate::api::text::one_line;
use crate::api::{Action, Choice, Content, Details, Image, Level, ModelQuestion, Prompt, Question, Verdict};
use crate::tools::{Invocation, ToolError, ToolOutput};

/// A program that always takes the first choice would tick it and untick it for ever.
const MAX_ROUNDS: usize = 51;

impl Scheduler<'_> {
    pub(in crate::agent) async fn ask_questions(
        &self,
        inquiries: &[ModelQuestion],
        invocation: Box<dyn Invocation>,
        action: &Action,
    ) -> Result<ToolOutput, CallError> {
        let mut output = self.execute(invocation, action, self.context).await?;
        for (at, inquiry) in inquiries.iter().enumerate() {
            self.conversation.announce("permission_prompt", &inquiry.question);
            let answer = self.answer_to(inquiry, at > 0, &mut output.images).await?;
            output.text += &format!("\n{}\n> {answer}", inquiry.question);
        }
        Ok(output)
    }

    /// Pictures that come with the answer are added to `images`.
    async fn answer_to(
        &self,
        inquiry: &ModelQuestion,
        mut is_follow_up: bool,
        images: &mut Vec<Image>,
    ) -> Result<String, CallError> {
        let mut is_chosen = vec![false; inquiry.options.len()];
        let mut rounds = 0..MAX_ROUNDS;
        let own_words = loop {
            if rounds.next().is_none() {
                break None;
            }
            let question = Question {
                is_follow_up: std::mem::replace(&mut is_follow_up, true),
                ..question_for(inquiry, &is_chosen)
            };
            let asked = self.conversation.ask(question, self.context.cancel.cancelled()).await;
            match interpret(
                asked.map_err(|()| CallError::Cancelled)?,
                is_chosen.len() + usize::from(inquiry.multi_select),
            ) {
                Verdict::Pick(at) if at < is_chosen.len() => {
                    is_chosen[at] ^= true;
                    if !inquiry.multi_select {
                        break None;
                    }
                }
                Verdict::Pick(at) if at == is_chosen.len() && inquiry.multi_select => break None,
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
        let chosen = inquiry.options.iter().zip(is_chosen).filter(|(_, is_chosen)| *is_chosen);
        let answers: Vec<String> = chosen.map(|(option, _)| option.label.clone()).chain(own_words).collect();
        Ok(if answers.is_empty() { "(none of them)".to_owned() } else { answers.join("; ") })
    }
}

/// Words are a prompt however they arrive. The answers are shown with numbers, so a bare one up to `count` picks that.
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

fn question_for(inquiry: &ModelQuestion, is_chosen: &[bool]) -> Question {
    let title = one_line(&inquiry.question, MAX_TITLE_CHARS);
    let mut detail: Vec<String> =
        (title != inquiry.question).then(|| inquiry.question.clone()).into_iter().collect();
    let mut labels = Vec::new();
    for ((number, option), &is_chosen) in (1..).zip(&inquiry.options).zip(is_chosen) {
        let mark = if !inquiry.multi_select {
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
    if inquiry.multi_select {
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
