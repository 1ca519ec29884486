//! The REST routes of errandry.
