//! Questions that come to a session's user from outside its agent.

use super::SessionHandle;
use super::messages::{AskUser, WithdrawQuestion};
use crate::domain::sessions::questions::{Answers, Question};
use crate::util::ids;

/// Takes the question back when nobody waits for its answer any more.
struct Withdraw<'a>(&'a SessionHandle, String);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        self.0.tell(WithdrawQuestion(std::mem::take(&mut self.1)));
    }
}

impl SessionHandle {
    /// `None` if the session has no run, or the run ends first.
    pub async fn ask_user(&self, questions: Vec<Question>) -> Option<Answers> {
        let request_id = ids::fresh();
        let _withdraw = Withdraw(self, request_id.clone());
        self.ask(AskUser { request_id, questions }).await.ok()?.await.ok()
    }
}
