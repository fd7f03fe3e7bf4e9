#include "report/pages/algorithm_map.hpp"

#include <algorithm>

#include "report/plot_scale.hpp"
#include "report/svg.hpp"

namespace tutti {
namespace {

// In pixels.
constexpr double width = 1140;
constexpr double left = 200;
constexpr double right = 1130;
constexpr double top = 40;
constexpr double lane_height = 27;
constexpr double least_span_width = 8;

/// A logarithmic axis has no place for empty calls, so they share the smallest size's.
double drawn_size(std::uint64_t bytes) { return std::max(1.0, static_cast<double>(bytes)); }

/// Adds the name if it is new.
std::size_t place_in(std::vector<std::string>& names, const std::string& name) {
  const auto place = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (place == names.size()) {
    names.push_back(name);
  }
  return place;
}

}  // namespace

std::string_view Palette::colour_for(const std::string& algorithm) {
  if (algorithm == "host") {
    return "#858d9c";
  }
  return colour_of(place_in(names_, algorithm));
}

void AlgorithmMap::add(const std::string& label, std::uint64_t least_bytes,
                       std::uint64_t most_bytes, const std::string& algorithm) {
  const auto overlaps = [&](const Span& span) {
    return span.least_bytes <= most_bytes && least_bytes <= span.most_bytes;
  };
  auto lane = std::ranges::find_if(lanes_, [&](const Lane& other) {
    return other.label == label && std::ranges::none_of(other.spans, overlaps);
  });
  if (lane == lanes_.end()) {
    lane = lanes_.insert(lane, {label, {}});
  }
  std::vector<Span>& spans = lane->spans;
  if (!spans.empty() && spans.back().algorithm == algorithm &&
      spans.back().most_bytes + 1 == least_bytes) {
    spans.back().most_bytes = most_bytes;
  } else {
    spans.push_back({least_bytes, most_bytes, algorithm});
  }
}

std::string AlgorithmMap::svg(Palette& palette) const {
  std::vector<double> sizes;
  for (const Lane& lane : lanes_) {
    for (const Span& span : lane.spans) {
      sizes.insert(sizes.end(), {drawn_size(span.least_bytes), drawn_size(span.most_bytes) + 1});
    }
  }
  const Scale scale({"", Unit::bytes, true}, sizes, left, right);
  const double bottom = top + lane_height * static_cast<double>(lanes_.size());
  std::string body;
  for (const double tick : scale.ticks()) {
    body += svg::line(scale.pixel_of(tick), top - 4, scale.pixel_of(tick), bottom + 2, svg::faint);
    body += svg::text(scale.pixel_of(tick), bottom + 17, scale.label_of(tick), svg::centred);
  }

  std::vector<std::string> shown;
  double y = top;
  for (const Lane& lane : lanes_) {
    body += svg::text(left, y + 16, lane.label, R"(text-anchor="end" font-size="13")");
    for (const Span& span : lane.spans) {
      const double x = scale.pixel_of(drawn_size(span.least_bytes));
      const double span_width =
          std::max(least_span_width, scale.pixel_of(drawn_size(span.most_bytes) + 1) - x);
      body +=
          svg::box(x, y, span_width, lane_height - 3, palette.colour_for(span.algorithm),
                   span.algorithm + ": " + format_size_range(span.least_bytes, span.most_bytes));
      place_in(shown, span.algorithm);
      body += svg::label_within(x, y, span_width, span.algorithm);
    }
    y += lane_height;
  }

  svg::Legend legend(left, width, bottom + 45);
  for (const std::string& name : shown) {
    legend.add_box(name, palette.colour_for(name));
  }
  return svg::picture("map", width, legend.bottom(), title_, 0, body + legend.labels());
}

}  // namespace tutti
