// The subcommands of `tutti`. Each adds itself to the parser and runs from its callback. Bad input
// is thrown as an InputError; another failure, as CLI::RuntimeError with the exit status.
#pragma once

namespace CLI {
class App;
}

namespace tutti::cli {

inline constexpr const char* run_summary = "Run a program with Tutti, under any launcher";
/// Takes the arguments from "run" on. It returns only if it starts no program.
int run_program(int count, char** arguments);

void add_algorithms_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_explain_command(CLI::App& app);
void add_simulate_command(CLI::App& app);
void add_report_command(CLI::App& app);

}  // namespace tutti::cli
