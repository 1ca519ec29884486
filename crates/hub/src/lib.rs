//! The running errandry hub.
