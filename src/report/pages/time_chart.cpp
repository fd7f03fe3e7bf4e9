#include "report/pages/time_chart.hpp"

#include <algorithm>

#include "report/svg.hpp"

namespace tutti {

void TimeBar::add(const std::string& name, double seconds) {
  const auto part = std::ranges::find(parts, name, &Part::name);
  if (part != parts.end()) {
    part->seconds += seconds;
  } else if (seconds > 0) {
    parts.push_back({name, seconds});
  }
}

double TimeBar::seconds() const {
  double sum = 0;
  for (const Part& part : parts) {
    sum += part.seconds;
  }
  return sum;
}

std::string time_chart(const std::string& title, const std::vector<TimeBar>& bars,
                       Palette& palette) {
  // In pixels.
  constexpr double chart_width = 1140;
  constexpr double bars_left = 200;
  constexpr double longest_bar = 860;
  constexpr double bar_height = 24;
  const double most_seconds = std::ranges::max(bars, {}, &TimeBar::seconds).seconds();
  TimeBar totals;
  std::string body;
  double y = 40;
  for (const TimeBar& bar : bars) {
    body += svg::text(bars_left - 10, y + 16, bar.label, R"(text-anchor="end" font-size="13")");
    double x = bars_left;
    for (const TimeBar::Part& part : bar.parts) {
      const double length = longest_bar * part.seconds / most_seconds;
      body += svg::box(x, y, length, bar_height, palette.colour_for(part.name),
                       part.name + ": " + format_seconds(part.seconds));
      body += svg::label_within(x, y, length, part.name);
      totals.add(part.name, part.seconds);
      x += length;
    }
    body += svg::text(x + 8, y + 16, format_seconds(bar.seconds()), R"(font-weight="600")");
    y += bar_height + 5;
  }
  svg::Legend legend(bars_left, chart_width, y + 16);
  for (const TimeBar::Part& part : totals.parts) {
    legend.add_box(part.name, palette.colour_for(part.name));
  }
  return svg::picture("map", chart_width, legend.bottom(), title, 0, body + legend.labels());
}

}  // namespace tutti
