// Makes the tables and plots of docs/simulation.md.
//
//   simulations TABLE PLOT_FOLDER [mesh|torus|cube|rates...]
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "common/text.hpp"
#include "report/display.hpp"
#include "report/files.hpp"
#include "report/plot.hpp"
#include "simulate/simulation.hpp"

namespace tutti {
namespace {

using namespace simulate;

constexpr long no_limit = 1L << 40;

struct Contender {
  std::string_view name;
  std::string_view pick;  ///< The model chooses the parameters that it leaves out.
};

struct Study {
  std::string_view topology;
  std::string_view plot_file;
  std::vector<std::uint64_t> sizes;
  std::vector<Contender> contenders;
};

const std::array<Study, 3> studies = {
    {{"mesh:16x16",
      "simulated-mesh.svg",
      {16, 64, 256, 512, 1024, 2048, 4096},
      {{"Direct", "mesh-hybrid:levels=0:barriers=0"},
       {"1 level", "mesh-hybrid:levels=1:barriers=0"},
       {"2 levels", "mesh-hybrid:levels=2:barriers=0"},
       {"3 levels", "mesh-hybrid:levels=3:barriers=0"},
       {"Cyclic", "mesh-hybrid:levels=4:barriers=0"}}},
     {"torus:16x16",
      "simulated-torus.svg",
      {16, 64, 256, 1024, 4096},
      {{"Direct", "mesh-hybrid:levels=0:barriers=0"},
       {"Bruck", "bruck"},
       {"Bottom-up", "torus:form=bottom-up:fold=0:barriers=0"},
       {"Folded", "torus:form=bottom-up:fold=1:barriers=0"}}},
     {"torus:8x8x8",
      "simulated-cube.svg",
      {16, 256, 1024, 4096},
      {{"Direct", "pairwise"},
       {"Bruck", "bruck"},
       {"Bottom-up", "torus:form=bottom-up:fold=0:barriers=0"}}}}};

void print_row(const std::vector<std::string>& cells) {
  fmt::print("| {} |\n", fmt::join(cells, " | "));
  std::fflush(stdout);
}

void print_heading(const std::vector<std::string>& cells) {
  fmt::print("\n");
  print_row(cells);
  print_row(std::vector<std::string>(cells.size(), "---"));
}

/// The time of the contender that the model prefers, over that of the fastest.
std::string model_verdict(const Study& study, const std::vector<Outcome>& outcomes) {
  const auto picked = std::ranges::min_element(outcomes, {}, &Outcome::predicted);
  const auto fastest = std::ranges::min_element(outcomes, {}, &Outcome::simulated);
  return fmt::format("{}, {:.2f}x",
                     study.contenders[static_cast<std::size_t>(picked - outcomes.begin())].name,
                     picked->simulated.value_or(NAN) / fastest->simulated.value_or(NAN));
}

void compare_alltoalls(const Study& study, const Table& table, const std::string& folder) {
  const Grid grid = parse_topology(study.topology).grid;
  const Layout layout = Layout::uniform(node_count(grid), 1, grid);
  Plot plot{.title = fmt::format("All-to-all on {}, simulated", study.topology),
            .x = {"Block", Unit::bytes, true},
            .y = {"Time", Unit::seconds, true}};
  std::vector<std::string> heading = {std::string{study.topology}};
  for (const Contender& contender : study.contenders) {
    plot.series.push_back({.name = heading.emplace_back(contender.name)});
  }
  plot.series.push_back(
      {.name = "Lower bound", .stroke = Stroke::dashes, .colour = darkest_colour});
  heading.insert(heading.end(), {"Bound", "Model's pick, over the best"});
  print_heading(heading);

  for (const std::uint64_t bytes : study.sizes) {
    const Simulation simulation{{Collective::alltoall, &layout, bytes}, table, no_limit};
    std::vector<Pick> picks;
    for (const Contender& contender : study.contenders) {
      picks.push_back(simulation.candidates(parse_pick(Collective::alltoall, contender.pick))[0]);
    }
    const std::vector<Outcome> outcomes = simulation.run(picks);
    std::vector<std::string> row = {format_size(bytes)};
    for (std::size_t index = 0; index < plot.series.size(); ++index) {
      const double seconds =
          index < outcomes.size() ? outcomes[index].simulated.value_or(NAN) : simulation.bound();
      plot.series[index].points.push_back({static_cast<double>(bytes), seconds});
      row.push_back(format_seconds(seconds));
    }
    row.push_back(model_verdict(study, outcomes));
    print_row(row);
  }
  write_file(fmt::format("{}/{}", folder, study.plot_file), svg_of(plot));
}

void print_rate(Collective collective, OpKind op, const Layout& layout, const Table& table) {
  // A chain needs many segments for each host before it runs at its rate.
  Problem problem{collective, &layout, is_vector(collective) ? 64U << 20 : 1U << 20};
  set_op(problem, op);
  const Simulation simulation{problem, table, no_limit};
  const std::vector<Outcome> outcomes = simulation.run({simulation.choice().pick, {}});
  const auto rate = [&](const Outcome& outcome) {
    return fmt::format("{:#.3g}", static_cast<double>(problem.bytes) * simulation.timing().tw() /
                                      outcome.simulated.value_or(NAN));
  };
  const auto bound = [&](Switch kind) {
    return fmt::format("{:#.3g}", 1 / least_volume(problem, kind));
  };
  print_row({collective == Collective::allreduce ? fmt::format("allreduce, {}", name_of(op))
                                                 : std::string{name_of(collective)},
             fmt::format("`{}`", outcomes[0].pick.algorithm->name), rate(outcomes[0]),
             bound(Switch::plain), rate(outcomes[1]), bound(Switch::computing)});
}

void compare_rates(Table table) {
  // The bounds are for links that are slower than the hosts' loops.
  for (LinkEntry& link : table.links) {
    link.model.lines.back().tw *= link.kind == Link::network ? 10 : 1;
    link.is_built_in = false;
  }
  const Layout layout = Layout::uniform(64, 1);
  print_heading({"Collective", "Tutti's choice", "Rate", "Bound", "Computing switch", "Its bound"});
  for (const Collective collective : all_collectives) {
    if (collective != Collective::barrier) {
      print_rate(collective, OpKind::float_sum, layout, table);
    }
    if (collective == Collective::allreduce) {
      print_rate(collective, OpKind::min_max, layout, table);
      print_rate(collective, OpKind::integer_sum, layout, table);
    }
  }
}

void run(const std::vector<std::string>& arguments) {
  constexpr std::array<std::string_view, 4> parts = {"mesh", "torus", "cube", "rates"};
  if (arguments.size() < 2) {
    throw InputError{"usage: simulations TABLE PLOT_FOLDER [mesh|torus|cube|rates...]"};
  }
  const Table table = read_table(arguments[0]);
  std::vector<std::string> wanted{arguments.begin() + 2, arguments.end()};
  if (wanted.empty()) {
    wanted.assign(parts.begin(), parts.end());
  }
  for (const std::string& name : wanted) {
    if (const std::size_t part = parse_name(name, parts, "part"); part < studies.size()) {
      compare_alltoalls(studies[part], table, arguments[1]);
    } else {
      compare_rates(table);
    }
  }
}

}  // namespace
}  // namespace tutti

int main(int argc, char** argv) {
  try {
    tutti::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    tutti::warn(error.what());
    return 1;
  }
}
