#pragma once

#include <optional>
#include <string>

#include "transport/fabric/rails.hpp"

namespace tutti::fabric {

/// The job's search for a rail. Every branch rests on gathered records, so all members take the
/// same steps and come to the same end.
class Negotiation {
 public:
  Negotiation(Rails& rails, Bootstrap& group, const FabricOptions& options)
      : rails_(rails), group_(group), options_(options) {}

  /// Collective.
  Fabric::Joined run();

 private:
  enum class Outcome : std::uint8_t { works, cannot_open, dead_end };

  std::vector<Menu::Item> common_routes();
  std::string faster_nic();
  Outcome attempt(std::uint64_t key, bool is_last_interface);

  template <typename Result, typename Step>
  std::optional<std::vector<Result>> on_all(Step step, Rail* polled = nullptr);

  Rails& rails_;
  Bootstrap& group_;
  const FabricOptions& options_;
  std::string obstacle_;  ///< The first that was met.
};

}  // namespace tutti::fabric
