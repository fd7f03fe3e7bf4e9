// The ways in which programs on libfabric hang, played on our transport. It takes four ranks on at
// least two hosts, with socket buffers so small that they fill.
//
//   scenarios PROVIDER|auto|native SCENARIO...
//
// To try psm3 over TCP, link libfabric.so.1 and libpsm3-fi.so of conda-forge's impi_rt into DIR:
//
//   scripts/hosts 2 2 none tests/fabric/small-sockets env LD_LIBRARY_PATH=DIR FI_PROVIDER_PATH=DIR
//     PSM3_HAL=sockets build/tests/fabric/scenarios psm3 full-socket unexpected sizes-differ
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <random>
#include <thread>

#include "job.hpp"
#include "mpi/native_wire.hpp"
#include "transport/fabric/rail.hpp"
#include "transport/fabric/survey.hpp"

namespace {

using namespace std::chrono_literals;
namespace fabric = tutti::fabric;

constexpr std::size_t long_bytes = 256 << 10;
constexpr std::uint64_t job_key = 0x0123456789abcdef;

/// A fresh use of libfabric, in which the first rank and the last but one have not yet connected.
struct Job {
  explicit Job(const std::string& provider)
      : provider(provider),
        fabric({.own_rank = rank,
                .job_size = size,
                .job_key = job_key,
                .provider = provider,
                .is_forced = true}) {
    if (provider == "native") {
      MPI_Comm_dup(MPI_COMM_WORLD, &native_comm);
      native = tutti::mpi::open_native_transport(native_comm, job_key);
    }
  }

  void close() {
    fabric.close(world);
    if (native) {
      native.reset();
      MPI_Comm_free(&native_comm);
    }
  }

  tutti::Transport& join(tutti::Bootstrap& group) {
    if (native) {
      return *native;
    }
    const tutti::Fabric::Joined joined = fabric.join(group);
    require(joined.transport != nullptr, "libfabric serves: " + joined.detail);
    return *joined.transport;
  }

