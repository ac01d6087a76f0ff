//! The `bzlgen` command.

#[global_allocator]
static ALLOCATOR: bzlgen::Allocator = bzlgen::Allocator;

fn main() -> std::process::ExitCode {
    bzlgen::main()
}
