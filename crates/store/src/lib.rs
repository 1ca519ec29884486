//! Durable storage for errandry.
