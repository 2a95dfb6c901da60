fn main() -> std::process::ExitCode {
    emend::main()
}
