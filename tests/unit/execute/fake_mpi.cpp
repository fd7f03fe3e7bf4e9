#include "fake_mpi.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tutti::test {

void Line::send(Transfer& transfer) {
  auto letter = std::make_shared<Letter>();
  letter->sender = rank_;
  letter->header = transfer.header;
  letter->bytes.assign(transfer.data, transfer.data + transfer.bytes);
  transfer.is_matched = false;
  transfer.done = transfer.bytes <= eager_bytes;
  if (!transfer.done) {
    sends_.emplace_back(&transfer, letter);
  }
  if (transfer.header.call != 0) {
    sent.emplace_back(transfer.peer, transfer.bytes);
  }
  FakeJob::Inbox& inbox = job_.inboxes[static_cast<std::size_t>(transfer.peer)];
  const std::lock_guard lock{inbox.mutex};
  inbox.letters.push_back(std::move(letter));
}

void Line::deliver(Letter& letter, Transfer& receive) {
  receive.header = letter.header;
  receive.bytes = std::min(receive.bytes, letter.bytes.size());
  std::copy_n(letter.bytes.data(), receive.bytes, receive.data);
  letter.is_taken = receive.done = receive.is_matched = true;
}

void Line::receive(Transfer& transfer) {
  transfer.done = transfer.is_matched = false;
  const auto letter = std::ranges::find_if(unexpected_, [&](const auto& any) {
    return any->sender == transfer.peer && any->header.tag == transfer.header.tag;
  });
  if (letter == unexpected_.end()) {
    return receives_.push_back(&transfer);
  }
  deliver(**letter, transfer);
  unexpected_.erase(letter);
}

bool Line::progress() {
  // The engine counts on this of a wire that is the native MPI's.
  native_.drive();
  FakeJob::Inbox& inbox = job_.inboxes[static_cast<std::size_t>(rank_)];
  std::unique_lock lock{inbox.mutex};
  const std::vector<std::shared_ptr<Letter>> letters = std::exchange(inbox.letters, {});
  lock.unlock();
  for (const std::shared_ptr<Letter>& letter : letters) {
    const auto receive = std::ranges::find_if(receives_, [&](const Transfer* any) {
      return any->peer == letter->sender && any->header.tag == letter->header.tag;
    });
    if (receive == receives_.end()) {
      unexpected_.push_back(letter);
    } else {
      deliver(*letter, **receive);
      receives_.erase(receive);
    }
  }
  sends_.remove_if(
      [](const auto& send) { return send.first->done = send.second->is_taken.load(); });
  return !letters.empty();
}

void Line::visit_unexpected(const std::function<void(int, const Header&)>& visit) {
  for (const std::shared_ptr<Letter>& letter : unexpected_) {
    visit(letter->sender, letter->header);
  }
}

void FakeMpi::all_gather(const void* own, void* all, std::size_t bytes,
                         const std::function<void()>& while_waiting) {
  auto* next = static_cast<char*>(all);
  for (const std::string& text : exchange({static_cast<const char*>(own), bytes}, while_waiting)) {
    next += text.copy(next, bytes);
  }
}

void FakeMpi::drive() {
  if (job_.has_ended) {
    throw std::runtime_error{"the job has ended"};
  }
  if (hook) {
    hook();
  }
  system_.yield();
}

std::unique_ptr<Transport> FakeMpi::open_transport(std::uint64_t /*job_key*/) {
  auto opened = std::make_unique<Line>(job_, *this);
  line = opened.get();
  return opened;
}

void FakeMpi::abort(std::string_view message) {
  job_.end(message);
  throw std::runtime_error{"the job has ended"};
}

std::vector<std::string> FakeMpi::exchange(const std::string& text,
                                           const std::function<void()>& while_waiting) {
  std::unique_lock lock{job_.mutex};
  if (job_.exchanges.size() == exchanges_) {
    job_.exchanges.push_back({std::vector<std::string>(job_.ranks.size())});
  }
  FakeJob::Exchange& exchange = job_.exchanges[exchanges_++];
  exchange.texts[static_cast<std::size_t>(rank_)] = text;
  for (++exchange.arrivals; exchange.arrivals < job_.ranks.size(); lock.lock()) {
    lock.unlock();
    drive();
    while_waiting ? while_waiting() : system_.nap();
  }
  return exchange.texts;
}

}  // namespace tutti::test
