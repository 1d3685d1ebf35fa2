//! Regenerates what the native engine knows of real builds: its bounds for memory, and its costs for
//! time. Run it after changing the core. With `-- memory` or `-- time`, it does only that.
//!
//! ```sh
//! cargo run --example bounds
//! ```

mod memory;
mod time;

fn main() {
    let only = std::env::args().nth(1);
    let records: [(_, _, fn() -> String); 2] = [
        ("memory", "footprint/bounds.toml", memory::record),
        ("time", "speed/costs.toml", time::record),
    ];
    for (name, file, record) in records {
        if only.as_deref().is_none_or(|only| only == name) {
            let path = format!("{}/../firmware-sim/src/{file}", env!("CARGO_MANIFEST_DIR"));
            let text = format!("# Written by `cargo run --example bounds`.\n{}", record());
            std::fs::write(path, text).expect("the checkout can be written");
        }
    }
}
