#include "cluster.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <thread>

namespace tutti::test {

class ThreadJob {
 public:
  struct Exchange {
    std::vector<std::string> texts;
    std::size_t arrivals = 0;
  };

  explicit ThreadJob(std::size_t count) : ranks(count), inboxes(count) {
    std::iota(ranks.begin(), ranks.end(), 0);
  }

  void end(std::string_view message) {
    const std::lock_guard lock{mutex};
    // Ranks that are still running after another has stopped may fail in any way.
    if (!has_ended.exchange(true)) {
      last_words = message;
    }
  }

  struct Inbox {
    std::mutex mutex;
    std::vector<std::shared_ptr<Line::Letter>> letters;
  };

  std::vector<int> ranks;
  std::vector<Inbox> inboxes;
  std::mutex mutex;
  std::deque<Exchange> exchanges;
  std::atomic<bool> has_ended = false;
  std::string last_words;
};

std::shared_ptr<Arena> make_arena() {
  void* pages =
      mmap(nullptr, sizeof(Arena), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return {static_cast<Arena*>(pages), [](Arena* arena) { munmap(arena, sizeof(Arena)); }};
}

std::vector<Place> hosts_of(int hosts, int ranks_per_host) {
  std::vector<Place> places(static_cast<std::size_t>(hosts * ranks_per_host));
  std::ranges::generate(places, [&, rank = 0]() mutable { return Place{rank++ / ranks_per_host}; });
  return places;
}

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
  ThreadJob::Inbox& inbox = job_.inboxes[static_cast<std::size_t>(transfer.peer)];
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
  ThreadJob::Inbox& inbox = job_.inboxes[static_cast<std::size_t>(rank_)];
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

std::span<const int> ThreadMpi::members() const { return job_.ranks; }

void ThreadMpi::all_gather(const void* own, void* all, std::size_t bytes,
                           const std::function<void()>& while_waiting) {
  auto* next = static_cast<char*>(all);
  for (const std::string& text : exchange({static_cast<const char*>(own), bytes}, while_waiting)) {
    next += text.copy(next, bytes);
  }
}

void ThreadMpi::drive_host() {
  if (job_.has_ended) {
    throw std::runtime_error{"the job has ended"};
  }
}

std::unique_ptr<Transport> ThreadMpi::open_transport(std::uint64_t /*job_key*/) {
  auto opened = std::make_unique<Line>(job_, rank_);
  line = opened.get();
  return opened;
}

void ThreadMpi::abort(std::string_view message) {
  job_.end(message);
  throw std::runtime_error{"the job has ended"};
}

std::vector<std::string> ThreadMpi::exchange(const std::string& text,
                                             const std::function<void()>& while_waiting) {
  std::unique_lock lock{job_.mutex};
  if (job_.exchanges.size() == exchanges_) {
    job_.exchanges.push_back({std::vector<std::string>(job_.ranks.size())});
  }
  ThreadJob::Exchange& exchange = job_.exchanges[exchanges_++];
  exchange.texts[static_cast<std::size_t>(rank_)] = text;
  for (++exchange.arrivals; exchange.arrivals < job_.ranks.size(); lock.lock()) {
    lock.unlock();
    drive_host();
    while_waiting ? while_waiting() : std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  return exchange.texts;
}

std::string run_ranks(int count, const std::function<void(ThreadMpi&)>& program) {
  ThreadJob job{static_cast<std::size_t>(count)};
  std::vector<std::jthread> threads;
  threads.reserve(job.ranks.size());
  for (const int rank : job.ranks) {
    threads.emplace_back([&, rank] {
      try {
        ThreadMpi native{job, rank};
        program(native);
      } catch (const std::exception& error) {
        job.end("FAILED on rank " + std::to_string(rank) + ": " + error.what());
      }
    });
  }
  threads.clear();
  return job.last_words;
}

void expect(bool holds, std::string_view otherwise) {
  if (!holds) {
    throw std::runtime_error{std::string{otherwise}};
  }
}

std::unique_ptr<Team> Rank::team(std::uint64_t id) const {
  const std::span<const int> all = native.members();
  return std::make_unique<Team>(context, Team::reach_of(context, {all.begin(), all.end()}),
                                Lineage{1}.child(id));
}

bool can_read_processes() { return process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0) == 0; }

std::string Cluster::run(const std::function<void(const Rank&)>& program) const {
  static const std::shared_ptr<const Table> built_in =
      load_table(std::string{built_in_table_text()});
  const Agreement agreed{// The time-out turns a hang into a message.
                         .settings = {.transport = TransportSetting::mpi, .timeout_seconds = 30},
                         .host_count = Layout{places}.host_count(),
                         .ranks_per_processor = ranks_per_processor,
                         .table = table.empty() ? built_in : load_table(table),
                         .places = places,
                         .own_cache_bytes = cache_bytes};
  std::map<int, std::vector<SharedMemory::Peer>> on_host;
  const auto count = static_cast<int>(places.size());
  for (int rank = 0; rank < count; ++rank) {
    on_host[places[static_cast<std::size_t>(rank)].host].push_back({make_arena(), getpid(), rank});
  }
  return run_ranks(count, [&](ThreadMpi& native) {
    const int rank = native.own_index();
    const auto& peers = on_host.at(places[static_cast<std::size_t>(rank)].host);
    const auto own = std::ranges::find(peers, rank, &SharedMemory::Peer::job_rank) - peers.begin();
    native.is_threaded = is_threaded;
    Context context{native, agreed,
                    has_shared_memory ? std::make_unique<SharedMemory>(peers, static_cast<int>(own),
                                                                       can_read_processes())
                                      : nullptr};
    program({native, context, rank, count});
    context.finish();
  });
}

}  // namespace tutti::test
