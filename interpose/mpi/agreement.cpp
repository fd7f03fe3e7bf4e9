#include "mpi/agreement.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "common/text.hpp"
#include "mpi/gpu.hpp"
#include "report/files.hpp"
#include "topology/processors.hpp"

namespace tutti::mpi {
namespace {

struct Introduction {
  Whereabouts whereabouts;
  std::uint64_t random = 0;
  std::size_t settings_hash = 0;
  bool has_complaints = false;
  bool may_get_gpu_buffers = false;
  bool wants_report = false;
};

std::string spelt_out(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    text += fmt::format("{}={}\n", name, value);
  }
  return text;
}

/// The back end lies in PREFIX/LIBDIR/tutti.
std::string installation_prefix() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&installation_prefix), &info);
  std::filesystem::path folder = std::filesystem::path{info.dli_fname}.parent_path().parent_path();
  for ([[maybe_unused]] const auto& level : std::filesystem::path{TUTTI_LIBDIR}) {
    folder = folder.parent_path();
  }
  return folder;
}

class Negotiation {
 public:
  Negotiation(Company& job, std::string_view mpi_version)
      : job_(job), mpi_version_(mpi_version), is_first_(job.own_index() == 0) {}

  Agreement run() && {
    agreed_.settings = parse_settings(tutti_variables(environ), complaints_);
    introduce();
    collect_complaints();
    settle_report();
    agreed_.stand_aside_reason = find_reason_to_stand_aside();
    if (agreed_.stand_aside_reason.empty()) {
      const FoundTable table = is_first_ ? find_table_text(agreed_.settings, installation_prefix(),
                                                           mpi_version_, complaints_)
                                         : FoundTable{};
      agreed_.table = load_table(broadcast_text(job_.comm(), table.text));
      agreed_.table_file = table.file;
      place_ranks();
    }
    if (is_first_) {
      std::ranges::for_each(complaints_, warn);
      agreed_.notes = complaints_;
    }
    return std::move(agreed_);
  }

 private:
  template <typename Test>
  [[nodiscard]] int first_rank(Test test) const {
    const auto found = std::ranges::find_if(ranks_, test);
    return found == ranks_.end() ? -1 : static_cast<int>(found - ranks_.begin());
  }

  void introduce() {
    const Settings& settings = agreed_.settings;
    steering_ = spelt_out(steering_settings(settings));
    ranks_ =
        all_gather(job_, Introduction{
                             .whereabouts = find_whereabouts(),
                             .random = std::uniform_int_distribution<std::uint64_t>{}(entropy_),
                             .settings_hash = std::hash<std::string>{}(steering_),
                             .has_complaints = !complaints_.empty(),
                             .may_get_gpu_buffers = !settings.disable && !settings.host_buffers &&
                                                    may_get_gpu_buffers(),
                             .wants_report = !settings.report_file.empty(),
                         });
    std::vector<Whereabouts> whereabouts;
    for (const Introduction& rank : ranks_) {
      whereabouts.push_back(rank.whereabouts);
    }
    hosts_ = number_hosts(whereabouts);
    agreed_.host_count = std::ranges::max(hosts_) + 1;
    agreed_.ranks_per_processor = most_ranks_per_processor(whereabouts);
    agreed_.job_key = ranks_.front().random;
  }

  /// Rank 0 speaks for all, so that a fault that every rank has is named once.
  void collect_complaints() {
    if (first_rank(&Introduction::has_complaints) < 0) {
      return;
    }
    const std::string own = fmt::to_string(fmt::join(complaints_, "\n"));
    for (const std::string& text : gather_texts(job_.comm(), own)) {
      for (const std::string_view complaint : split(text, "\n")) {
        if (std::ranges::find(complaints_, complaint) == complaints_.end()) {
          complaints_.emplace_back(complaint);
        }
      }
    }
  }

  void settle_report() {
    if (first_rank(&Introduction::wants_report) < 0) {
      return;
    }
    std::string& file = agreed_.settings.report_file;
    file = absolute_pattern(file);
    for (const std::string& wanted : gather_texts(job_.comm(), file)) {
      file = file.empty() ? wanted : file;
    }
    file = broadcast_text(job_.comm(), file);
  }

