//! Compiles Jolt and its driver.

use std::error::Error;
use std::path::PathBuf;

/// Jolt's files are compiled in this many lots, which is several times as fast as one by one.
const LOTS: usize = 4;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/jolt.cpp");
    let packages = cargo_metadata::MetadataCommand::new().exec()?.packages;
    let carrier = packages.iter().find(|package| package.name == "joltc-sys").ok_or("joltc-sys is not fetched")?;
    let root = carrier.manifest_path.with_file_name("JoltC/JoltPhysics");
    let sources = glob::glob(&format!("{}/Jolt/**/*.cpp", glob::Pattern::escape(root.as_str())))?;
    let sources = sources.collect::<Result<Vec<_>, _>>()?;

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").opt_level(3).warnings(false).flag("-march=native").define("NDEBUG", None);
    for (number, lot) in sources.chunks(sources.len().div_ceil(LOTS)).enumerate() {
        let path = PathBuf::from(std::env::var("OUT_DIR")?).join(format!("lot{number}.cpp"));
        std::fs::write(&path, lot.iter().map(|source| format!("#include {source:?}\n")).collect::<String>())?;
        build.file(path);
    }
    build.include(root).file("src/jolt.cpp").compile("jolt");
    Ok(())
}
