#include "runtime/watch/watch.hpp"

#include <algorithm>
#include <bit>
#include <filesystem>

#include "runtime/watch/code_places.hpp"

namespace tutti {
namespace {

/// A program that polls again within some two microseconds does nothing but wait.
constexpr std::uint64_t longest_gap_in_polling_ticks = 4096;
constexpr std::size_t most_likenesses_of_a_site = 32;
constexpr std::size_t most_shown_frames = 6;

/// Sizes within a quarter of each other count as alike.
Profile::Likeness likeness_of(Meeting meeting) {
  const auto dropped_bits = static_cast<std::uint32_t>(std::bit_width(meeting.size >> 3));
  return {meeting.rank_count,
          dropped_bits << 3 | static_cast<std::uint32_t>(meeting.size >> dropped_bits)};
}

bool is_in_library(const CodeFrame& frame, std::string_view start_of_name) {
  return std::filesystem::path{frame.module}.filename().string().starts_with(start_of_name);
}

/// "MPI_Send", for PMPI_Send, MPI_Send_c, mpi_send_f08_ and the like.
std::string c_name_of(std::string_view symbol) {
  std::string name{symbol.substr(symbol.find('_') + 1)};
  std::ranges::transform(name, name.begin(), [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  });
  for (const std::string_view ending : {"_", "_", "_f08", "_c"}) {
    name.resize(name.size() - (name.ends_with(ending) ? ending.size() : 0));
  }
  name.front() = static_cast<char>(name.front() - 'a' + 'A');
  return "MPI_" + name;
}

/// Without the MPI's own bindings at its inner end, and the C library's start-up at its outer one.
Profile::Key key_of(const Stacks::Stack& stack) {
  Profile::Key key{c_name_of(stack.symbol)};
  for (const void* const& address : stack.return_addresses) {
    const CodeFrame frame = frame_at(address);
    const bool is_binding = is_in_library(frame, "libmpi") || is_in_library(frame, "libtutti");
    if (key.frames.empty() && is_binding && &address != &stack.return_addresses.back()) {
      continue;
    }
    if (key.frames.size() == most_shown_frames ||
        (!key.frames.empty() && is_in_library(frame, "libc.so"))) {
      break;
    }
    key.frames.emplace_back(frame.module, frame.offset);
  }
  return key;
}

}  // namespace

Watch::Site& Watch::site_of(const TimedCall& call) {
  const std::size_t number = stacks_.number_of_current(call.symbol, current_call.caller);
  if (number == sites_.size()) [[unlikely]] {
    // Tutti's progress hook makes calls from within those that no report sees, such as MPI_Isend.
    sites_.push_back({call.role, is_in_library(frame_at(current_call.caller), "libtutti-")});
  }
  return sites_[number];
}

void Watch::note(const TimedCall& call) {
  std::unique_lock lock{mutex_, std::defer_lock};
  if (is_threaded_) {
    lock.lock();
  }
  Site& site = site_of(call);
  if (site.is_tuttis_own) {
    return;
  }
  const bool is_poll = call.role == Role::poll;
  std::uint64_t start = std::max(call.start, last_end_);
  if (is_poll && has_just_polled_ && start - last_end_ < longest_gap_in_polling_ticks) {
    start = last_end_;
  }
  computing_ticks_ += start - last_end_;
  last_end_ = std::max(start, call.end);
  has_just_polled_ = is_poll;

  const std::uint64_t ticks = last_end_ - start;
  ++site.count;
  site.ticks += ticks;
  // Others notice that a rank is late at the next call that waits, not at one that only starts.
  if (call.role != Role::start) {
    site.computing_ticks += computing_ticks_ - computing_ticks_at_last_wait_;
    computing_ticks_at_last_wait_ = computing_ticks_;
  }
  if (RowCounter* row = current_call.row) {
    row->ticks.add(ticks, false);
    site.collective_ticks += ticks;
  }
  if (current_call.meeting.rank_count != 0 && start == call.start) {
    add_duration(site, current_call.meeting, ticks);
  }
}

void Watch::add_duration(Site& site, Meeting meeting, std::uint64_t ticks) {
  const Profile::Likeness likeness = likeness_of(meeting);
  auto alike = std::ranges::find(site.durations, likeness, &Durations::likeness);
  if (alike == site.durations.end()) {
    if (site.durations.size() == most_likenesses_of_a_site) {
      return;
    }
    alike = site.durations.insert(alike, {likeness});
  }
  auto& bins = alike->by_logarithm;
  Bin& bin = bins[std::min<std::size_t>(std::bit_width(ticks), bins.size() - 1)];
  ++bin.count;
  bin.ticks += ticks;
}

void Watch::skip_to(std::uint64_t now) {
  const std::lock_guard lock{mutex_};
  last_end_ = std::max(last_end_, now);
}

void Watch::stop(std::uint64_t now) {
  const std::lock_guard lock{mutex_};
  computing_ticks_ += now - std::min(now, last_end_);
}

void Watch::add_to(Profile& profile, int rank, double seconds_per_tick) {
  const std::lock_guard lock{mutex_};
  const auto seconds = [&](std::uint64_t ticks) {
    return static_cast<double>(ticks) * seconds_per_tick;
  };
  profile.computing_seconds = {seconds(computing_ticks_)};
  for (std::size_t number = 0; number < sites_.size(); ++number) {
    const Site& site = sites_[number];
    if (site.count == 0) {
      continue;
    }
    // Several stacks may differ only in frames that are not shown.
    Profile::Site& sum = profile.sites[key_of(stacks_.at(number))];
    sum.ranks = 1;
    sum.count += site.count;
    sum.least_seconds = sum.seconds += seconds(site.ticks);
    sum.collective_seconds += seconds(site.collective_ticks);
    sum.most_computing_seconds = sum.computing_seconds += seconds(site.computing_ticks);
    sum.busiest_rank = rank;
    (site.role == Role::other ? profile.report.other_mpi_seconds
                              : profile.report.point_to_point_seconds) +=
        seconds(site.ticks - site.collective_ticks);
    for (const Durations& alike : site.durations) {
      for (const Bin& bin : alike.by_logarithm) {
        sum.durations[alike.likeness].add(bin.count, seconds(bin.ticks));
      }
    }
  }
}

}  // namespace tutti
