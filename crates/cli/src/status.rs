//! The exit status of a command that ran to completion. A failed command returns an error instead.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Exit status 0.
    Accepted,
    /// Exit status 1: some result was not accepted.
    Rejected,
}

impl Status {
    pub fn from_accepted(is_accepted: bool) -> Status {
        if is_accepted {
            Status::Accepted
        } else {
            Status::Rejected
        }
    }
}
