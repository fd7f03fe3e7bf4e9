#include "transport/fabric/fabric.hpp"

#include <sched.h>

#include "transport/fabric/negotiation.hpp"

namespace tutti {

struct Fabric::State {
  explicit State(FabricOptions given) : options(std::move(given)), rails(options) {}

  FabricOptions options;
  fabric::Rails rails;
  /// The whole job's result, if no rank has threads. As a join holds up each member until all have
  /// come, all ranks then see it before the same later joins, which need no exchange.
  std::optional<Joined> settled;
};

Fabric::Fabric(FabricOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Fabric::~Fabric() = default;

Fabric::Joined Fabric::join(Bootstrap& group) {
  if (state_->settled) {
    return *state_->settled;
  }
  fabric::Negotiation negotiation(state_->rails, group, state_->options);
  Joined joined = negotiation.run();
  if (std::ssize(group.members()) == state_->options.job_size && !negotiation.has_threads()) {
    state_->settled = joined;
  }
  return joined;
}

void Fabric::close(Bootstrap& job) {
  // An endpoint that closes early can take with it a message that it has reported as sent.
  all_gather(job, char{}, [this] {
    state_->rails.drain();
    sched_yield();
  });
  state_->settled.reset();
  state_->rails.close();
}

}  // namespace tutti
