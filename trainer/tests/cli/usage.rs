//! What every command shares.

use crate::support::Folder;

#[test]
fn bad_usage_exits_with_2_and_still_prints_json() {
    let refusal = Folder::new().run("--json --no-such-flag").exits(2).says("--no-such-flag");
    assert!(refusal.json()["error"].is_string());
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_boards() {
    let folder = Folder::new();
    folder.write("script", folder.run("completions bash").exits(0).stdout);
    let complete = r#"source ./script; COMP_WORDS=(motenet "$@"); COMP_CWORD=$#
        _motenet motenet "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[*]}""#;
    let cases = [("exp", "export"), ("run --res", "--resume"), ("sim --board te", "teensy40")];
    for (typed, offered) in cases {
        let mut bash = folder.tool("bash -c");
        bash.args([complete, "bash"]).args(typed.split(' '));
        let printed = crate::support::Finished::of(&mut bash).exits(0).stdout;
        assert_eq!(printed, format!("{offered}\n"));
    }
}
