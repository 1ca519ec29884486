//! The NEPA advisor's skills, but for the one that reads PDFs. All that they know is in `rules.toml`.

pub mod documentation;
pub mod pathway;
mod project;
pub mod prose;
pub mod rules;
pub mod timeline;
