//! Generates the list of registrations, so that a new rung needs only a new file.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rungs");
    let mut ids = Vec::new();
    for entry in fs::read_dir("rungs")? {
        let name = entry?.file_name();
        ids.extend(name.to_string_lossy().strip_suffix(".toml").map(str::to_owned));
    }
    ids.sort();
    let format_entry = |id| {
        format!(
            r#"("{id}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rungs/{id}.toml"))),"#
        )
    };
    let list = format!("&[{}]", ids.iter().map(format_entry).collect::<String>());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("rungs.rs"), list)?)
}
