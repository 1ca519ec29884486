//! Assembles an errandry hub and serves it over HTTP.
