// Every all-to-all on a mesh or torus, with and without barriers, beside the host MPI and Tutti's
// own choice. It prints a Markdown table of median milliseconds.
//
//   scripts/hosts mesh:4x4 1 20mbit -x TUTTI_TOPOLOGY=mesh:4x4 build/bench/grids [PICK...]
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "common/text.hpp"
#include "harness/job.hpp"
#include "harness/race.hpp"
#include "report/display.hpp"
#include "select/settings.hpp"

namespace tutti::bench {
namespace {

/// A shaped link allows a burst after each pause, so all contenders make equally many calls a
/// round.
Effort effort_for(std::uint64_t bytes, int rounds) {
  return {.rounds = rounds,
          .calls_per_round = std::clamp((16 << 10) / static_cast<int>(bytes), 2, 10)};
}

std::vector<std::string> all_picks() {
  const char* topology = std::getenv("TUTTI_TOPOLOGY");
  const Grid grid = parse_topology(topology == nullptr ? "switch" : topology).grid;
  if (node_count(grid) != size_of(MPI_COMM_WORLD) || node_count(grid) < 2) {
    throw InputError{"set TUTTI_TOPOLOGY to a mesh or torus with one node for each rank"};
  }
  const Layout layout = Layout::uniform(node_count(grid), 1, grid);
  const Problem problem{.collective = Collective::alltoall, .layout = &layout, .bytes = 4 << 10};
  std::vector<std::string> picks;
  for (const std::string_view name : {"pairwise", "bruck", "mesh-hybrid", "torus"}) {
    const Algorithm* algorithm = find_algorithm(problem.collective, name);
    for (const Parameters& variant : variants_of(*algorithm, problem)) {
      picks.push_back(format_pick({algorithm, variant}));
    }
  }
  return picks;
}

int run(const std::vector<std::string>& arguments) {
  std::vector<Contender> contenders = {{Side::host}, {Side::tutti}};
  std::vector<std::string> rows = {"| Host MPI |", "| Tutti's choice |"};
  for (const std::string& pick : arguments.empty() ? all_picks() : arguments) {
    contenders.push_back({Side::tutti, pick});
    rows.push_back(fmt::format("| `{}` |", pick));
  }
  std::string heading = "| Block |";
  std::string rule = "|---|";
  std::string speedups = "| Speed-up of the choice |";
  std::string choices;
  bool is_right = true;
  for (std::uint64_t bytes = 64; bytes <= 16 << 10; bytes *= 4) {
    Workload workload({Collective::alltoall, bytes}, MPI_COMM_WORLD);
    const std::vector<Standing> standings = race(workload, contenders, effort_for(bytes, 3));
    for (std::size_t row = 0; const Standing& standing : standings) {
      is_right &= standing.is_right;
      rows[row++] += standing.seconds.empty()
                         ? " |"
                         : fmt::format(" {:.1f} |", 1e3 * median_of(standing.seconds));
    }
    // Many ranks on few cores are noisy, so the speed-up comes from a longer race of two.
    const std::vector<Standing> duel =
        race(workload, {{Side::host}, {Side::tutti}}, effort_for(bytes, 15));
    const Standing& chosen = duel[1];
    heading += fmt::format(" {} |", format_size(bytes));
    rule += "--:|";
    speedups += fmt::format(" {:.2f}x |", speedup_of(chosen, duel[0]).median);
    choices += fmt::format("- {}: {}:{}, {} served\n", format_size(bytes), chosen.algorithm,
                           chosen.parameters, format_share(chosen.calls_served, chosen.calls));
  }
  say(fmt::format("{}\n{}\n{}\n{}\n\n{}{}", heading, rule, fmt::join(rows, "\n"), speedups, choices,
                  is_right ? "" : "WRONG RESULT\n"));
  return is_right ? 0 : 1;
}

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) {
  return tutti::bench::run_job("grids", argc, argv, tutti::bench::run);
}
