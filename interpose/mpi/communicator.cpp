#include "mpi/communicator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "execute/link_timer.hpp"

namespace tutti::mpi {
namespace {

struct Greeting {
  std::uint64_t last_call = 0;
  std::uint32_t context = 0;
  std::int16_t slot = -1;
  std::int16_t lacks_slot = 0;
  std::uint64_t network_ns_per_byte = 0;
};

}  // namespace

Communicator::Communicator(Job& job, MPI_Comm comm, std::shared_ptr<Membership> membership,
                           Collective first)
    : job_(job),
      membership_(std::move(membership)),
      company_(comm, job.private_comm(), membership_->ranks(), rank()) {
  company_.is_oversubscribed = job.agreed().ranks_per_processor > 1;
  company_.timeout_seconds = job.settings().timeout_seconds;
  company_.current = first;
  if (size() == 1) {
    planner_ = membership_->usual_planner(connection_);
  } else {
    connect();
  }
}

Communicator::~Communicator() {
  if (context_ != 0) {
    job_.release_context(context_);
  }
}

void Communicator::connect() {
  const Layout& layout = membership_->layout();
  const std::vector<int>& on_host = layout.ranks_on_host(layout.host_of(rank()));
  SharedMemory* memory = job_.shared_memory();
  const bool needs_slot = on_host.size() > 1;
  const auto claim = needs_slot && memory != nullptr ? memory->claim_slot() : SharedMemory::Claim{};
  context_ = job_.claim_context();
  const std::vector<Greeting> greetings = all_gather(
      company_, Greeting{claim.last_call, context_, static_cast<std::int16_t>(claim.slot),
                         static_cast<std::int16_t>(needs_slot && claim.slot < 0),
                         job_.network_ns_per_byte.load(std::memory_order_relaxed)});

  const bool has_tags = std::ranges::count(greetings, 0U, &Greeting::context) == 0;
  connection_.has_shared_memory =
      has_tags && std::ranges::none_of(greetings, &Greeting::lacks_slot);
  if (needs_slot && connection_.has_shared_memory) {
    std::vector<Neighbourhood::Member> members;
    members.reserve(on_host.size());
    std::uint64_t last_call = 0;
    for (const int neighbour : on_host) {
      const auto index = static_cast<std::size_t>(neighbour);
      members.push_back({membership_->ranks()[index], greetings[index].slot});
      last_call = std::max(last_call, greetings[index].last_call);
    }
    const auto own_index = static_cast<int>(std::ranges::find(on_host, rank()) - on_host.begin());
    channel_.neighbours = &neighbours_.emplace(*memory, members, own_index, last_call);
  } else if (claim.slot >= 0) {
    memory->release_slot(claim, 0);
  }
  if (!has_tags) {
    return;
  }
  if (memory != nullptr && !connection_.has_shared_memory) {
    job_.ledger().note(fmt::format("communicators past the first {} alive had no shared memory",
                                   Arena::slot_count));
  }
  choose_wire();
  channel_.contexts.reserve(greetings.size());
  for (const Greeting& greeting : greetings) {
    channel_.contexts.push_back(greeting.context);
  }
  channel_.host = &job_.host_transport();
  channel_.watch = &company_;
  channel_.cache_bytes = job_.agreed().own_cache_bytes;
  if (layout.host_count() > 1) {
    learn_network(
        std::ranges::max(greetings, {}, &Greeting::network_ns_per_byte).network_ns_per_byte);
  }
  planner_ = membership_->usual_planner(connection_);
  channel_.reach = &planner_->reach();
}

/// No one segment size suits both a fast network and a slow one, so one that no table describes is
/// timed, unless a member has done so before.
void Communicator::learn_network(std::uint64_t ns_per_byte) {
  const LinkEntry& assumed = job_.agreed().table->link(Link::network, connection_.wire);
  if (!assumed.is_built_in) {
    return;
  }
  if (ns_per_byte == 0) {
    constexpr double far_slower = 4;
    const Layout& layout = membership_->layout();
    const int far_rank = layout.ranks_on_host(layout.host_count() - 1).front();
    const auto timer_towards = [&](int peer) {
      return LinkTimer{channel_, rank(), peer,
                       membership_->ranks()[static_cast<std::size_t>(peer)]};
    };
    if (rank() == 0) {
      ns_per_byte =
          timer_towards(far_rank).measure(far_slower * assumed.model.pieces.back().tw * 1e9);
    } else if (rank() == far_rank) {
      timer_towards(0).answer();
    }
    ns_per_byte = all_gather(company_, ns_per_byte).front();
    if (rank() == 0 && ns_per_byte != LinkTimer::not_slow) {
      job_.ledger().note(fmt::format(
          "a slow network, of about {:.1f} MB/s, steered the choices that change no result",
          1e3 / static_cast<double>(ns_per_byte)));
    }
  }
  job_.network_ns_per_byte.store(ns_per_byte, std::memory_order_relaxed);
  if (ns_per_byte != LinkTimer::not_slow) {
    connection_.timed_ns_per_byte = static_cast<std::uint32_t>(ns_per_byte);
  }
}

void Communicator::choose_wire() {
  const bool spans_hosts = membership_->layout().host_count() > 1;
  const Settings& settings = job_.settings();
  if (!spans_hosts && connection_.has_shared_memory) {
    return;
  }
  connection_.wire = Wire::mpi;
  channel_.wire = &job_.host_transport();
  if (settings.transport == TransportSetting::mpi ||
      (settings.transport == TransportSetting::automatic && !spans_hosts)) {
    return;
  }
  const Fabric::Joined joined = job_.fabric().join(company_);
  if (joined.transport != nullptr) {
    connection_.wire = Wire::fabric;
    channel_.wire = joined.transport;
    job_.ledger().note(fmt::format("libfabric: {}", joined.detail));
    return;
  }
  const bool was_asked_for = settings.transport == TransportSetting::fabric ||
                             !settings.provider.empty() || !settings.interface.empty();
  job_.complain(
      fmt::format("using the host MPI's point-to-point, not libfabric: {}", joined.detail),
      was_asked_for && rank() == 0);
}

void Communicator::force(const Forced& forced) {
  Forced all = job_.settings().forced;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (forced[index]) {
      all[index] = forced[index];
    }
  }
  for (const std::unique_ptr<Prepared>& prepared : prepared_) {
    if (prepared) {
      prepared->forget();
    }
  }
  planner_ = membership_->new_planner(connection_, all);
  channel_.reach = &planner_->reach();
}

