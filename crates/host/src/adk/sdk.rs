//! The Python SDK inside the binary, so that the user's Python needs only ADK, and the two versions always agree.

use std::path::{Path, PathBuf};
use std::{fs, io};

macro_rules! embedded {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../../../sdk/python/errandry/", $name)))),*]
    };
}

/// They are listed, since a whole folder would bring Python's caches along.
const FILES: &[(&str, &str)] = embedded! {
    "__init__.py" "_adk/__init__.py" "_adk/answer.py" "_adk/framework.py" "_adk/message.py" "_adk/observer.py"
    "_adk/service.py" "_background.py" "_blocking.py" "_claim.py" "_client.py" "_connection.py" "_errors.py"
    "_files.py" "_handler.py" "_hold.py" "_holding.py" "_hubs.py" "_identity.py" "_log.py" "_loop.py" "_options.py"
    "_records.py" "_results.py" "_runner.py" "_settings.py" "_worker.py"
};

/// Writes the package into `folder`, and returns the script beside it that starts an agent.
pub(super) fn unpack(folder: &Path) -> io::Result<PathBuf> {
    let (package, script) = (folder.join("errandry"), folder.join("errandry_adk.py"));
    fs::create_dir_all(package.join("_adk"))?;
    for (name, text) in FILES {
        fs::write(package.join(name), text)?;
    }
    fs::write(&script, include_str!("launch.py"))?;
    Ok(script)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_module_of_the_sdk_is_listed() {
        let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../sdk/python/errandry");
        let entries = [package.clone(), package.join("_adk")].into_iter().flat_map(|it| fs::read_dir(it).unwrap());
        for path in entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("py".as_ref())) {
            assert!(FILES.iter().any(|(name, _)| package.join(name) == path), "add {} to FILES", path.display());
        }
    }
}
