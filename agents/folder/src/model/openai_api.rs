//! Which of OpenAI's two APIs a server is called on, and what its refusals say about that.

use reqwest::Url;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OpenAiApi {
    /// DeepSeek wants a `reasoning_content` in each of the model's messages, even in those of earlier questions.
    ChatCompletions { needs_reasoning: bool },
    /// Nothing is stored at OpenAI, so a model's reasoning travels with the requests. Older models have none to give.
    Responses { has_reasoning: bool },
}

impl OpenAiApi {
    /// OpenAI's own models take tools only on Responses, which most compatible servers lack.
    pub fn at(url: &Url) -> Self {
        match url.host_str().is_some_and(|host| host == "api.openai.com" || host.ends_with(".api.openai.com")) {
            true => Self::Responses { has_reasoning: true },
            false => Self::ChatCompletions { needs_reasoning: false },
        }
    }

    /// What the body of a 400 asks for instead. It never leads back to an earlier choice.
    pub fn after_refusal(self, body: &str) -> Option<Self> {
        let says = |words: &str| body.to_lowercase().contains(words);
        match self {
            // A gateway in front of OpenAI passes its advice on.
            Self::ChatCompletions { .. } if says("v1/responses") => Some(Self::Responses { has_reasoning: true }),
            Self::ChatCompletions { needs_reasoning: false } if says("reasoning_content") && says("passed back") => {
                Some(Self::ChatCompletions { needs_reasoning: true })
            }
            Self::Responses { has_reasoning: true } if says("encrypted content is not supported") => {
                Some(Self::Responses { has_reasoning: false })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_openai_itself_starts_on_responses() {
        let starts_on_responses =
            |url: &str| matches!(OpenAiApi::at(&url.parse().unwrap()), OpenAiApi::Responses { .. });
        assert!(["https://api.openai.com/v1/", "https://eu.api.openai.com/v1/"].into_iter().all(starts_on_responses));
        assert!(
            !["http://127.0.0.1:11434/v1/", "https://api.openai.com.test/v1/"].into_iter().any(starts_on_responses)
        );
    }

    #[test]
    fn a_model_with_no_reasoning_is_not_asked_for_it_again() {
        let refusal = r#"{"error": {"message": "Encrypted content is not supported with this model."}}"#;
        let next = OpenAiApi::Responses { has_reasoning: true }.after_refusal(refusal).unwrap();
        assert_eq!((next, next.after_refusal(refusal)), (OpenAiApi::Responses { has_reasoning: false }, None));
    }
}
