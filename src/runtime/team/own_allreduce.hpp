#pragma once

#include "runtime/engine/engine.hpp"

namespace tutti {

/// An Allreduce in place that Tutti makes for itself. It is counted apart from the program's calls.
class OwnAllreduce {
 public:
  /// `channel` is a branch of the team's. The numbers outlive it.
  template <typename Number>
  OwnAllreduce(std::span<Number> numbers, Operation operation, CallForm form,
               const Channel& channel, const std::shared_ptr<Planner>& planner)
      : channel_(channel) {
    const std::shared_ptr<Prepared> prepared =
        prepare_own_allreduce(numbers.size(), operation, form);
    const Demand& demand = prepared->demand;
    const int rank = channel.reach->own_rank;
    prepared->planner = planner;
    prepared->route = planner->route(demand, planner->decide(demand, numbers.size_bytes(), rank),
                                     prepared->call, false, rank);
    const auto address = reinterpret_cast<std::intptr_t>(numbers.data());
    bound_.bind(prepared, address, address);
  }

  /// It may be started again once it is over.
  Request& start(Engine& engine) {
    channel_.advance(bound_.digest);
    request_.assign(bound_, channel_);
    engine.start(request_);
    return request_;
  }
  [[nodiscard]] bool is_over() const { return request_.is_over(); }

 private:
  BoundCall bound_;
  Channel channel_;
  Request request_;
};

}  // namespace tutti
