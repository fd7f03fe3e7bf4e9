#include "report/plot.hpp"

#include <fmt/format.h>

#include <array>

#include "report/display.hpp"
#include "report/plot_scale.hpp"

namespace tutti {
namespace {

// In pixels.
constexpr double width = 640;
constexpr double left = 76;
constexpr double right = 616;
constexpr double top = 44;
constexpr double bottom = 304;
constexpr double legend_top = bottom + 64;
constexpr double line_height = 19;
constexpr double letter_width = 7;

std::string text_at(double x, double y, std::string_view text, std::string_view attributes) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, attributes,
                     markup_text(text));
}

std::string line_between(double x1, double y1, double x2, double y2, std::string_view attributes) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" {}/>)", x1, y1, x2, y2, attributes);
}

std::string line_attributes(Stroke stroke, std::string_view colour) {
  return fmt::format(R"(fill="none" stroke="{}" stroke-width="2" stroke-linejoin="round"{})",
                     stroke == Stroke::points ? "none" : colour,
                     stroke == Stroke::dashes ? R"( stroke-dasharray="6 4")" : "");
}

std::string dot_at(double x, double y, Stroke stroke, std::string_view colour,
                   std::string_view hint) {
  if (stroke != Stroke::points && stroke != Stroke::line_and_points) {
    return {};
  }
  return fmt::format(
      R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"><title>{}</title></circle>)", x, y, colour,
      markup_text(hint));
}

bool has_spread(const PlotPoint& point) { return point.low < point.high; }

std::string_view colour_of_series(const Plot& plot, std::size_t index) {
  return colour_of(plot.series[index].colour.value_or(index));
}

std::string axes_of(const Plot& plot, const Scale& x, const Scale& y) {
  constexpr std::string_view faint = R"(stroke="#e7e9ee")";
  std::string svg;
  for (const double tick : x.ticks()) {
    svg += line_between(x.pixel_of(tick), top, x.pixel_of(tick), bottom, faint);
    svg += text_at(x.pixel_of(tick), bottom + 18, x.label_of(tick), R"(text-anchor="middle")");
  }
  for (const double tick : y.ticks()) {
    svg += line_between(left, y.pixel_of(tick), right, y.pixel_of(tick), faint);
    svg += text_at(left - 8, y.pixel_of(tick) + 4, y.label_of(tick), R"(text-anchor="end")");
  }
  svg += line_between(left, bottom, right, bottom, R"(stroke="#8a91a0")");
  svg += text_at((left + right) / 2, bottom + 39, plot.x.label, R"(text-anchor="middle")");
  svg += text_at(-(top + bottom) / 2, 17, plot.y.label,
                 R"svg(text-anchor="middle" transform="rotate(-90)")svg");
  if (plot.reference && y.shows(plot.reference->y)) {
    const double level = y.pixel_of(plot.reference->y);
    svg += line_between(left, level, right, level, R"(stroke="#222" stroke-dasharray="3 3")");
    svg += text_at(right - 4, level - 5, plot.reference->label, R"(text-anchor="end")");
  }
  return svg + '\n';
}

std::string curve_of(const Series& series, std::string_view colour, const Scale& x,
                     const Scale& y) {
  std::string line;
  std::string dots;
  std::string band;
  for (const PlotPoint& point : series.points) {
    if (!x.shows(point.x) || !y.shows(point.y)) {
      continue;
    }
    const auto corner = [&](double value) {
      return fmt::format("{:.1f},{:.1f} ", x.pixel_of(point.x), y.pixel_of(value));
    };
    line += corner(point.y);
    if (has_spread(point) && y.shows(point.low) && y.shows(point.high)) {
      band.insert(0, corner(point.low)).append(corner(point.high));
    }
    dots += dot_at(x.pixel_of(point.x), y.pixel_of(point.y), series.stroke, colour,
                   fmt::format("{}: {}", x.label_of(point.x), y.label_of(point.y)));
  }
  if (!band.empty()) {
    band = fmt::format(R"(<polygon points="{}" fill="{}" opacity="0.15"/>)", band, colour);
  }
  return fmt::format("{}<polyline points=\"{}\" {}/>{}\n", band, line,
                     line_attributes(series.stroke, colour), dots);
}

/// Flows under the plot, so that it never hides a point.
struct Legend {
  std::string svg;
  double last_line = legend_top;
};

Legend legend_of(const Plot& plot) {
  constexpr double sample_width = 22;
  Legend legend;
  double x = left;
  for (std::size_t index = 0; index < plot.series.size(); ++index) {
    const Series& series = plot.series[index];
    if (series.name.empty()) {
      continue;
    }
    const double entry_width =
        sample_width + 20 + letter_width * static_cast<double>(series.name.size());
    if (x > left && x + entry_width > width) {
      x = left;
      legend.last_line += line_height;
    }
    const double y = legend.last_line - 4;
    const std::string_view colour = colour_of_series(plot, index);
    legend.svg += line_between(x, y, x + sample_width, y, line_attributes(series.stroke, colour));
    legend.svg += dot_at(x + sample_width / 2, y, series.stroke, colour, series.name);
    legend.svg += text_at(x + sample_width + 6, legend.last_line, series.name, "");
    x += entry_width;
  }
  return legend;
}

}  // namespace

std::string_view colour_of(std::size_t index) {
  constexpr std::array<std::string_view, 10> colours = {"#0072b2", "#d55e00", "#009e73", "#b5529a",
                                                        "#d99a00", "#4aa8dc", "#5b3fa8", "#8c564b",
                                                        "#7a8f14", "#30343c"};
  return colours[index % colours.size()];
}

std::string svg_of(const Plot& plot) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Series& series : plot.series) {
    for (const PlotPoint& point : series.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
      if (has_spread(point)) {
        ys.insert(ys.end(), {point.low, point.high});
      }
    }
  }
  if (plot.reference) {
    ys.push_back(plot.reference->y);
  }
  const Scale x(plot.x, xs, left, right);
  const Scale y(plot.y, ys, bottom, top);
  const Legend legend = legend_of(plot);

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" )"
      R"(role="img" aria-label="{2}" font-family="system-ui, sans-serif" font-size="12" )"
      R"(fill="#3b4252"><rect width="100%" height="100%" fill="#fff"/>)",
      width, legend.last_line + 14, markup_text(plot.title));
  svg += text_at(left, 26, plot.title, R"(font-size="15" font-weight="600" fill="#16191f")");
  svg += axes_of(plot, x, y);
  for (std::size_t index = 0; index < plot.series.size(); ++index) {
    svg += curve_of(plot.series[index], colour_of_series(plot, index), x, y);
  }
  return svg + legend.svg + "</svg>\n";
}

}  // namespace tutti
