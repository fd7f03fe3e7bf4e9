// The scoreboard of bench/peers: every cell that it has timed, the worst first.
#pragma once

#include <filesystem>
#include <string>

namespace tutti::bench {

/// As Markdown. `folder` holds JOB/tutti/*.json and, with nothing preloaded, JOB/host/*.json.
std::string scoreboard_of(const std::filesystem::path& folder);

}  // namespace tutti::bench
