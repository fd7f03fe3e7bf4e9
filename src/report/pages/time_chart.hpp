#pragma once

#include <string>
#include <vector>

#include "report/pages/algorithm_map.hpp"

namespace tutti {

/// Time as a bar of named parts.
struct TimeBar {
  struct Part {
    std::string name;
    double seconds = 0;
  };
  std::string label;
  std::vector<Part> parts;

  /// To the part of that name, if there is one.
  void add(const std::string& name, double seconds);
  [[nodiscard]] double seconds() const;
};

/// The bars on one scale, as SVG. At least one must have some time.
std::string time_chart(const std::string& title, const std::vector<TimeBar>& bars,
                       Palette& palette);

}  // namespace tutti
