#include "transport/fabric/negotiation.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <stdexcept>

#include "transport/fabric/machine.hpp"
#include "transport/joint_step.hpp"

namespace tutti::fabric {
namespace {

// A dead end delays the job by this long. Either outlasts a lost SYN, which is sent again in 1 s.
constexpr std::chrono::seconds patience{2};
constexpr std::chrono::seconds last_patience{8};

}  // namespace

/// Runs `step` on every member. Returns their results, or nothing if it threw on any.
template <typename Result, typename Step>
std::optional<std::vector<Result>> Negotiation::on_all(Step step, Rail* polled) {
  JointOutcome<Result> outcome = take_joint_step<Step, Result>(group_, step, [polled] {
    if (polled != nullptr) {
      polled->drain();
    }
    sched_yield();
  });
  if (!outcome.results.empty()) {
    return std::move(outcome.results);
  }
  if (obstacle_.empty()) {
    obstacle_ = fmt::format("{} (on rank {})", outcome.failure, outcome.failed_rank);
  }
  return std::nullopt;
}

std::vector<Menu::Item> Negotiation::common_routes() {
  const auto menus = on_all<Menu>([this] { return rails_.explore(); });
  return menus ? common_items(*menus) : std::vector<Menu::Item>();
}

std::string Negotiation::faster_nic() {
  std::array<char, 32> own{};
  fast_nic().copy(own.data(), own.size() - 1);
  for (const auto& name : all_gather(group_, own)) {
    if (name.front() != '\0') {
      return name.data();
    }
  }
  return {};
}

Negotiation::Outcome Negotiation::attempt(std::uint64_t key, bool is_last_interface) {
  const auto cards = on_all<Rail::Card>([&] { return rails_.open(key).card(); });
  if (!cards) {
    return Outcome::cannot_open;
  }
  Rail& rail = rails_.open(key);
  std::vector<Listener> listeners(cards->size());
  std::ranges::transform(*cards, listeners.begin(), &Rail::Card::listener);
  const auto meet = [&] {
    if (is_address_on_two_hosts(listeners)) {
      throw std::runtime_error(
          fmt::format("{} has the same address on two hosts", rail.description()));
    }
    rail.meet(group_.members(), *cards);
    rail.probe(group_, is_last_interface ? last_patience : patience);
    return true;
  };
  return on_all<char>(meet, &rail) ? Outcome::works : Outcome::dead_end;
}

Fabric::Joined Negotiation::run() {
  // The native MPI knows how to use such a NIC, and TCP would be slower.
  if (const std::string nic = options_.is_forced || !options_.provider.empty() ? "" : faster_nic();
      !nic.empty()) {
    return {.detail = fmt::format(
                "libfabric would use TCP, beside the faster {}, as no provider is named", nic)};
  }
  std::vector<Menu::Item> routes = common_routes();
  while (!routes.empty()) {
    const Menu::Item route = routes.front();
    const auto shares_interface = [&route](const Menu::Item& other) {
      return other.interface == route.interface;
    };
    const Outcome outcome = attempt(route.key, std::ranges::all_of(routes, shares_interface));
    if (outcome == Outcome::works) {
      Rail& rail = rails_.open(route.key);
      return {.transport = &rail.transport(),
              .detail = rail.description(),
              .is_hardware = is_hardware(options_.provider)};
    }
    routes.erase(routes.begin());
    if (outcome == Outcome::dead_end) {
      std::erase_if(routes, shares_interface);
    }
  }
  return {.detail = obstacle_.empty() ? "the ranks have no working provider and interface in common"
                                      : obstacle_,
          .is_failure = true};
}

}  // namespace tutti::fabric
