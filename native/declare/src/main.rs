use std::error::Error;
use std::fs;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [exports, out] = &arguments[..] else {
        return Err("usage: EXPORTS_FOLDER OUT_FOLDER".into());
    };
    let package = out.join("dev/tandem/internal");
    fs::create_dir_all(&package)?;
    let java = tandem_declare::java_class(&tandem_declare::declarations(exports)?)?;
    Ok(fs::write(package.join("NativeOps.java"), java)?)
}
