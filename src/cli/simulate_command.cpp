#include <dlfcn.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "cli/simulator.hpp"
#include "common/installation.hpp"

namespace tutti::cli {

void add_simulate_command(CLI::App& app) {
  const auto options = std::make_shared<SimulateOptions>();
  CLI::App* command =
      app.add_subcommand("simulate", "Time every algorithm for a call on a simulated network");
  command->add_option("collective", options->collective, "Such as alltoall")->required();
  command->add_option("--topology", options->topology, "switch, ring, mesh:16x16, torus:8x8x8, ...")
      ->capture_default_str();
  command->add_option("--bytes", options->bytes, "The vector's size or one block's, such as 64k");
  command
      ->add_option("--hosts", options->hosts,
                   fmt::format("Hosts on a switch or ring; {} unless given. Above {} on any "
                               "network, give --algorithm",
                               usual_hosts, most_hosts_for_all_algorithms))
      ->check(CLI::Range(2, simulate::most_hosts));
  command->add_option("--op", options->op, "float-sum, integer-sum, min-max, user or other")
      ->capture_default_str();
  command->add_option("--table", options->table, "The tuning table, as in TUTTI_TABLE");
  command
      ->add_option("--algorithm", options->algorithms,
                   "Only these, such as bruck,mesh-hybrid:levels=1")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      ->add_option("--max-messages", options->most_messages,
                   "Leave out algorithms that send more in all")
      ->check(CLI::Range(1L, 1L << 40))
      ->capture_default_str();
  command->callback([options] {
    const std::filesystem::path module = own_library("tutti/tools/libsimulator.so", ".");
    if (module.empty()) {
      throw std::runtime_error{
          "this build has no simulator; install SimGrid (libsimgrid-dev) and build with "
          "-Dsimulator=enabled"};
    }
    reinterpret_cast<decltype(&tutti_simulate)>(load_library(module, RTLD_NOW, "tutti_simulate"))(
        *options);
  });
}

}  // namespace tutti::cli
