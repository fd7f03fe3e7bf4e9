// Fits ts + m tw to measured times, on a machine where some of them are plain wrong.
#pragma once

#include <span>
#include <vector>

#include "select/table.hpp"

namespace tutti::calibrate {

/// As few lines as the points need, with no negative ts or tw. It minimises relative errors, each
/// capped, so that an outlier neither bends a line nor earns one. The points are in order of size,
/// and there is at least one.
std::vector<LinkModel::Line> fit_lines(std::span<const Point> points);

/// The median relative error.
double fit_error(const LinkModel& model, std::span<const Point> points);

}  // namespace tutti::calibrate
