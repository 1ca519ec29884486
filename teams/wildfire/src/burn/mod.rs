//! The burn analyst's skills.

pub mod boundary;
mod classes;
mod map;
pub mod perimeter;
mod scan;
mod scene;
mod sectors;
pub mod sensor;
pub mod severity;
pub mod soil;
