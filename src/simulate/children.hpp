#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace tutti::simulate {

/// Calls `job` for 0 to `count` - 1, each in a process of its own and as many at once as there are
/// processors. Throws if one fails. The calling process must have no other children. It calls
/// `on_start` itself, before each.
std::vector<std::optional<double>> in_child_processes(
    std::size_t count, const std::function<std::optional<double>(std::size_t)>& job,
    const std::function<void(std::size_t)>& on_start);

}  // namespace tutti::simulate
