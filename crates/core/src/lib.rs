//! The nouns of errandry and their rules.