Prepared* Communicator::prepare(const Arguments& arguments) {
  Prepared*& prepared = latest_[index_of(arguments.collective)];
  if (prepared == nullptr || !prepared->fits(Signature{arguments})) {
    prepared = prepare_another(arguments);
    if (prepared == nullptr) {
      return nullptr;
    }
  }
  prepared->bind_buffers(arguments);
  if (has_uneven_blocks(arguments.collective)) {
    if (!prepared->bind_blocks(arguments, blocks_)) {
      return nullptr;
    }
    prepared->settle(*planner_);
  }
  return prepared;
}

Prepared* Communicator::prepare_another(const Arguments& arguments) {
  const Signature signature{arguments};
  for (const std::unique_ptr<Prepared>& prepared : prepared_) {
    if (prepared && prepared->fits(signature)) {
      return prepared.get();
    }
  }
  std::unique_ptr<Prepared>& replaced = prepared_[next_replaced_++ % prepared_.size()];
  if (!replaced) {
    replaced = std::make_unique<Prepared>();
  }
  if (!replaced->prepare(arguments, job_, rank(), size())) {
    return nullptr;
  }
  if (!has_uneven_blocks(arguments.collective)) {
    replaced->settle(*planner_);
  }
  return replaced.get();
}

void Communicator::run(const Prepared& prepared) {
  const Call& call = prepared.call;
  const Decision& decision = *prepared.decision;
  if (prepared.direct != nullptr) {
    prepared.direct(call, channel_);
  } else if (decision.path == Path::mixed) {
    execute_mixed(call, *prepared.plan, decision.pace, channel_, blocks_.sizes);
  } else if (!call.is_empty()) {
    execute(call, *prepared.plan, decision.pace, channel_);
  }
}

}  // namespace tutti::mpi
