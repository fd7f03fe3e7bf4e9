// The plots over message size that several pages have.
#pragma once

#include <algorithm>
#include <string>

#include "report/plot.hpp"

namespace tutti {

inline Plot time_plot(const std::string& title) {
  return {title, {"Size", Unit::bytes, true}, {"", Unit::seconds, true}};
}

inline Plot speedup_plot(const std::string& title) {
  return {title, {"Size", Unit::bytes, true}, {"", Unit::factor}, {}, Reference{1, ""}};
}

/// The plot's series of that name, which is added if it is new. The host MPI's is dark and dashed.
inline Series& series_named(Plot& plot, const std::string& name) {
  const auto found = std::ranges::find(plot.series, name, &Series::name);
  if (found != plot.series.end()) {
    return *found;
  }
  const auto others = std::ranges::count(plot.series, Stroke::line_and_points, &Series::stroke);
  return plot.series.emplace_back(
      name == "host" ? Series{name, {}, Stroke::dashes, darkest_colour}
                     : Series{.name = name, .colour = static_cast<std::size_t>(others)});
}

}  // namespace tutti
