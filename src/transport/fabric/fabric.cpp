#include "transport/fabric/fabric.hpp"

#include <sched.h>

#include "transport/fabric/negotiation.hpp"

namespace tutti {

struct Fabric::State {
  explicit State(FabricOptions given) : options(std::move(given)), rails(options) {}

  FabricOptions options;
  fabric::Rails rails;
};

Fabric::Fabric(FabricOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Fabric::~Fabric() = default;

Fabric::Joined Fabric::join(Bootstrap& job) {
  return fabric::Negotiation(state_->rails, job, state_->options).run();
}

void Fabric::close(Bootstrap& job) {
  // An endpoint that closes early can take with it a message that it has reported as sent.
  all_gather(job, char{}, [this] {
    state_->rails.drain();
    sched_yield();
  });
  state_->rails.close();
}

}  // namespace tutti
