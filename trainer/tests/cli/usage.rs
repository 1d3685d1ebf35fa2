//! What every command shares.

use crate::support::Folder;

#[test]
fn bad_usage_exits_with_2_and_still_prints_json() {
    let refusal = Folder::new().run("--json --no-such-flag").exits(2).says("--no-such-flag");
    assert!(refusal.json()["error"].is_string());
}