  std::string describe_difference(int other) {
    const std::vector<std::string> texts = gather_texts(job_.comm(), steering_);
    std::string difference;
    const auto list_own = [&](int rank, int counterpart) {
      const auto theirs = split(texts[static_cast<std::size_t>(counterpart)], "\n");
      auto own = split(texts[static_cast<std::size_t>(rank)], "\n");
      std::erase_if(own,
                    [&](auto line) { return std::ranges::find(theirs, line) != theirs.end(); });
      return fmt::format("rank {} has {}", rank,
                         own.empty() ? "the default" : fmt::to_string(fmt::join(own, " ")));
    };
    if (is_first_) {
      difference = fmt::format("settings differ between ranks: {}, but {}", list_own(0, other),
                               list_own(other, 0));
    }
    return broadcast_text(job_.comm(), difference);
  }

  std::string find_reason_to_stand_aside() {
    const int dissenter = first_rank([&](const Introduction& rank) {
      return rank.settings_hash != ranks_.front().settings_hash;
    });
    std::string reason;
    if (dissenter >= 0) {
      reason = describe_difference(dissenter);
    } else if (agreed_.settings.disable) {
      return "TUTTI_DISABLE is set";
    } else if (const int rank = first_rank(&Introduction::may_get_gpu_buffers); rank >= 0) {
      reason = fmt::format(
          "rank {} has a GPU and a GPU-aware MPI (TUTTI_HOST_BUFFERS=1 promises that no collective "
          "gets GPU memory)",
          rank);
    } else {
      return {};
    }
    complaints_.push_back(reason + "; all calls go to the host MPI");
    return reason;
  }

  /// The node of each host. Rank 0 alone reads the coordinates file.
  std::vector<int> fit_topology() {
    std::vector<int> nodes(static_cast<std::size_t>(agreed_.host_count));
    std::iota(nodes.begin(), nodes.end(), 0);
    std::string grid;
    if (is_first_ && agreed_.settings.topology.grid.kind != Grid::Kind::crossbar) {
      std::vector<std::string> names(nodes.size());
      for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        names[static_cast<std::size_t>(hosts_[rank])] = ranks_[rank].whereabouts.host_name.data();
      }
      try {
        const FittedTopology fitted = fit(agreed_.settings.topology, names);
        grid = describe(fitted.grid);
        nodes = fitted.node_of_host;
      } catch (const InputError& error) {
        complaints_.push_back(fmt::format("TUTTI_TOPOLOGY: {}; assuming a switch", error.what()));
      }
    }
    if (grid = broadcast_text(job_.comm(), grid); !grid.empty()) {
      agreed_.grid = parse_topology(grid).grid;
      require_success(PMPI_Bcast(nodes.data(), agreed_.host_count, MPI_INT, 0, job_.comm()),
                      "MPI_Bcast");
    }
    return nodes;
  }

  void place_ranks() {
    const std::vector<int> nodes = fit_topology();
    const auto ranks_on_host = static_cast<int>(
        std::ranges::count(hosts_, hosts_[static_cast<std::size_t>(job_.own_index())]));
    const Caches found = ranks_on_host > 1 ? find_caches(ranks_on_host) : Caches{};
    agreed_.own_cache_bytes = found.bytes_per_rank;
    agreed_.places = all_gather(job_, found.own);
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      agreed_.places[rank].host = nodes[static_cast<std::size_t>(hosts_[rank])];
    }
  }

  Company& job_;
  std::string_view mpi_version_;
  bool is_first_;
  std::random_device entropy_;
  Agreement agreed_;
  std::vector<std::string> complaints_;
  std::string steering_;
  std::vector<Introduction> ranks_;
  std::vector<int> hosts_;
};

}  // namespace

Agreement agree(Company& job, std::string_view mpi_version) {
  return Negotiation{job, mpi_version}.run();
}

std::string broadcast_text(MPI_Comm comm, std::string text) {
  auto length = static_cast<int>(text.size());
  require_success(PMPI_Bcast(&length, 1, MPI_INT, 0, comm), "MPI_Bcast");
  text.resize(static_cast<std::size_t>(length));
  require_success(PMPI_Bcast(text.data(), length, MPI_CHAR, 0, comm), "MPI_Bcast");
  return text;
}

std::vector<std::string> gather_texts(MPI_Comm comm, const std::string& text) {
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &size);
  const auto length = static_cast<int>(text.size());
  std::vector<int> lengths(static_cast<std::size_t>(rank == 0 ? size : 0));
  require_success(PMPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, comm),
                  "MPI_Gather");
  std::vector<int> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string joined(static_cast<std::size_t>(starts.back()), '\0');
  require_success(PMPI_Gatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(),
                               starts.data(), MPI_CHAR, 0, comm),
                  "MPI_Gatherv");
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    texts.emplace_back(joined.data() + starts[index], joined.data() + starts[index + 1]);
  }
  return texts;
}

}  // namespace tutti::mpi
