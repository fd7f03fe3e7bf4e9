#include "runtime/diagnose/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/display.hpp"
#include "runtime/floating_point.hpp"

namespace tutti {
namespace {

constexpr std::int64_t second = 1'000'000'000;
/// A send may be seen to finish a little after its reader has finished the call.
constexpr std::int64_t patience_with_readers = 5 * second;

/// Whether its size and path are final.
bool is_settled(const CallRecord& record) {
  const CallRecord::State& state = record.state;
  return state.path != Path::announced &&
         (!state.may_adopt || state.is_finished || state.path == Path::native);
}

}  // namespace

bool contradict(const CallRecord& one, const CallRecord& other) {
  if (one.call != other.call) {
    return true;
  }
  if (!is_settled(one) || !is_settled(other)) {
    return false;
  }
  const auto either_is = [&](Path path) {
    return one.state.path == path || other.state.path == path;
  };
  if (either_is(Path::native)) {
    return one.state.path != other.state.path && !either_is(Path::empty);
  }
  return one.bytes != other.bytes && (either_is(Path::short_task) || either_is(Path::schedule)) &&
         !lacks_common_size(one.kind.collective);
}

std::vector<Records> Diagnosis::await_excerpts(const std::vector<int>& job_ranks,
                                               const CallRecord& call,
                                               std::int64_t patience_nanoseconds) {
  inquiry_.forget_answers();
  std::vector<Records> excerpts(job_ranks.size());
  std::vector<bool> has_come(job_ranks.size());
  const std::int64_t end = system_.now_nanoseconds() + patience_nanoseconds;
  for (; std::ranges::count(has_come, false) != 0 && system_.now_nanoseconds() < end;
       system_.yield()) {
    native_.drive();
    inquiry_.serve();
    for (std::size_t index = 0; index < job_ranks.size(); ++index) {
      if (has_come[index]) {
        continue;
      }
      if (std::optional<Records> records = inquiry_.excerpt_from(job_ranks[index], call, true)) {
        excerpts[index] = std::move(*records);
        has_come[index] = true;
      }
    }
  }
  return excerpts;
}

void Diagnosis::compare(const StalledCall& call, int rank, const Records& theirs) {
  compare(excerpt(log_.records(), call.record), call.reach.job_rank(rank), theirs);
}

void Diagnosis::compare(const Records& own, int job_rank, const Records& theirs) {
  for (const CallRecord& record : own) {
    const CallRecord* other = record.number.team != 0 ? record_of(theirs, record.number) : nullptr;
    if (other != nullptr && contradict(record, *other)) {
      fail(record, job_rank, *other,
           describe(record) == describe(*other) ? ", with other counts or after calls that differed"
                                                : "");
    }
  }
}

void Diagnosis::check_awaited(const StalledCall& call, Awaited awaited, const Records& theirs) {
  const CallRecord& own = call.record;
  const int job_rank = call.reach.job_rank(awaited.rank);
  const bool is_root = awaited.rank == own.kind.root;
  const CallRecord* same = record_of(theirs, own.number);
  if (own.state.may_adopt && same != nullptr) {
    CallRecord settled = own;
    settled.state.may_adopt = false;
    if (is_root && (same->state.path == Path::native || !call.can_adopt) &&
        contradict(settled, *same)) {
      fail(own, job_rank, *same);
    }
    if (same->bytes != own.bytes) {
      return;  // The root's size decides who sends to this rank.
    }
  }
  // A rank that has only a later record may have passed the data on by another size's route.
  const bool may_be_on_its_way =
      awaited.what == Awaited::For::reader || (own.state.may_adopt && same == nullptr && !is_root);
  if (awaited.what == Awaited::For::other || !has_passed(own, theirs) ||
      (may_be_on_its_way && call.nanoseconds < patience_with_readers)) {
    return;
  }
  if (same == nullptr) {
    fail(own, job_rank, theirs.back());
  }
  fail(own, job_rank, *same,
       awaited.what == Awaited::For::reader
           ? ", and left without taking the other's data"
           : ", and left without sending what the other waits for");
}

void Diagnosis::end_job(std::string message, const std::vector<Party>& parties) {
  const auto on_a_team =
      std::ranges::find_if(parties, [](const Party& any) { return any.second.number.team != 0; });
  if (const std::string name =
          on_a_team != parties.end() ? native_.name_of_team(on_a_team->second.number.team) : "";
      !name.empty()) {
    message += fmt::format("\n  on {}", name);
  }
  for (const auto& [job_rank, call] : parties) {
    if (std::optional<CodeFrame> frame =
            call.site != 0 ? PlaceNumbers::frame_of(call.site) : std::nullopt) {
      find_line(*frame);
      message += fmt::format("\n  rank {} called {} in {}", job_rank,
                             function_name(call.kind.collective), printable(describe(*frame)));
    }
  }
  native_.abort(message);
  std::abort();
}

void Diagnosis::fail(const CallRecord& own, int job_rank, const CallRecord& theirs,
                     std::string_view more) {
  end_job(
      fmt::format("ranks disagree on a collective call: rank {} called {}, but rank {} called {}{}",
                  native_.own_index(), describe(own), job_rank, describe(theirs), more),
      {{native_.own_index(), own}, {job_rank, theirs}});
}

void Diagnosis::time_out(const StalledCall& call, const std::vector<Awaited>& awaited,
                         double limit_seconds) {
  const DefaultFloatingPoint environment;
  const CallRecord& own = call.record;
  std::vector<int> others = call.reach.job_ranks;
  std::erase(others, native_.own_index());
  // The ranks that this one waits for may be waiting themselves, so it asks all members who is.
  const std::vector<Records> logs = await_excerpts(others, own, second);
  const Records own_log = excerpt(log_.records(), own);
  std::vector<int> absent;
  std::vector<Party> parties{{native_.own_index(), own}};
  for (std::size_t index = 0; index < others.size(); ++index) {
    compare(own_log, others[index], logs[index]);
    if (record_of(logs[index], own.number) == nullptr) {
      absent.push_back(others[index]);
      if (parties.size() == 1 && !logs[index].empty()) {
        parties.emplace_back(others[index], logs[index].back());
      }
    }
  }
  std::string message =
      fmt::format("TUTTI_TIMEOUT: {} has stood still for {} s on rank {}",
                  function_name(own.kind.collective), limit_seconds, native_.own_index());
  if (!awaited.empty()) {
    std::vector<int> ranks(awaited.size());
    std::ranges::transform(awaited, ranks.begin(),
                           [&](const Awaited& peer) { return call.reach.job_rank(peer.rank); });
    message += fmt::format(", which waits for {}", list_ranks(ranks));
  }
  end_job(message + (absent.empty() ? ". All ranks have arrived"
                                    : ". Not arrived, or out of reach: " + list_ranks(absent)),
          parties);
}

void Diagnosis::check_strays(bool is_routine) {
  // A stray is never taken, so it soon is the oldest of its sender's.
  std::map<std::uint64_t, int> senders;
  int last_peer = -1;
  inquiry_.visit_unexpected(1, [&](int peer, const Header& header) {
    if (std::exchange(last_peer, peer) != peer) {
      senders.emplace(header.call, peer);
    }
  });
  if (is_routine) {
    const std::map<std::uint64_t, int> before = std::exchange(oldest_messages_, senders);
    std::erase_if(senders, [&](const auto& sender) { return !before.contains(sender.first); });
  }
  for (const CallRecord& own : senders.empty() ? Records{} : log_.records()) {
    if (const auto sender = senders.find(own.call);
        own.state.is_finished && sender != senders.end()) {
      end_job(fmt::format("ranks disagree on a collective call: rank {} called {}, with no room "
                          "for the data that rank {} sent it in its {}",
                          native_.own_index(), describe(own), sender->second,
                          function_name(own.kind.collective)),
              {{native_.own_index(), own}});
    }
  }
}

void Diagnosis::check_local_ranks() {
  const Records own = log_.records();
  for (const int job_rank : native_.members()) {
    Records theirs = inquiry_.log_of_local(job_rank);
    std::erase_if(theirs, [](const CallRecord& any) { return any.state.path != Path::native; });
    if (!theirs.empty()) {
      compare(own, job_rank, theirs);
    }
  }
}

void Diagnosis::check_native_call() {
  std::set<int> senders;
  inquiry_.visit_unexpected(1,
                            [&](int sender, const Header& /*header*/) { senders.insert(sender); });
  const Records own = senders.empty() ? Records{} : log_.records();
  const auto latest = std::ranges::find(own, log_.latest_call(), &CallRecord::call);
  if (latest == own.end() || latest->state.path != Path::native) {
    return;
  }
  for (const int sender : senders) {
    if (native_call_checked_[sender] == latest->call) {
      continue;
    }
    if (const std::optional<Records> theirs = inquiry_.excerpt_from(sender, *latest, true)) {
      compare(Records{*latest}, sender, *theirs);
      native_call_checked_[sender] =
          record_of(*theirs, latest->number) != nullptr ? latest->call : 0;
    }
  }
}

void Diagnosis::check_leftovers(const std::set<std::uint64_t>& unfinished) {
  check_strays();
  int sender = -1;
  CallRecord sent;
  inquiry_.visit_unexpected(SIZE_MAX, [&](int job_rank, const Header& header) {
    if (sender < 0 && !unfinished.contains(header.call)) {
      sender = job_rank;
      sent.call = header.call;
    }
  });
  if (sender < 0) {
    return;
  }
  const Records theirs = await_excerpts({sender}, sent, 5 * second).front();
  if (const auto call = std::ranges::find(theirs, sent.call, &CallRecord::call);
      call != theirs.end()) {
    compare(excerpt(log_.records(), *call), sender, theirs);
    fail(finalize_record, sender, *call);
  }
  end_job(fmt::format(
      "ranks disagree on a collective call: rank {} called MPI_Finalize, but never took "
      "the data that rank {} sent it in an earlier one",
      native_.own_index(), sender));
}

}  // namespace tutti
