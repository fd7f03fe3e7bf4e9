// Line plots as SVG that stands alone in a file or inline in a page.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tutti {

/// How an axis's ticks are placed and written: "20", "64 KiB", "10 us", "1.5x".
enum class Unit : std::uint8_t { plain, bytes, seconds, factor };

struct Axis {
  std::string label;
  Unit unit = Unit::plain;
  bool is_logarithmic = false;  ///< A linear axis includes zero.
};

/// One that an axis cannot show (not finite, or not positive on a logarithmic one) is left out.
struct PlotPoint {
  double x = 0;
  double y = 0;
  /// If they differ, the spread around y, which is drawn as a band.
  double low = 0;
  double high = 0;
};

enum class Stroke : std::uint8_t { line_and_points, line, dashes, points };

struct Series {
  std::string name;  ///< Empty to stay out of the legend.
  std::vector<PlotPoint> points;
  Stroke stroke = Stroke::line_and_points;
  std::optional<std::size_t> colour;  ///< For `colour_of`; by default the series' own index.
};

/// A horizontal line, such as a bound or a speed-up of 1.
struct Reference {
  double y = 0;
  std::string label;
};

/// All text is raw: `svg_of` escapes it.
struct Plot {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;  ///< The first lies on top.
  std::optional<Reference> reference;
};

std::string svg_of(const Plot& plot);

/// Colours that are told apart on white, the first six also by the colour-blind. They repeat.
std::string_view colour_of(std::size_t index);
inline constexpr std::size_t darkest_colour = 9;

}  // namespace tutti
