#include "runtime/agreement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <random>

#include "common/text.hpp"
#include "report/report_file.hpp"

namespace tutti {
namespace {

/// Plain values and texts, one after another.
class Packet {
 public:
  explicit Packet(std::string bytes = {}) : bytes_(std::move(bytes)) {}

  template <typename... Values>
  static std::string of(const Values&... values) {
    Packet packet;
    (packet.put(values), ...);
    return std::move(packet.bytes_);
  }
  template <typename... Values>
  void read(Values&... values) {
    (get(values), ...);
  }

 private:
  template <typename Value>
  void put(const Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      put(value.size());
      std::ranges::for_each(value, [this](const auto& item) { this->put(item); });
    }
  }
  template <typename Value>
  void get(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      next_ += bytes_.copy(reinterpret_cast<char*>(&value), sizeof value, next_);
    } else {
      std::size_t size = 0;
      get(size);
      value.resize(size);
      std::ranges::for_each(value, [this](auto& item) { this->get(item); });
    }
  }

  std::string bytes_;
  std::size_t next_ = 0;
};

struct Introduction {
  bool may_get_gpu_buffers = false;
  std::vector<std::string> steering;  ///< As NAME=VALUE.
  std::vector<std::string> complaints;
  std::string report_file;
  std::string table_file;
};

/// Rank 0's part. It speaks for all, so that a fault that every rank has is named once.
class Chair {
 public:
  Chair(const std::vector<std::string>& packets, Agreement& agreed)
      : ranks_(packets.size()), agreed_(agreed), notes_(agreed.notes) {
    std::vector<Whereabouts> whereabouts(packets.size());
    for (std::size_t index = 0; index < packets.size(); ++index) {
      Introduction& rank = ranks_[index];
      Packet{packets[index]}.read(whereabouts[index], rank.may_get_gpu_buffers, rank.steering,
                                  rank.complaints, rank.report_file, rank.table_file);
      agreed.host_names.emplace_back(whereabouts[index].host_name.data());
      std::ranges::copy_if(rank.complaints, std::back_inserter(notes_), [&](const auto& text) {
        return std::ranges::find(notes_, text) == notes_.end();
      });
      if (agreed.settings.report_file.empty()) {
        agreed.settings.report_file = rank.report_file;
      }
    }
    hosts = number_hosts(whereabouts);
    agreed.host_count = std::ranges::max(hosts) + 1;
    agreed.ranks_per_processor = most_ranks_per_processor(whereabouts);
    std::random_device entropy;
    agreed.job_key = std::uniform_int_distribution<std::uint64_t>{}(entropy);
    agreed.stand_aside_reason = find_reason_to_stand_aside();
  }

  std::string find_table(const std::string& prefix, std::string_view mpi_version) {
    const int other = first_rank([](const Introduction& rank) { return !rank.table_file.empty(); });
    if (other > 0) {
      notes_.push_back(fmt::format(
          "ignoring TUTTI_TABLE: rank {} has it, but only rank 0's counts; set it there", other));
    }
    FoundTable table = find_table_text(agreed_.settings, prefix, mpi_version, notes_);
    agreed_.table_file = table.file;
    return std::move(table.text);
  }

