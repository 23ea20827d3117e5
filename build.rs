//! Hands the stub to maturin, which can place a file inside the package only from `OUT_DIR`.

use std::{env, fs, io, path::Path};

const STUB: &str = "stubs/shelfcore/_core.pyi";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={STUB}");
    let out_dir = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::copy(STUB, Path::new(&out_dir).join("_core.pyi")).map(drop)
}
