#include "runtime/diagnose/inquiry.hpp"

#include <algorithm>

namespace tutti {
namespace {

// No call's header has a `call` of 0, so these are free.
constexpr std::uint64_t question_tag = 1;
constexpr std::uint64_t answer_tag = 2;

constexpr std::size_t kept_answers = 4096;

}  // namespace

Inquiry::Letter& Inquiry::add_letter(int job_rank, const Header& header, Records records) {
  Letter& letter = letters_.emplace_back();
  letter.records = std::move(records);
  letter.transfer.peer = job_rank;
  letter.transfer.header = header;
  letter.transfer.data = reinterpret_cast<std::byte*>(letter.records.data());
  letter.transfer.bytes = letter.records.size() * sizeof(CallRecord);
  return letter;
}

void Inquiry::serve() {
  if (wire_ == nullptr) {
    return;
  }
  wire_->progress();
  std::vector<std::pair<int, Header>> waiting;
  wire_->visit_unexpected([&](int job_rank, const Header& header) {
    if (header.call == 0 && (header.tag == question_tag || header.tag == answer_tag)) {
      waiting.emplace_back(job_rank, header);
    }
  });
  for (const auto& [job_rank, header] : waiting) {
    Letter& letter = add_letter(job_rank, header, Records(most_records_in_excerpt));
    letter.is_incoming = true;
    wire_->receive(letter.transfer);
  }
  for (auto letter = letters_.begin(); letter != letters_.end();) {
    const bool is_done = Transport::test(letter->transfer);
    if (is_done && letter->is_incoming) {
      open(*letter);
    }
    letter = is_done ? letters_.erase(letter) : std::next(letter);
  }
}

/// A letter's header has the call that it is about in place of a length.
void Inquiry::open(Letter& letter) {
  const Transfer& transfer = letter.transfer;
  if (transfer.header.tag == question_tag) {
    // The answer comes after all that this rank has sent before it.
    wire_->send(add_letter(transfer.peer, {0, answer_tag, transfer.header.length},
                           excerpt(log_.records(), letter.records.front()))
                    .transfer);
    return;
  }
  letter.records.resize(transfer.bytes / sizeof(CallRecord));
  asked_.erase(transfer.peer);
  answers_.push_front({transfer.peer, transfer.header.length, std::move(letter.records)});
  answers_.resize(std::min(answers_.size(), kept_answers));
}

Records Inquiry::log_of_local(int job_rank) const {
  const int index = memory_ != nullptr ? memory_->index_of(job_rank) : -1;
  return index >= 0 ? CallLog{memory_->arena_of(index).log}.records() : Records{};
}

std::optional<Records> Inquiry::excerpt_from(int job_rank, const CallRecord& call, bool may_ask) {
  if (memory_ != nullptr && memory_->index_of(job_rank) >= 0) {
    return excerpt(log_of_local(job_rank), call);
  }
  const auto answer = std::ranges::find_if(answers_, [&](const Answer& any) {
    return any.job_rank == job_rank && any.call == call.call;
  });
  if (answer != answers_.end()) {
    Records records = std::move(answer->records);
    answers_.erase(answer);
    return records;
  }
  if (may_ask && asked_.insert(job_rank).second) {
    wire_->send(add_letter(job_rank, {0, question_tag, call.call}, {call}).transfer);
  }
  return std::nullopt;
}

void Inquiry::visit_unexpected(std::size_t most_each,
                               const std::function<void(int, const Header&)>& visit) const {
  if (memory_ != nullptr) {
    memory_->visit_unexpected(most_each, visit);
  }
  if (wire_ != nullptr) {
    wire_->visit_unexpected([&](int job_rank, const Header& header) {
      if (header.call != 0) {
        visit(job_rank, header);
      }
    });
  }
}

}  // namespace tutti
