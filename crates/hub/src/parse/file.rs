//! The names and types of files.

use mime_guess::Mime;

use super::field::*;
use crate::Result;

/// Workers save a file under its name, so it must not be able to lead anywhere.
pub(crate) fn file_name(name: &str) -> Result<String> {
    let name = word("name", name.into())?;
    if name.contains(['/', '\\']) || name == "." || name == ".." {
        return Err(invalid("name", format!("{name:?} is a path")).suggest("give the file's name without its folder"));
    }
    Ok(name)
}

/// What the upload says, unless that is only its client's default. Then the name's extension decides.
pub(crate) fn media_type(given: Option<&str>, name: &str) -> Result<String> {
    let defaults = ["application/octet-stream", "application/x-www-form-urlencoded"];
    let Some(given) = given.filter(|given| !defaults.contains(given)) else {
        return Ok(mime_guess::from_path(name).first_or_octet_stream().to_string());
    };
    let given = word("Content-Type", given.into())?;
    match given.parse::<Mime>() {
        Ok(_) => Ok(given),
        Err(error) => Err(invalid("Content-Type", error)),
    }
}
