use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let hash = tandem_declare::abi_hash(&tandem_declare::declarations(Path::new("src"))?);
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=TANDEM_ABI={hash}");
    Ok(())
}
