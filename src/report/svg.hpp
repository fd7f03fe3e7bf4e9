// The elements that pictures are made of. Text is escaped here; attributes are our own.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "report/display.hpp"

namespace tutti::svg {

inline constexpr std::string_view centred = R"(text-anchor="middle")";
inline constexpr std::string_view faint = R"(stroke="#e7e9ee")";

/// A generous guess, since the reader's browser picks the font.
inline double width_of(std::string_view text) { return 7 * static_cast<double>(text.size()); }

inline std::string text(double x, double y, std::string_view text, std::string_view attributes) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, attributes,
                     markup_text(text));
}

inline std::string line(double x1, double y1, double x2, double y2, std::string_view attributes) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" {}/>)", x1, y1, x2, y2, attributes);
}

inline std::string box(double x, double y, double box_width, double height, std::string_view colour,
                       std::string_view hint) {
  return fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" rx="3" fill="{}" stroke="#fff">)"
      "<title>{}</title></rect>",
      x, y, box_width, height, colour, markup_text(hint));
}

/// Nothing if the box is too narrow for it.
inline std::string label_within(double x, double y, double box_width, std::string_view label) {
  return width_of(label) + 6 < box_width
             ? text(x + box_width / 2, y + 16, label,
                    R"(text-anchor="middle" fill="#fff" pointer-events="none")")
             : "";
}

inline std::string picture(std::string_view kind, double width, double height,
                           std::string_view title, double title_x, std::string_view body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="{0}" viewBox="0 0 {1} {2}" width="{1}" )"
      R"(height="{2}" role="img" aria-label="{3}" font-family="system-ui, sans-serif" )"
      R"(font-size="12" fill="#3b4252"><rect width="100%" height="100%" fill="#fff"/>)"
      "{4}\n{5}</svg>\n",
      kind, width, height, markup_text(title),
      text(title_x, 26, title, R"(font-size="15" font-weight="600" fill="#16191f")"), body);
}

/// Flows under a picture, so that it hides nothing.
class Legend {
 public:
  static constexpr double sample_width = 22;

  /// The middle of the left edge of the room for an entry's sample.
  struct Place {
    double x;
    double y;
  };

  Legend(double left, double right, double first_line)
      : left_(left), right_(right), next_{left, first_line} {}

  Place add(std::string_view name) {
    constexpr double line_height = 19;
    const double width = sample_width + 20 + width_of(name);
    if (next_.x > left_ && next_.x + width > right_) {
      next_ = {left_, next_.y + line_height};
    }
    const Place place = next_;
    labels_ += text(place.x + sample_width + 6, place.y + 4, name, "");
    next_.x += width;
    return place;
  }

  void add_box(std::string_view name, std::string_view colour) {
    const Place place = add(name);
    labels_ += box(place.x + 8, place.y - 7, 14, 14, colour, name);
  }

  [[nodiscard]] const std::string& labels() const { return labels_; }
  [[nodiscard]] double bottom() const { return next_.y + 18; }

 private:
  double left_;
  double right_;
  Place next_;
  std::string labels_;
};

}  // namespace tutti::svg
