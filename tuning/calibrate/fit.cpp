#include "calibrate/fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "report/statistics.hpp"

namespace tutti::calibrate {
namespace {

using Line = LinkModel::Line;

constexpr std::size_t fewest_points_per_piece = 3;
constexpr double largest_counted_error = 0.3;
/// A further line must save more than one outlier could.
constexpr double price_of_piece = 0.35;
constexpr double smallest_tw = 1e-14;

double error_at(const Line& line, const Point& point) {
  return std::abs((line.ts + static_cast<double>(point.bytes) * line.tw) / point.seconds - 1);
}

struct Fit {
  std::vector<Line> lines;
  double error = std::numeric_limits<double>::infinity();
};

/// The least absolute error is met by a line through two points, or by one at a bound.
Fit fit_line(std::span<const Point> points) {
  Fit best;
  const auto try_line = [&](const Point& through, double tw) {
    const auto bytes = static_cast<double>(through.bytes);
    tw = std::max(smallest_tw, std::min(tw, through.seconds / bytes));
    const Line line{.ts = std::max(0.0, through.seconds - bytes * tw), .tw = tw};
    double error = 0;
    for (const Point& point : points) {
      error += std::min(error_at(line, point), largest_counted_error);
    }
    if (error < best.error) {
      best = {{line}, error};
    }
  };
  for (const Point& point : points) {
    try_line(point, 0);
    try_line(point, 1);
    for (const Point& other : points) {
      if (other.bytes < point.bytes) {
        try_line(point,
                 (point.seconds - other.seconds) / static_cast<double>(point.bytes - other.bytes));
      }
    }
  }
  return best;
}

/// Where the lines cross, if that is between the two points. Otherwise the time jumps, and limits
/// that cause jumps usually lie on a power of two, as the last point before it does.
std::uint64_t start_of(const Line& later, const Line& earlier, const Point& before,
                       const Point& after) {
  const double crossing = (earlier.ts - later.ts) / (later.tw - earlier.tw);
  const bool is_between = crossing > static_cast<double>(before.bytes + 1) &&
                          crossing < static_cast<double>(after.bytes);
  return is_between ? static_cast<std::uint64_t>(crossing) : before.bytes + 1;
}

}  // namespace

std::vector<Line> fit_lines(std::span<const Point> points) {
  // best[n] fits the first n points.
  std::vector<Fit> best(points.size() + 1);
  for (std::size_t end = std::min(fewest_points_per_piece, points.size()); end <= points.size();
       ++end) {
    best[end] = fit_line(points.first(end));
    for (std::size_t start = fewest_points_per_piece; start + fewest_points_per_piece <= end;
         ++start) {
      const Fit last = fit_line(points.subspan(start, end - start));
      const double error = best[start].error + last.error + price_of_piece;
      if (error < best[end].error) {
        Line line = last.lines.front();
        line.from_bytes =
            start_of(line, best[start].lines.back(), points[start - 1], points[start]);
        best[end] = {best[start].lines, error};
        best[end].lines.push_back(line);
      }
    }
  }
  return best.back().lines;
}

double fit_error(const LinkModel& model, std::span<const Point> points) {
  std::vector<double> errors;
  for (const Point& point : points) {
    // Each line was drawn through two of the points, which therefore say nothing of it.
    if (const double error = error_at(model.line_for(static_cast<double>(point.bytes)), point);
        error > 1e-9) {
      errors.push_back(error);
    }
  }
  return errors.empty() ? 0 : median_of(errors);
}

}  // namespace tutti::calibrate
