// The subcommands of `tutti`. Each adds itself to the parser and runs from its callback. Bad input
// is thrown as an InputError; another failure, as CLI::RuntimeError with the exit status.
#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace tutti::cli {

inline constexpr const char* run_summary = "Run a program with Tutti, under any launcher";
/// Takes the arguments from "run" on. It returns only if it starts no program.
int run_program(int count, char** arguments);
/// Of those arguments: "run" and its options.
int count_words_before_program(int count, char* const* arguments);

void add_algorithms_command(CLI::App& app);
void add_check_command(CLI::App& app);
/// `users_command` is what follows "--", which the parser never sees.
void add_compare_command(CLI::App& app, std::vector<std::string> users_command);
void add_explain_command(CLI::App& app);
void add_simulate_command(CLI::App& app);
void add_report_command(CLI::App& app);

}  // namespace tutti::cli
