//! The `motenet` command.

fn main() -> std::process::ExitCode {
    motenet::cli::main()
}
