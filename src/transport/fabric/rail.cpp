#include "transport/fabric/rail.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <stdexcept>

#include "common/numbers.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "transport/fabric/machine.hpp"
#include "transport/fabric/survey.hpp"

namespace tutti::fabric {

Rail::Rail(Endpoint* endpoint, const FabricOptions& options)
    : endpoint_(*endpoint),
      protocol_(std::unique_ptr<network::Wire>(endpoint),
                {options.own_rank, options.job_size, options.job_key}),
      own_rank_(options.own_rank) {}

Rail::Rail(const Library& library, const Offer& offer, const fi_info& description,
           const FabricOptions& options)
    : Rail(new Endpoint(library, description, offer.provider, options.job_key), options) {
  const std::string_view ip = ip_address_of(description);
  card_ = {.name = endpoint_.name(),
           .listener = {.host = options.is_one_host ? 0 : hash_of_text(own_host_name()),
                        .address = ip.empty() ? 0 : hash_of_text(ip)}};
  description_ = fmt::format("{} on {}", offer.provider.name, offer.interface);
}

void Rail::meet(std::span<const int> members, std::span<const Card> cards) {
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (members[index] != own_rank_) {
      endpoint_.insert(members[index], cards[index].name);
    }
  }
}

void Rail::probe(Bootstrap& group, std::chrono::seconds patience) {
  const std::span<const int> members = group.members();
  const auto member_at = [&](int distance) {
    const int index = wrapped(group.own_index() + distance, static_cast<int>(members.size()));
    return members[static_cast<std::size_t>(index)];
  };
  const int next = member_at(1);
  const int previous = member_at(-1);
  if (next == own_rank_) {
    return;
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  protocol_.greet(next);
  while (!protocol_.have_greetings_passed(next, previous)) {
    if (std::chrono::steady_clock::now() > deadline) {
      protocol_.stop_greeting(next);
      throw std::runtime_error(
          fmt::format("{} did not reach its neighbours in {} s", description_, patience.count()));
    }
    protocol_.progress();
    group.drive();
    sched_yield();
  }
}

void Rail::drain() noexcept {
  try {
    protocol_.progress();
  } catch (const std::exception&) {
    return;  // The protocol remembers it.
  }
}

}  // namespace tutti::fabric
