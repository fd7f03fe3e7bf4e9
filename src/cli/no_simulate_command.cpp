// Stands for `tutti simulate` in a build without SimGrid.
#include <CLI/CLI.hpp>
#include <stdexcept>

#include "cli/commands.hpp"

namespace tutti::cli {

void add_simulate_command(CLI::App& app) {
  app.add_subcommand("simulate", "Not in this build, which lacks SimGrid")
      ->allow_extras()
      ->callback([] {
        throw std::runtime_error{
            "this build has no simulator; install SimGrid (libsimgrid-dev) and build with "
            "-Dsimulator=enabled"};
      });
}

}  // namespace tutti::cli
