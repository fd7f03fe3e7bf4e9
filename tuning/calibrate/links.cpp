#include "calibrate/links.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <memory>

#include "calibrate/fit.hpp"
#include "calibrate/pairing.hpp"
#include "harness/timing.hpp"
#include "harness/workload.hpp"

namespace tutti::calibrate {
namespace {

constexpr std::uint64_t shortest_bytes = 8;
constexpr std::uint64_t longest_network_bytes = 4 << 20;
/// Longer messages pass through shared memory in segments.
constexpr std::uint64_t longest_shared_bytes = 128 << 10;
/// Well beyond the burst that a shaped link lets through at once.
constexpr std::uint64_t steady_bytes = 512 << 10;
constexpr int most_passes = 7;
/// Tutti sends no message that holds a slow link for longer, and some transports would do badly
/// with one: their handshakes queue behind the data that goes the other way.
constexpr double longest_message_seconds = 1e-3;
constexpr std::uint64_t smallest_segment_bytes = 16 << 10;

/// The gap comes from a burst of this many short messages. More would wait for room in the window.
constexpr int stream_length = largest_window;
constexpr std::uint64_t stream_message_bytes = 64;

/// The seconds that it takes the slowest pair to swap `messages` messages of `bytes` each, as the
/// mean over `calls` swaps.
using Swap = std::function<double(std::uint64_t bytes, int messages, int calls)>;

struct Pairs {
  MPI_Comm own;
  MPI_Comm all;
};

/// An all-gather between two ranks is one round of the model.
Swap swap_by_tutti(const Job& job, const Table& table, Link link, Pairs pairs) {
  const auto layout = std::make_shared<const Layout>(
      std::vector<Place>{{0, 0}, {link == Link::network ? 1 : 0, link == Link::host ? 1 : 0}});
  return [=, setting = job.setting(table)](std::uint64_t bytes, int messages, int calls) mutable {
    const Series series{Collective::allgather};
    const std::uint64_t total = bytes * static_cast<std::uint64_t>(messages);
    setting.layout = layout.get();
    setting.circumstances.costs = nullptr;
    const std::vector<Candidate> ranking = setting.appraiser(series, total).ranking();
    Pick pick = std::ranges::find_if(ranking, [&](const Candidate& candidate) {
                  return messages == 1 || !candidate.pick.algorithm->is_short;
                })->pick;
    pick.parameters.set(Key::segment, static_cast<int>(std::max(bytes, stream_message_bytes)));
    pick.parameters.set(Key::window, messages == 1 ? 1 : largest_window);
    force(pairs.own, series.collective, pick);
    bench::Workload workload{{.collective = series.collective, .bytes = total}, pairs.own};
    const auto time = [&](int count) {
      return bench::time_back_to_back(
          pairs.all, count, [&] { workload.refresh(); },
          [&] { workload.call(bench::Side::tutti); });
    };
    time(calls);
    const double seconds = time(calls);
    const double copying =
        pick.algorithm->cost(setting.problem(series, total), pick.parameters).copied *
        static_cast<double>(total) * setting.circumstances.table->costs.repack_per_byte;
    return std::max(seconds / 2, seconds - copying);
  };
}

Swap swap_by_host(Pairs pairs) {
  return [=](std::uint64_t bytes, int messages, int calls) {
    const auto count = static_cast<std::size_t>(messages);
    const bench::Buffer buffer{2 * bytes * count};
    std::vector<MPI_Request> requests(2 * count);
    const int peer = 1 - bench::rank_in(pairs.own);
    const auto swap = [&] {
      for (std::size_t index = 0; index < requests.size(); ++index) {
        std::byte* data = buffer.data() + index * bytes;
        const auto length = static_cast<int>(bytes);
        index < count ? PMPI_Irecv(data, length, MPI_BYTE, peer, 0, pairs.own, &requests[index])
                      : PMPI_Isend(data, length, MPI_BYTE, peer, 0, pairs.own, &requests[index]);
      }
      PMPI_Waitall(2 * messages, requests.data(), MPI_STATUSES_IGNORE);
    };
    const auto time = [&] {
      return bench::time_back_to_back(
          pairs.all, calls, [] {}, swap);
    };
    time();
    return time();
  };
}

struct Sample {
  std::uint64_t bytes = 0;
  int messages = 1;
  /// Even. If one end starts late, the ends take turns to wait longer and shorter by that much.
  int calls = 2;
  std::vector<double> seconds;
};

/// Each pass visits every size, so that a slow spell of the machine cannot look like a knee.
LinkEntry measure_link(const Swap& swap, std::uint64_t longest_bytes, double budget_seconds,
                       MPI_Comm all) {
  const double start = bench::now_seconds();
  const auto spent = [&] { return from_first_rank(bench::now_seconds() - start, all); };
  const double round_seconds = std::min(0.004, budget_seconds / 400);
  std::vector<Sample> samples;
  const auto add_sample = [&](std::uint64_t bytes, int messages) {
    const double seconds = swap(bytes, messages, 1);
    const int pairs_of_calls =
        static_cast<int>(std::clamp(round_seconds / seconds / 2, 1.0, 250.0));
    samples.push_back({bytes, messages, 2 * from_first_rank(pairs_of_calls, all), {}});
    return from_first_rank(seconds, all);
  };
  add_sample(stream_message_bytes, stream_length);
  std::array<double, 2> latest_rates = {1e12, 1e12};  // Two, as either may have been interrupted.
  for (std::uint64_t bytes = shortest_bytes; bytes <= longest_bytes; bytes *= 2) {
    const auto fitting =
        static_cast<std::uint64_t>(longest_message_seconds * std::ranges::max(latest_rates));
    const std::uint64_t message_bytes =
        std::min(bytes, std::max(smallest_segment_bytes, std::bit_floor(fitting)));
    const double seconds = add_sample(message_bytes, static_cast<int>(bytes / message_bytes));
    latest_rates = {latest_rates[1], static_cast<double>(bytes) / seconds};
    if (seconds > budget_seconds / (bytes < steady_bytes ? 8 : 60)) {
      break;
    }
  }
  for (int pass = 1; pass <= most_passes; ++pass) {
    for (Sample& sample : samples) {
      sample.seconds.push_back(swap(sample.bytes, sample.messages, sample.calls));
    }
    if (spent() * (pass + 1) / pass > budget_seconds) {
      break;
    }
  }
  LinkEntry link;
  for (const Sample& sample : std::span{samples}.subspan(1)) {
    link.points.push_back(
        {sample.bytes * static_cast<std::uint64_t>(sample.messages), median_of(sample.seconds)});
  }
  link.model.lines = fit_lines(link.points);
  const double one_message = link.points.front().seconds;
  // Beside a long latency, noise can hide the gap.
  link.model.gap =
      std::clamp((median_of(samples.front().seconds) - one_message) / (stream_length - 1),
                 one_message / 256, one_message);
  link.fit_error = fit_error(link.model, link.points);
  return link;
}

}  // namespace

std::vector<LinkEntry> measure_links(const Job& job, const Table& table, double budget_seconds) {
  const auto rank = static_cast<std::size_t>(bench::rank_in(MPI_COMM_WORLD));
  std::vector<LinkEntry> links;
  for (const Link link : {Link::cache, Link::host, Link::network}) {
    // With no shared memory, the widest link stands for all: the model treats them alike.
    const std::vector<int> pair_of = pair_up(job.layout, link);
    if (pair_of.front() < 0 || (!job.has_shared_memory && link != job.layout.widest_link())) {
      continue;
    }
    const Link kind = job.has_shared_memory ? link : Link::network;
    const Subgroup own{pair_of[rank]};
    const Subgroup all{std::min(0, pair_of[rank])};
    const Pairs pairs{own.comm(), all.comm()};
    const auto measure = [&](const Swap& swap, std::optional<WireKind> wire, double seconds) {
      links.push_back(measure_link(swap, wire ? longest_network_bytes : longest_shared_bytes,
                                   seconds, all.comm()));
      links.back().kind = kind;
      links.back().wire = wire;
    };
    if (own.is_member() && kind != Link::network) {
      measure(swap_by_tutti(job, table, link, pairs), {}, budget_seconds / 60);
    } else if (own.is_member()) {
      measure(swap_by_tutti(job, table, link, pairs), job.wire, budget_seconds / 15);
      if (job.wire != WireKind::mpi) {
        measure(swap_by_host(pairs), WireKind::mpi, budget_seconds / 40);
      }
    }
    sleep_until_all_arrive();
  }
  return links;
}

int measure_ports(const Job& job, const LinkModel& network, double budget_seconds) {
  constexpr int most_ports = 6;
  constexpr int repeats = 3;
  const int peers = std::min(most_ports, job.layout.host_count() - 1);
  if (peers < 2) {
    return 1;
  }
  // Hosts at distances 1, 2, 4, ... lie along different dimensions of a grid.
  std::vector<int> targets;
  for (int host = 1; host < job.layout.host_count() && std::ssize(targets) < peers; host *= 2) {
    targets.push_back(job.layout.ranks_on_host(host).front());
  }
  const int bytes = from_first_rank(static_cast<int>(
      std::min<double>(longest_network_bytes, budget_seconds / 1000 / network.lines.back().tw)));
  const bench::Buffer buffer{static_cast<std::size_t>(bytes)};
  const int rank = bench::rank_in(MPI_COMM_WORLD);
  const auto fan_out_seconds = [&](std::span<const int> receivers) {
    const auto fan_out = [&] {
      std::vector<MPI_Request> requests;
      for (const int receiver : receivers) {
        if (rank == 0) {
          PMPI_Isend(buffer.data(), bytes, MPI_BYTE, receiver, 0, MPI_COMM_WORLD,
                     &requests.emplace_back());
        } else if (rank == receiver) {
          PMPI_Irecv(buffer.data(), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD,
                     &requests.emplace_back());
        }
      }
      PMPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    };
    std::vector<double> seconds(repeats);
    std::ranges::generate(seconds, [&] {
      return bench::time_back_to_back(
          MPI_COMM_WORLD, 1, [] {}, fan_out);
    });
    return std::ranges::min(seconds);
  };
  const double alone = fan_out_seconds(std::span{targets}.first(1));
  const double flows = static_cast<double>(targets.size());
  return static_cast<int>(
      std::clamp(std::round(flows * alone / fan_out_seconds(targets)), 1.0, flows));
}

}  // namespace tutti::calibrate
