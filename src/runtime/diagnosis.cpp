#include "runtime/diagnosis.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>

namespace tutti {
namespace {

using namespace std::chrono_literals;

// No call's header has a `call` of 0, so these are free.
constexpr std::uint64_t question_tag = 1;
constexpr std::uint64_t answer_tag = 2;

constexpr std::size_t records_in_answer = 48;
constexpr std::size_t peers_in_a_look = 64;
constexpr std::size_t kept_answers = 4096;
/// Waits for late ranks are common, and reading a log or asking for one costs its owner a little.
constexpr double first_look_seconds = 0.02;
constexpr double first_question_seconds = 0.5;
constexpr double seconds_between_looks = 1;
/// A send may be seen to finish a little after its reader has finished the call.
constexpr double reader_patience_seconds = 5;

/// Of the team's records: the latest up to the call, and the very latest. Also MPI_Finalize's.
std::vector<CallRecord> excerpt(std::vector<CallRecord> records, CallRecord call) {
  if (const auto named = std::ranges::find(records, call.call, &CallRecord::call);
      call.number.team == 0 && named != records.end()) {
    call = *named;
  }
  std::erase_if(records, [&](const CallRecord& record) {
    return record.number.team != call.number.team && record.number.team != 0;
  });
  const auto sequence_of = [](const CallRecord& record) {
    return record.number.team != 0 ? record.number.sequence : UINT64_MAX;
  };
  std::ranges::sort(records, {}, sequence_of);
  const auto later = std::ranges::upper_bound(records, call.number.sequence, {}, sequence_of);
  const auto kept_later = std::min<std::ptrdiff_t>(2, records.end() - later);
  records.erase(later, records.end() - kept_later);
  records.erase(records.begin(),
                records.end() - std::min<std::ptrdiff_t>(records_in_answer, std::ssize(records)));
  return records;
}

const CallRecord* record_of(const std::vector<CallRecord>& records, CallNumber number) {
  const auto found = std::ranges::find_if(records, [&](const CallRecord& record) {
    return record.number.team == number.team && record.number.sequence == number.sequence;
  });
  return found == records.end() ? nullptr : &*found;
}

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

void Diagnosis::visit_unexpected(std::size_t most_each,
                                 const std::function<void(int, const Header&)>& visit) {
  const auto visit_calls = [&](int peer, const Header& header) {
    if (header.call != 0 && !ignored_.contains(header.call)) {
      visit(peer, header);
    }
  };
  if (memory_ != nullptr) {
    memory_->visit_unexpected(most_each, visit_calls);
  }
  for (Transport* wire : wires_) {
    wire->visit_unexpected(visit_calls);
  }
}

void Diagnosis::send(Transport& wire, int peer, std::uint64_t tag, std::uint64_t call,
                     Records records) {
  Letter& letter = letters_.emplace_back();
  letter.records = std::move(records);
  letter.transfer.peer = peer;
  letter.transfer.header = {0, tag, call};
  letter.transfer.data = reinterpret_cast<std::byte*>(letter.records.data());
  letter.transfer.bytes = letter.records.size() * sizeof(CallRecord);
  wire.send(letter.transfer);
}

void Diagnosis::answer() {
  for (Transport* wire : wires_) {
    std::vector<std::pair<int, std::uint64_t>> waiting;
    wire->visit_unexpected([&](int peer, const Header& header) {
      if (header.call == 0 && (header.tag == question_tag || header.tag == answer_tag)) {
        waiting.emplace_back(peer, header.tag);
      }
    });
    for (const auto& [peer, tag] : waiting) {
      Letter& letter = letters_.emplace_back();
      letter.records.resize(records_in_answer);
      letter.wire = wire;
      letter.is_incoming = true;
      letter.transfer.peer = peer;
      letter.transfer.header.tag = tag;
      letter.transfer.data = reinterpret_cast<std::byte*>(letter.records.data());
      letter.transfer.bytes = letter.records.size() * sizeof(CallRecord);
      wire->receive(letter.transfer);
    }
  }
  for (auto letter = letters_.begin(); letter != letters_.end();) {
    const Transfer& transfer = letter->transfer;
    if (!Transport::test(transfer)) {
      ++letter;
      continue;
    }
    if (letter->is_incoming && transfer.header.tag == question_tag) {
      // By the same wire, so that the answer comes after all that this rank has sent.
      send(*letter->wire, transfer.peer, answer_tag, transfer.header.length,
           excerpt(log_.records(), letter->records.front()));
    } else if (letter->is_incoming) {
      letter->records.resize(transfer.bytes / sizeof(CallRecord));
      asked_.erase(transfer.peer);
      answers_.push_front({transfer.peer, transfer.header.length, std::move(letter->records)});
      answers_.resize(std::min(answers_.size(), kept_answers));
    }
    letter = letters_.erase(letter);
  }
}

std::optional<Diagnosis::Records> Diagnosis::records_of(int peer, const CallRecord& call,
                                                        Transport* wire) {
  if (const int neighbour = memory_ != nullptr ? memory_->index_of(peer) : -1; neighbour >= 0) {
    return excerpt(CallLog{memory_->arena_of(neighbour).log}.records(), call);
  }
  const auto answer = std::ranges::find_if(
      answers_, [&](const Answer& any) { return any.peer == peer && any.call == call.call; });
  if (answer != answers_.end()) {
    Records records = std::move(answer->records);
    answers_.erase(answer);
    return records;
  }
  if (wire != nullptr && asked_.insert(peer).second) {
    send(*wire, peer, question_tag, call.call, {call});
  }
  return std::nullopt;
}

std::vector<std::optional<Diagnosis::Records>> Diagnosis::poll_records(
    const std::vector<int>& peers, const CallRecord& call, Transport* wire,
    std::chrono::seconds patience) {
  answers_.clear();
  std::vector<std::optional<Records>> all(peers.size());
  const auto end = std::chrono::steady_clock::now() + patience;
  for (bool has_all = false; !has_all && std::chrono::steady_clock::now() < end; sched_yield()) {
    native_.drive_host();
    std::ranges::for_each(wires_, &Transport::progress);
    answer();
    has_all = true;
    for (std::size_t index = 0; index < peers.size(); ++index) {
      all[index] = all[index] ? std::move(all[index]) : records_of(peers[index], call, wire);
      has_all = has_all && all[index].has_value();
    }
  }
  return all;
}

bool Diagnosis::adopt_from_messages(Request& request) {
  if (!request.can_adopt()) {
    return false;
  }
  const CallRecord& own = request.record();
  std::optional<std::size_t> bytes;
  visit_unexpected(SIZE_MAX, [&](int /*peer*/, const Header& header) {
    if (header.call == own.call && ExchangeTask::length_in(header) != own.bytes) {
      bytes = ExchangeTask::length_in(header);
    }
  });
  // The message may be one that an exchange takes as it is.
  if (bytes && !request.progress()) {
    request.adopt(*bytes);
  }
  return bytes.has_value();
}

void Diagnosis::examine(Request& request, double seconds) {
  Request::Stall& stall = request.stall;
  if (adopt_from_messages(request) ||
      seconds < std::max(first_look_seconds, stall.next_look_seconds)) {
    return;
  }
  stall.next_look_seconds = seconds + std::min(seconds, seconds_between_looks);
  check_strays();
  request.log_rounds_begun();

  const CallRecord& own = request.record();
  const Reach& reach = *request.channel().reach;
  std::vector<Awaited> awaited;
  request.task().list_awaited(awaited);
  if (awaited.size() > peers_in_a_look) {
    const std::size_t first = stall.looks++ * peers_in_a_look % awaited.size();
    std::rotate(awaited.begin(), awaited.begin() + static_cast<long>(first), awaited.end());
    awaited.resize(peers_in_a_look);
  }
  if (own.state.may_adopt) {
    awaited.push_back({own.kind.root, Awaited::For::other});
  }
  std::map<int, Records> logs;
  for (const Awaited& peer : awaited) {
    Transport* wire = seconds >= first_question_seconds ? request.channel().wire : nullptr;
    if (logs.contains(peer.rank)) {
      continue;
    }
    if (std::optional<Records> records = records_of(reach.job_rank(peer.rank), own, wire)) {
      logs[peer.rank] = std::move(*records);
    }
  }
  // Whatever those ranks had sent by then has come, so what is still missing was not sent.
  if (logs.empty() || request.progress() || adopt_from_messages(request)) {
    stall.is_timed = logs.empty();
    return;
  }
  const Records own_log = excerpt(log_.records(), own);
  for (const auto& [rank, theirs] : logs) {
    compare(own_log, reach.job_rank(rank), theirs);
  }
  awaited.clear();
  if (own.state.may_adopt) {
    awaited.push_back({own.kind.root, Awaited::For::other});
  }
  request.task().list_awaited(awaited);
  for (const Awaited& peer : awaited) {
    if (const auto log = logs.find(peer.rank); log != logs.end() && !request.is_done()) {
      judge_awaited(request, peer, log->second, seconds);
    }
  }
}

void Diagnosis::compare(const Records& own, int peer, const Records& theirs) {
  for (const CallRecord& record : own) {
    const CallRecord* other = record.number.team != 0 ? record_of(theirs, record.number) : nullptr;
    if (other != nullptr && contradict(record, *other)) {
      fail(record, peer, *other,
           describe(record) == describe(*other) ? ", with other counts or after calls that differed"
                                                : "");
    }
  }
}

/// If it changes the request, it marks the stall as over.
void Diagnosis::judge_awaited(Request& request, Awaited awaited, const Records& theirs,
                              double seconds) {
  const CallRecord& own = request.record();
  const int peer = request.channel().reach->job_rank(awaited.rank);
  const CallRecord* same = record_of(theirs, own.number);
  if (own.state.may_adopt && same != nullptr) {
    const bool is_root = awaited.rank == own.kind.root;
    if (is_root && same->bytes == 0 && request.can_adopt()) {
      request.stall.is_timed = false;
      return request.adopt(0);
    }
    CallRecord settled = own;
    settled.state.may_adopt = false;
    if (is_root && (same->state.path == Path::native || !request.can_adopt()) &&
        contradict(settled, *same)) {
      fail(own, peer, *same);
    }
    if (same->bytes != own.bytes) {
      return;  // The root's size decides who sends to this rank.
    }
  }
  // Ranks that offer each other room for empty blocks would never pass the call.
  if (same != nullptr && awaited.what == Awaited::For::message &&
      same->state.rounds_begun > request.channel().reach->round_with(awaited.rank) &&
      request.task().forgo(awaited.rank)) {
    request.stall.is_timed = false;
    return;
  }
  const CallRecord* latest = theirs.empty() ? nullptr : &theirs.back();
  if (theirs.size() > 1 && latest->number.team == 0 &&
      std::prev(latest)->number.sequence < own.number.sequence &&
      own.state.path == Path::announced && awaited.what == Awaited::For::other) {
    fail(own, peer, *latest);  // It has reached MPI_Finalize without making the call.
  }
  const bool has_passed =
      (same != nullptr && same->state.is_finished) ||
      (latest != nullptr &&
       (latest->number.team == 0 ||
        (own.state.is_blocking && latest->number.sequence > own.number.sequence)));
  if (!has_passed || awaited.what == Awaited::For::other ||
      (awaited.what == Awaited::For::reader && seconds < reader_patience_seconds) ||
      (own.state.may_adopt && same == nullptr && awaited.rank != own.kind.root &&
       seconds < reader_patience_seconds)) {
    return;
  }
  if (same == nullptr) {
    fail(own, peer, *latest);
  }
  if (awaited.what == Awaited::For::reader) {
    fail(own, peer, *same, ", and left without taking the other's data");
  }
  if (!request.task().forgo(awaited.rank)) {
    fail(own, peer, *same, ", and left without sending what the other waits for");
  }
  request.stall.is_timed = false;
}

void Diagnosis::end_job(const std::string& message) {
  native_.abort(message);
  std::abort();
}

void Diagnosis::fail(const CallRecord& own, int peer, const CallRecord& theirs,
                     std::string_view more) {
  end_job(
      fmt::format("ranks disagree on a collective call: rank {} called {}, but rank {} "
                  "called {}{}",
                  native_.own_index(), describe(own), peer, describe(theirs), more));
}

void Diagnosis::time_out(Request& request, double seconds) {
  const Reach& reach = *request.channel().reach;
  const CallRecord& own = request.record();
  std::vector<int> peers = reach.job_ranks;
  std::erase(peers, native_.own_index());
  // The peers that a rank waits for may be waiting themselves, so it asks all members who is.
  const auto logs = poll_records(peers, own, request.channel().wire, 1s);
  const Records own_log = excerpt(log_.records(), own);
  std::vector<int> absent;
  for (std::size_t index = 0; index < peers.size(); ++index) {
    const Records theirs = logs[index].value_or(Records{});
    compare(own_log, peers[index], theirs);
    if (record_of(theirs, own.number) == nullptr) {
      absent.push_back(peers[index]);
    }
  }
  std::string message =
      fmt::format("TUTTI_TIMEOUT: {} has stood still for {} s on rank {}",
                  function_name(own.kind.collective), seconds, native_.own_index());
  std::vector<Awaited> awaited;
  request.task().list_awaited(awaited);
  if (!awaited.empty()) {
    std::vector<int> ranks(awaited.size());
    std::ranges::transform(awaited, ranks.begin(),
                           [&](const Awaited& peer) { return reach.job_rank(peer.rank); });
    message += fmt::format(", which waits for {}", list_ranks(ranks));
  }
  end_job(message + (absent.empty() ? ". All ranks have arrived"
                                    : ". Not arrived, or out of reach: " + list_ranks(absent)));
}

void Diagnosis::check_strays(bool is_routine) {
  // A stray is never taken, so it soon is the oldest of its sender's.
  std::map<std::uint64_t, int> senders;
  int last_peer = -1;
  visit_unexpected(1, [&](int peer, const Header& header) {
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
      end_job(fmt::format(
          "ranks disagree on a collective call: rank {} called {}, with no room for the data that "
          "rank {} sent it in its {}",
          native_.own_index(), describe(own), sender->second, function_name(own.kind.collective)));
    }
  }
}

void Diagnosis::check_neighbours() {
  const Records own = log_.records();
  for (const int peer : native_.members()) {
    if (const int neighbour = memory_ != nullptr ? memory_->index_of(peer) : -1; neighbour >= 0) {
      Records theirs = CallLog{memory_->arena_of(neighbour).log}.records();
      std::erase_if(theirs, [](const CallRecord& any) { return any.state.path != Path::native; });
      compare(own, peer, theirs);
    }
  }
}

void Diagnosis::check_native_call() {
  std::set<int> senders;
  visit_unexpected(1, [&](int peer, const Header& /*header*/) { senders.insert(peer); });
  if (senders.empty() || wires_.empty()) {
    return;
  }
  const Records own = log_.records();
  const auto latest = std::ranges::find(own, log_.latest_call(), &CallRecord::call);
  if (latest == own.end() || latest->state.path != Path::native) {
    return;
  }
  for (const int peer : senders) {
    if (native_call_checked_[peer] == latest->call) {
      continue;
    }
    if (const std::optional<Records> theirs = records_of(peer, *latest, wires_.front())) {
      compare({*latest}, peer, *theirs);
      native_call_checked_[peer] = record_of(*theirs, latest->number) != nullptr ? latest->call : 0;
    }
  }
}

void Diagnosis::check_leftovers() {
  check_strays();
  int sender = -1;
  CallRecord sent;
  visit_unexpected(SIZE_MAX, [&](int peer, const Header& header) {
    if (sender < 0) {
      sender = peer;
      sent.call = header.call;
    }
  });
  if (sender < 0) {
    return;
  }
  const Records theirs = poll_records({sender}, sent, wires_.empty() ? nullptr : wires_.front(), 5s)
                             .front()
                             .value_or(Records{});
  if (const auto call = std::ranges::find(theirs, sent.call, &CallRecord::call);
      call != theirs.end()) {
    compare(excerpt(log_.records(), *call), sender, theirs);
    fail({}, sender, *call);
  }
  end_job(fmt::format(
      "ranks disagree on a collective call: rank {} called MPI_Finalize, but never took "
      "the data that rank {} sent it in an earlier one",
      native_.own_index(), sender));
}

}  // namespace tutti
