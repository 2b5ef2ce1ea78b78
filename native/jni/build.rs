use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let exports = tandem_declare::declarations(Path::new("src"))?.concat();
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=TANDEM_EXPORTS={exports}");
    Ok(())
}
