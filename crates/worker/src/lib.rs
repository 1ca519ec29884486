//! The claim, renew and report loop of an errandry worker.
