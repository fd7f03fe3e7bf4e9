#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <iostream>

#include "cli/commands.hpp"
#include "common/text.hpp"

namespace {

constexpr int failed = 1;
constexpr int misused = 2;

int run(int argc, char** argv) {
  using namespace tutti::cli;
  if (argc > 1 && std::string_view{argv[1]} == "run") {
    return run_program(argc - 1, argv + 1);
  }
  CLI::App app{"Runs MPI programs with Tutti, shows its reports, and examines its algorithms.",
               "tutti"};
  app.set_version_flag("--version", "tutti " TUTTI_VERSION_TEXT);
  app.require_subcommand(0, 1);
  app.add_subcommand("run", run_summary);
  char** const end = argv + argc;
  char** const dashes = argc > 1 && std::string_view{argv[1]} == "compare"
                            ? std::find(argv, end, std::string_view{"--"})
                            : end;
  add_compare_command(app, {std::min(dashes + 1, end), end});
  add_algorithms_command(app);
  add_check_command(app);
  add_report_command(app);
  add_explain_command(app);
  add_simulate_command(app);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    throw tutti::InputError{error.what() + ("; see `tutti " + command + "--help`")};
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return misused;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const tutti::InputError& error) {
    tutti::warn(error.what());
    return misused;
  } catch (const std::exception& error) {
    tutti::warn(error.what());
    return failed;
  }
}
