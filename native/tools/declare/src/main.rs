//! Writes the Java sources that are generated from Rust.

mod java;

use std::error::Error;
use std::fs;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [exports, out] = &arguments[..] else {
        return Err("usage: EXPORTS_FOLDER OUT_FOLDER".into());
    };
    let classes = [
        (
            "dev.tandem.internal",
            "NativeOps",
            java::natives(&tandem_declare::declarations(exports)?),
        ),
        ("dev.tandem.internal", "Abi", java::constants()),
        ("dev.tandem.internal", "Ops", java::ops()),
        ("dev.tandem", "ElementwiseRows", java::elementwise_rows()),
        ("dev.tandem", "DTypeFacts", java::dtype_facts()),
    ];
    for (package, class, body) in classes {
        let folder = out.join(package.replace('.', "/"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{class}.java")), format!("package {package};\n\n{body}"))?;
    }
    Ok(())
}