  /// Turns `hosts` into their nodes, and describes the grid; empty for a switch.
  std::string fit_topology() {
    if (agreed_.settings.topology.grid.kind == Grid::Kind::crossbar) {
      return {};
    }
    std::vector<std::string> names(static_cast<std::size_t>(agreed_.host_count));
    for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
      names[static_cast<std::size_t>(hosts[rank])] = agreed_.host_names[rank];
    }
    try {
      const FittedTopology fitted = fit(agreed_.settings.topology, names);
      for (int& host : hosts) {
        host = fitted.node_of_host[static_cast<std::size_t>(host)];
      }
      return describe(fitted.grid);
    } catch (const InputError& error) {
      notes_.push_back(fmt::format("TUTTI_TOPOLOGY: {}; assuming a switch", error.what()));
      return {};
    }
  }

  std::vector<int> hosts;  ///< By rank.

 private:
  template <typename Test>
  [[nodiscard]] int first_rank(Test test) const {
    const auto found = std::ranges::find_if(ranks_, test);
    return found == ranks_.end() ? -1 : static_cast<int>(found - ranks_.begin());
  }

  [[nodiscard]] std::string own_settings(int rank, int counterpart) const {
    const std::vector<std::string>& theirs = ranks_[static_cast<std::size_t>(counterpart)].steering;
    std::vector<std::string> own = ranks_[static_cast<std::size_t>(rank)].steering;
    std::erase_if(own, [&](auto& line) { return std::ranges::find(theirs, line) != theirs.end(); });
    return fmt::format("rank {} has {}", rank, fmt::join(own, " "));
  }

  std::string find_reason_to_stand_aside() {
    const int dissenter = first_rank(
        [&](const Introduction& rank) { return rank.steering != ranks_.front().steering; });
    std::string reason;
    if (dissenter >= 0) {
      reason = fmt::format("settings differ between ranks: {}, but {}", own_settings(0, dissenter),
                           own_settings(dissenter, 0));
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
    notes_.push_back(reason + "; all calls go to the host MPI");
    return reason;
  }

  std::vector<Introduction> ranks_;
  Agreement& agreed_;
  std::vector<std::string>& notes_;
};

std::string introduce(const Situation& situation, Settings& settings) {
  Introduction own;
  settings = parse_settings(situation.variables, own.complaints);
  settings.report_file = absolute_pattern(settings.report_file);
  if (std::error_code ignored; !settings.learn_file.empty()) {
    // The program may change its directory before the table is due.
    settings.learn_file = std::filesystem::absolute(settings.learn_file, ignored);
  }
  for (const auto& [name, value] : steering_settings(settings)) {
    own.steering.push_back(fmt::format("{}={}", name, value));
  }
  const bool may_get_gpu_buffers =
      !settings.disable && !settings.host_buffers && situation.may_get_gpu_buffers();
  return Packet::of(situation.whereabouts, may_get_gpu_buffers, own.steering, own.complaints,
                    settings.report_file, settings.table_file);
}

}  // namespace

Agreement agree(NativeMpi& job, const Situation& situation) {
  Agreement agreed;
  const std::vector<std::string> introductions = job.gather(introduce(situation, agreed.settings));
  std::string table;
  std::string grid;
  std::vector<int> hosts;
  if (job.own_index() == 0) {
    Chair chair{introductions, agreed};
    if (agreed.stand_aside_reason.empty()) {
      table = chair.find_table(situation.prefix, job.version);
      grid = chair.fit_topology();
      hosts = std::move(chair.hosts);
    }
    std::ranges::for_each(agreed.notes, warn);
  }
  const auto share = [&](auto&... values) {
    Packet{job.broadcast(Packet::of(values...))}.read(values...);
  };
  share(agreed.settings.report_file, agreed.stand_aside_reason, agreed.host_count, agreed.job_key,
        agreed.ranks_per_processor, table, grid, hosts);
  if (!agreed.stand_aside_reason.empty()) {
    return agreed;
  }
  agreed.table = load_table(table);
  if (!grid.empty()) {
    agreed.grid = parse_topology(grid).grid;
  }
  const int own_host = hosts[static_cast<std::size_t>(job.own_index())];
  const auto ranks_on_host = static_cast<int>(std::ranges::count(hosts, own_host));
  Caches caches = ranks_on_host > 1 ? situation.find_caches(ranks_on_host) : Caches{};
  if (!caches.warning.empty() && job.own_index() == 0) {
    agreed.notes.push_back(caches.warning);
    warn(agreed.notes.back());
  }
  agreed.own_cache_bytes = caches.bytes_per_rank;
  caches.own.host = own_host;
  agreed.places = all_gather(job, caches.own);
  return agreed;
}

}  // namespace tutti
