// The time and memory that one rank of 4096 needs to build a schedule and its dependencies: the
// worst of any variant that the model puts within twice the best, at any size.
#include <fmt/format.h>
#include <malloc.h>

#include <ctime>
#include <set>

#include "schedule/dependencies.hpp"
#include "select/candidates.hpp"

namespace {

std::size_t live_bytes = 0;
std::size_t peak_bytes = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* memory = std::malloc(bytes);
  if (memory == nullptr) {
    throw std::bad_alloc{};
  }
  live_bytes += malloc_usable_size(memory);
  peak_bytes = std::max(peak_bytes, live_bytes);
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  live_bytes -= malloc_usable_size(memory);
  std::free(memory);
}

void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

namespace tutti {
namespace {

constexpr int ranks = 4096;

struct Worst {
  void note(double figure, const std::string& whose) {
    if (figure > value) {
      *this = {figure, whose};
    }
  }
  double value = 0;
  std::string name;
};

class Survey {
 public:
  void visit(const Problem& problem) {
    const Appraiser appraiser{problem, {.table = &built_in_table(), .wire = WireKind::fabric}};
    const std::vector<Candidate> ranking = appraiser.ranking();
    for (const Candidate& entry : ranking) {
      for (const Candidate& variant : appraiser.variants({entry.pick.algorithm})) {
        if (variant.can_serve() && variant.picoseconds <= 2 * ranking.front().picoseconds) {
          measure(variant.pick, problem);
        }
      }
    }
  }

  void print(const std::string& machine) const {
    fmt::print("| {} | {} | {:.1f} ms, {} | {:.1f} MiB, {} |\n", machine, seen_.size(), time_.value,
               time_.name, memory_.value, memory_.name);
  }

 private:
  void measure(Pick pick, const Problem& problem) {
    pick.parameters.set(Key::segment, -1);
    pick.parameters.set(Key::window, -1);
    const std::string name = fmt::format("{} `{}`", name_of(problem.collective), format_pick(pick));
    if (!seen_.insert({name, problem.order}).second) {
      return;
    }
    for (const int rank : {0, ranks / 2 + 1}) {
      const std::size_t before = peak_bytes = live_bytes;
      const std::clock_t start = std::clock();
      const auto is_remote = [&](int peer) {
        return problem.layout->link(rank, peer) == Link::network;
      };
      find_dependencies(
          lowered(schedule_of(*pick.algorithm, problem, pick.parameters, rank), is_remote));
      time_.note(1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC, name);
      memory_.note(static_cast<double>(peak_bytes - before) / (1 << 20), name);
    }
  }

  std::set<std::pair<std::string, Order>> seen_;
  Worst time_;
  Worst memory_;
};

void survey_machine(std::string_view topology, int ranks_per_host) {
  const int hosts = ranks / ranks_per_host;
  const Layout layout = Layout::uniform(hosts, ranks_per_host, parse_topology(topology).grid);
  Survey survey;
  for (const Collective collective : all_collectives) {
    for (const OpKind op : {OpKind::float_sum, OpKind::integer_sum, OpKind::min_max}) {
      for (std::uint64_t bytes = 8; bytes <= 1 << 28; bytes *= 32) {
        Problem problem{collective, &layout, is_sized(collective) ? bytes : 0};
        set_op(problem, op);
        if (reduces(collective) || op == OpKind::float_sum) {
          survey.visit(problem);
        }
      }
    }
  }
  survey.print(fmt::format("`{}`, {} a host", topology, ranks_per_host));
}

}  // namespace
}  // namespace tutti

int main() {
  fmt::print("| Network and ranks | Variants | Slowest | Largest |\n|---|--:|---|---|\n");
  for (const auto& [topology, ranks_per_host] : {std::pair{"switch", 1},
                                                 {"switch", 64},
                                                 {"mesh:64x64", 1},
                                                 {"torus:16x16x16", 1},
                                                 {"torus:8x8", 64}}) {
    tutti::survey_machine(topology, ranks_per_host);
  }
}
