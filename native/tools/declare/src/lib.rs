//! Reads the `Java_*` exports and declares them for Java, so that the declarations exist once.

use std::error::Error;
use std::fs;
use std::path::Path;

use syn::{FnArg, Item, ItemFn, Pat, ReturnType, Type};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PREFIX: &str = "Java_dev_tandem_internal_NativeOps_";

/// One Java declaration for each export under `folder`, sorted.
pub fn declarations(folder: &Path) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            all.extend(declarations(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let found = declare_source(&fs::read_to_string(&path)?);
            all.extend(found.map_err(|cause| format!("{}: {cause}", path.display()))?);
        }
    }
    all.sort();
    Ok(all)
}

fn declare_source(source: &str) -> Result<Vec<String>> {
    let functions = syn::parse_file(source)?.items.into_iter().filter_map(|item| match item {
        Item::Fn(function) if function.sig.ident.to_string().starts_with("Java_") => Some(function),
        _ => None,
    });
    functions.map(|function| declare(&function)).collect()
}

fn declare(function: &ItemFn) -> Result<String> {
    let symbol = function.sig.ident.to_string();
    // JNI escapes an underscore in a name, so a plain one would never link.
    let name = symbol.strip_prefix(PREFIX).filter(|name| !name.contains('_'));
    let name = name.ok_or(format!("{symbol} must be {PREFIX} and a camel-case name"))?;
    if function.sig.abi.is_none() || !function.attrs.iter().any(|a| a.path().is_ident("unsafe")) {
        return Err(format!("{symbol} must be #[unsafe(no_mangle)] and extern \"system\"").into());
    }
    let mut parameters = Vec::new();
    // The first two are the environment and the class.
    for argument in function.sig.inputs.iter().skip(2) {
        let FnArg::Typed(typed) = argument else { continue };
        let Pat::Ident(name) = &*typed.pat else {
            return Err(format!("{symbol}: name each parameter").into());
        };
        parameters.push(format!("{} {}", java_type(&typed.ty)?, name.ident));
    }
    let result = match &function.sig.output {
        ReturnType::Default => "void",
        ReturnType::Type(_, result) => java_type(result)?,
    };
    Ok(format!("{result} {name}({})", parameters.join(", ")))
}

fn java_type(rust: &Type) -> Result<&'static str> {
    let Type::Path(path) = rust else { return Err("an export takes only JNI's types".into()) };
    let name = path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    Ok(match name.as_str() {
        "jboolean" => "boolean",
        "jint" => "int",
        "jlong" => "long",
        "jdouble" => "double",
        "JByteArray" => "byte[]",
        "JShortArray" => "short[]",
        "JIntArray" => "int[]",
        "JLongArray" => "long[]",
        "JFloatArray" => "float[]",
        "JDoubleArray" => "double[]",
        "JString" => "String",
        "JObject" => "Object",
        "JByteBuffer" => "java.nio.ByteBuffer",
        other => return Err(format!("{other} has no Java type").into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn export(name: &str, parameter: &str) -> String {
        format!(
            "#[unsafe(no_mangle)] pub extern \"system\" fn {PREFIX}{name}\
             (env: EnvUnowned, _: JClass, {parameter}) -> JLongArray<'l> {{}}"
        )
    }

    #[test]
    fn declares_an_export_with_its_types() {
        let [long, int] = ["n: jlong", "n: jint"].map(|p| declare_source(&export("f", p)).unwrap());
        assert_eq!(long, ["long[] f(long n)"]);
        assert_eq!(int, ["long[] f(int n)"]);
    }

    #[test]
    fn refuses_what_would_not_link() {
        assert!(declare_source(&export("snake_case", "n: jlong")).is_err());
        assert!(declare_source(&export("f", "n: usize")).is_err());
        assert!(declare_source(&format!("fn {PREFIX}f() {{}}")).is_err());
    }
}
