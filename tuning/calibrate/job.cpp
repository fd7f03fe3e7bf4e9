#include "calibrate/job.hpp"

#include <fmt/format.h>
#include <tutti.h>

#include <thread>

#include "common/text.hpp"
#include "harness/timing.hpp"
#include "harness/workload.hpp"
#include "topology/processors.hpp"

namespace tutti::calibrate {
namespace {

template <typename Plain>
std::vector<Plain> from_all_ranks(const Plain& own) {
  std::vector<Plain> all(static_cast<std::size_t>(bench::size_of(MPI_COMM_WORLD)));
  PMPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
  return all;
}

Layout find_layout(const Topology& topology) {
  const std::vector<Whereabouts> ranks = from_all_ranks(find_whereabouts());
  const Caches caches = find_caches(1);
  if (!caches.warning.empty()) {
    warn(caches.warning);
  }
  std::vector<Place> places = from_all_ranks(caches.own);
  const std::vector<int> hosts = number_hosts(ranks);
  std::vector<std::string> names;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (static_cast<std::size_t>(hosts[rank]) == names.size()) {
      names.emplace_back(ranks[rank].host_name.data());
    }
  }
  FittedTopology fitted = fit({}, names);
  try {
    // Only rank 0 need be able to read the coordinates, and only its grid steers anything.
    fitted = fit(topology, names);
  } catch (const InputError&) {
    // The library has said why, and treats the network as a switch too.
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    places[rank].host = fitted.node_of_host[static_cast<std::size_t>(hosts[rank])];
  }
  return Layout{places, fitted.grid};
}

/// Runs an all-gather that every job can, and says whether Tutti served it.
bool probe(std::string_view pick) {
  constexpr Collective collective = Collective::allgather;
  const bench::Workload workload{{.collective = collective, .bytes = 8}, MPI_COMM_WORLD};
  if (!force(MPI_COMM_WORLD, collective, parse_pick(collective, pick))) {
    return false;
  }
  workload.call(bench::Side::tutti);
  return bench::holds_everywhere(*tutti_last_transport() != '\0', MPI_COMM_WORLD);
}

}  // namespace

Job::Job(const Settings& settings)
    : layout(find_layout(settings.topology)),
      is_wire_forced(settings.transport != TransportSetting::automatic),
      ranks_per_processor(most_ranks_per_processor(from_all_ranks(find_whereabouts()))) {
  if (!probe("ring")) {
    throw InputError{
        "Tutti is standing aside in this job, so there is nothing to calibrate; unset "
        "TUTTI_DISABLE, or see its message above"};
  }
  wire = from_first_rank(parse_wire(tutti_last_transport()));
  has_shared_memory = !is_wire_forced && (layout.host_count() > 1 || wire == WireKind::none);
  if (has_shared_memory && layout.most_ranks_per_host() > 1 && probe("ring:copies=1")) {
    const std::string_view parameters = tutti_last_parameters();
    can_read_peers = from_first_rank(parameters.find("copies=1") != std::string_view::npos);
  }
}

Setting Job::setting(const Table& table) const {
  return {&layout,
          {.table = &table,
           .wire = wire,
           .is_wire_forced = is_wire_forced,
           .ranks_per_processor = ranks_per_processor,
           .can_read_peers = can_read_peers,
           .costs = &costs},
          has_shared_memory};
}

std::string from_first_rank(std::string text) {
  text.resize(from_first_rank(text.size()));
  PMPI_Bcast(text.data(), static_cast<int>(text.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  return text;
}

void sleep_until_all_arrive() {
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Ibarrier(MPI_COMM_WORLD, &request);
  int is_done = 0;
  for (PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE); is_done == 0;
       PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE)) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

Subgroup::Subgroup(int colour) {
  PMPI_Comm_split(MPI_COMM_WORLD, colour < 0 ? MPI_UNDEFINED : colour, 0, &comm_);
}

Subgroup::~Subgroup() {
  if (is_member()) {
    PMPI_Comm_free(&comm_);
  }
}

bool force(MPI_Comm comm, Collective collective, const Pick& pick) {
  const std::string choices = fmt::format("{}={}", name_of(collective), format_pick(pick));
  return tutti_force_algorithm(&comm, choices.c_str()) == TUTTI_SUCCESS;
}

}  // namespace tutti::calibrate
