#include "report/plot.hpp"

#include <fmt/format.h>

#include <array>

#include "report/plot_scale.hpp"
#include "report/svg.hpp"

namespace tutti {
namespace {

// In pixels.
constexpr double width = 640;
constexpr double left = 76;
constexpr double right = 616;
constexpr double top = 44;
constexpr double bottom = 304;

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

std::string axes_of(const Plot& plot, const Scale& x, const Scale& y) {
  std::string axes;
  for (const double tick : x.ticks()) {
    axes += svg::line(x.pixel_of(tick), top, x.pixel_of(tick), bottom, svg::faint);
    axes += svg::text(x.pixel_of(tick), bottom + 18, x.label_of(tick), svg::centred);
  }
  for (const double tick : y.ticks()) {
    axes += svg::line(left, y.pixel_of(tick), right, y.pixel_of(tick), svg::faint);
    axes += svg::text(left - 8, y.pixel_of(tick) + 4, y.label_of(tick), R"(text-anchor="end")");
  }
  axes += svg::line(left, bottom, right, bottom, R"(stroke="#8a91a0")");
  axes += svg::text((left + right) / 2, bottom + 39, plot.x.label, svg::centred);
  axes += svg::text(-(top + bottom) / 2, 17, plot.y.label,
                    R"svg(text-anchor="middle" transform="rotate(-90)")svg");
  if (plot.reference && y.shows(plot.reference->y)) {
    const double level = y.pixel_of(plot.reference->y);
    axes += svg::line(left, level, right, level, R"(stroke="#222" stroke-dasharray="3 3")");
    axes += svg::text(right - 4, level - 5, plot.reference->label, R"(text-anchor="end")");
  }
  return axes + '\n';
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
                   fmt::format("{}{}{}: {}", series.name, series.name.empty() ? "" : ", ",
                               x.label_of(point.x), y.label_of(point.y)));
  }
  if (!band.empty()) {
    band = fmt::format(R"(<polygon points="{}" fill="{}" opacity="0.15"/>)", band, colour);
  }
  return fmt::format("{}<polyline points=\"{}\" {}/>{}\n", band, line,
                     line_attributes(series.stroke, colour), dots);
}

std::string sample_of(const Series& series, std::string_view colour, svg::Legend::Place place) {
  constexpr double length = svg::Legend::sample_width;
  return svg::line(place.x, place.y, place.x + length, place.y,
                   line_attributes(series.stroke, colour)) +
         dot_at(place.x + length / 2, place.y, series.stroke, colour, series.name);
}

}  // namespace

std::string_view colour_of(std::size_t index) {
  constexpr std::array<std::string_view, 16> colours = {
      "#0072b2", "#d55e00", "#009e73", "#b5529a", "#d99a00", "#4aa8dc", "#5b3fa8", "#8c564b",
      "#7a8f14", "#30343c", "#c2274b", "#0b6e6e", "#e07b9a", "#1d3f8f", "#a8875a", "#3f7d20"};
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

  std::string body;
  svg::Legend legend(left, width, bottom + 60);
  for (std::size_t index = 0; index < plot.series.size(); ++index) {
    const Series& series = plot.series[index];
    const std::string_view colour = colour_of(series.colour.value_or(index));
    body.insert(0, curve_of(series, colour, x, y));
    if (!series.name.empty()) {
      body += sample_of(series, colour, legend.add(series.name));
    }
  }
  return svg::picture("plot", width, legend.bottom(), plot.title, left,
                      axes_of(plot, x, y) + body + legend.labels());
}

}  // namespace tutti