  MpiGroup world{MPI_COMM_WORLD};
  int rank = world.own_index();
  int size = static_cast<int>(world.members().size());
  int sender = 0;
  int receiver = size - 2;
  std::string provider;
  tutti::Fabric fabric;
  MPI_Comm native_comm = MPI_COMM_NULL;
  std::unique_ptr<tutti::Transport> native;
};

void connect(Job& job, Traffic& traffic) {
  if (job.rank == job.sender) {
    traffic.send(job.receiver, 0, 0, 0);
  } else if (job.rank == job.receiver) {
    traffic.receive(job.sender, 0, 0, 0);
  }
  traffic.finish();
  MPI_Barrier(MPI_COMM_WORLD);
}

/// Injected sends would stay queued in a sender that has left for the host MPI.
void sender_leaves_after_a_burst(Job& job) {
  Traffic traffic(job.join(job.world));
  connect(job, traffic);
  if (job.rank == job.receiver) {
    std::this_thread::sleep_for(100ms);
  }
  for (std::size_t index = 0; index < 5000; ++index) {
    if (job.rank == job.sender) {
      traffic.send(job.receiver, 1, 8, index);
    } else if (job.rank == job.receiver) {
      traffic.receive(job.sender, 1, 8, index);
    }
  }
  traffic.finish();
  MPI_Barrier(MPI_COMM_WORLD);
}

/// With the socket full, a staging buffer would keep sends that count as finished.
void finished_sends_have_left(Job& job) {
  Traffic traffic(job.join(job.world));
  connect(job, traffic);
  // With its header it is half a TCP segment, so the socket fills between two messages.
  constexpr std::size_t bytes = 692 - 48;
  std::uint64_t finished = 0;
  for (; job.rank == job.sender; ++finished) {
    traffic.send(job.receiver, 1, bytes, finished);
    if (!traffic.finish_within(0.01)) {
      break;
    }
  }
  MPI_Bcast(&finished, 1, MPI_UINT64_T, job.sender, MPI_COMM_WORLD);
  require(finished < 2000, "the socket fills before the credits run out");
  for (std::size_t index = 0; job.rank == job.receiver && index < finished; ++index) {
    traffic.receive(job.sender, 1, bytes, index);
    traffic.finish();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (job.rank == job.receiver) {
    traffic.receive(job.sender, 1, bytes, finished);
  }
  traffic.finish();
}

/// A message with no receive would stop all that follow it.
void last_message_is_awaited_first(Job& job) {
  Traffic traffic(job.join(job.world));
  const auto bytes_of = [](std::size_t index) {
    return index % 500 == 0 ? long_bytes : index * 37 % 5000;
  };
  constexpr std::size_t count = 3000;
  if (job.rank == job.sender) {
    for (std::size_t index = 0; index < count; ++index) {
      traffic.send(job.receiver, 1, bytes_of(index), index);
    }
    traffic.send(job.receiver, 2, 8, 0);
  } else if (job.rank == job.receiver) {
    traffic.receive(job.sender, 2, 8, 0);
    traffic.finish();
    for (std::size_t index = 0; index < count; ++index) {
      traffic.receive(job.sender, 1, bytes_of(index), index);
    }
  }
  traffic.finish();
}

/// The receiver cannot come until the host MPI has moved a send of the program's own.
void host_is_driven(Job& job) {
  std::vector<char> bytes(4 << 20);
  const auto around = [&](auto wait) {
    MPI_Request request = MPI_REQUEST_NULL;
    const int count = static_cast<int>(bytes.size());
    if (job.rank == job.sender) {
      MPI_Isend(bytes.data(), count, MPI_CHAR, job.receiver, 0, MPI_COMM_WORLD, &request);
    } else if (job.rank == job.receiver) {
      MPI_Recv(bytes.data(), count, MPI_CHAR, job.sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    wait();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  around([&] { job.join(job.world); });
  around([&] { job.fabric.close(job.world); });
}

/// The provider refuses sends while it connects, and receives past its limit.
void refusals_are_retried(Job& job) {
  tutti::Transport& transport = job.join(job.world);
  Traffic traffic(transport);
  // They overlap, which spares memory, and only their first byte is wanted.
  std::vector<std::byte> buffer(long_bytes);
  const bool is_receiver = job.rank == job.receiver;
  std::deque<tutti::Transfer> many(is_receiver || job.rank == job.sender ? 2500 : 0);
  for (tutti::Transfer& transfer : many) {
    transfer.peer = is_receiver ? job.sender : job.receiver;
    transfer.data = buffer.data();
    transfer.bytes = is_receiver ? 1 : long_bytes;
    is_receiver ? transport.receive(transfer) : transport.send(transfer);
  }
  if (is_receiver) {
    std::this_thread::sleep_for(100ms);
    traffic.receive(job.sender, 2, long_bytes, 7);
  } else if (job.rank == job.sender) {
    traffic.send(job.receiver, 2, long_bytes, 7);
  }
  traffic.finish();
  while (!std::ranges::all_of(many, tutti::Transport::test)) {
    transport.progress();
    sched_yield();
  }
}

/// A provider hangs or drops the connection if a receive is shorter than its message.
void sizes_differ(Job& job) {
  Traffic traffic(job.join(job.world));
  const std::array sizes{0UL, 8UL, 5000UL, 63UL << 10, 128UL << 10, long_bytes};
  for (const std::size_t bytes : sizes) {
    for (const std::size_t room : sizes) {
      if (job.rank == job.sender) {
        traffic.send(job.receiver, 1, bytes, room);
      } else if (job.rank == job.receiver) {
        traffic.receive_into(room, job.sender, 1, bytes, room);
      }
    }
    traffic.finish();
  }
}

/// The receiver waits in the native MPI until the sender has finished. Only libfabric needs its
/// help to connect.
void sender_runs_ahead(Job& job) {
  Traffic traffic(job.join(job.world));
  if (!job.native) {
    connect(job, traffic);
  }
  constexpr std::size_t count = 250;
  for (std::size_t index = 0; job.rank == job.sender && index < count; ++index) {
    traffic.send(job.receiver, 1, 8, index);
    traffic.finish();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (std::size_t index = 0; job.rank == job.receiver && index < count; ++index) {
    traffic.receive(job.sender, 1, 8, index);
  }
  traffic.finish();
}

/// Only a message that waits for its receive can go straight into that one's buffer.
void long_blocks_wait_for_their_receive(Job& job) {
  Traffic traffic(job.join(job.world));
  connect(job, traffic);
  constexpr std::size_t bytes = fabric::Endpoint::hardware_eager_bytes + 1;
  if (job.rank == job.sender) {
    traffic.send(job.receiver, 1, bytes, 1);
  }
  require(traffic.finish_within(0.3) != (job.rank == job.sender), "the block stays in its buffer");
  MPI_Barrier(MPI_COMM_WORLD);
  if (job.rank == job.receiver) {
    traffic.receive(job.sender, 1, bytes, 1);
  }
  traffic.finish();
}

/// A count of bytes that no int holds. One byte in each MiB is marked.
void huge_message(Job& job) {
  tutti::Transport& transport = job.join(job.world);
  const bool is_sender = job.rank == job.sender;
  if (!is_sender && job.rank != job.receiver) {
    return;
  }
  constexpr std::size_t step = 1 << 20;
  constexpr std::size_t bytes = 2049 * step + 1;
  auto* const data = static_cast<std::byte*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  require(data != MAP_FAILED, "there is memory for the message");
  const auto mark_at = [](std::size_t at) { return static_cast<std::byte>(at / step % 251 + 1); };
  for (std::size_t at = 0; is_sender && at < bytes; at += step) {
    data[at] = mark_at(at);
  }
  tutti::Transfer transfer{
      .peer = is_sender ? job.receiver : job.sender, .data = data, .bytes = bytes};
  is_sender ? transport.send(transfer) : transport.receive(transfer);
  while (!tutti::Transport::test(transfer)) {
    transport.progress();
    sched_yield();
  }
  for (std::size_t at = 0; at < bytes; at += step) {
    require(data[at] == mark_at(at) && transfer.bytes == bytes, "every piece is in its place");
  }
  munmap(data, bytes);
}

/// Taking the early messages returns credits. A sender that had closed would answer those with a
/// reset, and drop what is left of its last message.
void sender_closes_first(Job& job) {
  Traffic traffic(job.join(job.world));
  constexpr std::size_t early_count = 20;
  constexpr std::size_t bytes = 80 << 10;
  for (std::size_t index = 0; job.rank == job.sender && index < early_count; ++index) {
    traffic.send(job.receiver, 1, bytes, index);
  }
  connect(job, traffic);
  if (job.rank == job.sender) {
    traffic.send(job.receiver, 1, bytes, early_count);
  } else if (job.rank == job.receiver) {
    std::this_thread::sleep_for(200ms);
    for (std::size_t index = 0; index <= early_count; ++index) {
      traffic.receive(job.sender, 1, bytes, index);
    }
  }
  traffic.finish();
}

void exchange_with_all(Job& job, tutti::Transport& transport, std::uint32_t tag, int rounds) {
  Traffic traffic(transport);
  std::mt19937 same_on_all_ranks(tag);
  for (int round = 0; round < rounds; ++round) {
    const std::size_t bytes = same_on_all_ranks() % (1U << same_on_all_ranks() % 19);
    for (int peer = 0; peer < job.size; ++peer) {
      if (peer != job.rank) {
        traffic.receive(peer, tag, bytes, bytes + static_cast<std::size_t>(peer));
        traffic.send(peer, tag, bytes, bytes + static_cast<std::size_t>(job.rank));
      }
    }
    traffic.finish();
  }
}

void all_connect_at_once(Job& job) { exchange_with_all(job, job.join(job.world), 1, 40); }

int descriptors_of_a_child() {
  return WEXITSTATUS(std::system("exit $(ls /proc/self/fd | wc -l)"));  // NOLINT(cert-env33-c)
}

/// A child that kept a listener or a connection would keep it open after the job.
void children_inherit_nothing(Job& job) {
  // The native MPI makes its own connections first.
  for (int distance = 1; distance < job.size; ++distance) {
    char byte = 0;
    MPI_Sendrecv_replace(&byte, 1, MPI_CHAR, (job.rank + distance) % job.size, 0, MPI_ANY_SOURCE, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  const auto own_descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const auto own_before = own_descriptors();
  const int inherited_before = descriptors_of_a_child();
  exchange_with_all(job, job.join(job.world), 1, 2);
  require(own_descriptors() > own_before + 1, "libfabric has a listener and connections");
  const int leaked = descriptors_of_a_child() - inherited_before;
  require(leaked == 0, fmt::format("a child inherits none of them, but {}", leaked));
}

/// Needs mock-nic.
void fast_nic_is_left_to_the_native_mpi(Job& job) {
  const auto is_loaded = [] { return dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD) != nullptr; };
  require(!is_loaded(), "the native MPI does without libfabric");
  tutti::Fabric by_default({.own_rank = job.rank, .job_size = job.size, .job_key = job_key});
  const tutti::Fabric::Joined refused = by_default.join(job.world);
  by_default.close(job.world);
  require(refused.transport == nullptr && refused.detail.find("mlx5_0") != std::string::npos,
          "all ranks name the NIC: " + refused.detail);
  require(!is_loaded(), "libfabric is not loaded");
  const std::string forced = job.fabric.join(job.world).detail;
  require(forced.starts_with("tcp") || forced.starts_with("net"), "forcing takes TCP: " + forced);
}

/// Opens endpoints of one process, on its loopback.
struct Loopback {
  explicit Loopback(const std::string& provider) {
    const fabric::Survey survey = fabric::survey(library, provider);
    const std::size_t best =
        fabric::routes_for(survey.offers, {.provider = provider, .is_one_host = true})[0].offer;
    offer = survey.offers[best];
    description = survey.descriptions[best];
  }

  [[nodiscard]] fabric::Rail open(int rank, std::uint64_t key = job_key) const {
    return {library, offer, *description, {.own_rank = rank, .job_size = 2, .job_key = key}};
  }

  /// Tells all of them that the first two are ranks 0 and 1.
  static void introduce(std::span<fabric::Rail> rails) {
    for (fabric::Rail& rail : rails) {
      rail.meet(std::array{0, 1}, std::array{rails[0].card(), rails[1].card()});
    }
  }

  fabric::Library library = fabric::Library::load();
  fabric::Offer offer;
  fabric::Library::Info description;
};

void pass_long_message(Traffic& sender, Traffic& receiver) {
  sender.send(1, 1, long_bytes, 1);
  for (bool is_over = false; !is_over;) {
    is_over = sender.finish_within(0);
    is_over = receiver.finish_within(0) && is_over;
  }
}

/// Any provider can stand in for one that holds a finished send back: a send that overfills the
/// socket is left in the same state.
void thread_moves_held_sends(Job& job) {
  if (job.rank != job.receiver) {
    return;
  }
  Loopback loopback(job.provider);
  loopback.offer.provider.delivery = fabric::Delivery::thread;
  std::array rails{loopback.open(0), loopback.open(1)};
  Loopback::introduce(rails);
  Traffic sender(rails[0].transport());
  Traffic receiver(rails[1].transport());
  receiver.receive(0, 1, long_bytes, 1);
  pass_long_message(sender, receiver);
  // As many as the provider is given at once.
  for (std::size_t index = 0; index < 16; ++index) {
    sender.send(1, 2, fabric::Endpoint::hardware_eager_bytes, index);
    receiver.receive(0, 2, fabric::Endpoint::hardware_eager_bytes, index);
  }
  receiver.finish();
  sender.finish();
}

/// An endpoint has been given a rank's address, but not the job's key.
void strangers_are_not_heard(Job& job) {
  if (job.rank != job.receiver) {
    return;
  }
  const Loopback loopback(job.provider);
  std::array rails{loopback.open(0), loopback.open(1), loopback.open(0, job_key + 1)};
  Loopback::introduce(rails);
  Traffic sender(rails[0].transport());
  Traffic receiver(rails[1].transport());
  Traffic other_job(rails[2].transport());
  receiver.receive(0, 1, long_bytes, 1);
  other_job.send(1, 1, 8, 2);
  while (!other_job.finish_within(0)) {
    rails[1].transport().progress();
  }
  require(!receiver.finish_within(0.1), "another job's message matches no receive");

  // Something else sends more than a standing receive holds.
  const std::vector junk(2000, std::byte{0xff});
  tutti::network::Context context{};
  fabric::Endpoint noise(loopback.library, *loopback.description, loopback.offer.provider, job_key);
  noise.insert(1, rails[1].card().name);
  for (bool is_taken = false; noise.poll().empty(); rails[1].transport().progress()) {
    is_taken = is_taken || noise.send(1, {.lane = tutti::network::Lane::small}, junk, {}, context);
  }
  require(!receiver.finish_within(0.1), "nor does junk");
  pass_long_message(sender, receiver);
}

const std::map<std::string, void (*)(Job&)> scenarios{
    {"sender-leaves", sender_leaves_after_a_burst},
    {"full-socket", finished_sends_have_left},
    {"unexpected", last_message_is_awaited_first},
    {"host-progress", host_is_driven},
    {"refusals", refusals_are_retried},
    {"sizes-differ", sizes_differ},
    {"runs-ahead", sender_runs_ahead},
    {"long-blocks-wait", long_blocks_wait_for_their_receive},
    {"huge", huge_message},
    {"children", children_inherit_nothing},
    {"fast-nic", fast_nic_is_left_to_the_native_mpi},
    {"held-sends", thread_moves_held_sends},
    {"strangers", strangers_are_not_heard},
    {"early-close", sender_closes_first},
    {"all-connect", all_connect_at_once}};

}  // namespace

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  tutti::prepare_fabric_environment();
  int thread_level = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_MULTIPLE, &thread_level);
  for (const std::string& name : std::span(words).subspan(1)) {
    try {
      Job job(words.at(0) == "auto" ? "" : words.at(0));
      const double start = MPI_Wtime();
      scenarios.at(name)(job);
      job.close();
      if (job.rank == 0) {
        fmt::print("{}: passed in {:.1f} s\n", name, MPI_Wtime() - start);
      }
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", name, error.what());
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  MPI_Finalize();
}
