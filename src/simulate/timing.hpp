#pragma once

#include <algorithm>

#include "algorithms/cost.hpp"

namespace tutti::simulate {

/// A table's network link as the simulator sees it. A channel has one rate, that of long messages;
/// whatever else a message takes is start-up, which overlaps with other messages.
class Timing {
 public:
  explicit Timing(const Machine& machine) : model_(machine.over(Link::network)) {}

  [[nodiscard]] double tw() const { return model_.lines.back().tw; }
  [[nodiscard]] double gap() const { return model_.gap; }
  [[nodiscard]] double start_up(double bytes) const {
    return start_up(model_.line_for(bytes), bytes);
  }

  [[nodiscard]] double least_start_up() const {
    double least = start_up(0);
    const LinkModel::Line* before = &model_.lines.front();
    for (const LinkModel::Line& piece : model_.lines) {
      const auto border = static_cast<double>(piece.from_bytes);
      least = std::min({least, start_up(*before, border), start_up(piece, border)});
      before = &piece;
    }
    return least;
  }

 private:
  [[nodiscard]] double start_up(const LinkModel::Line& piece, double bytes) const {
    return std::max(0.0, piece.ts + bytes * (piece.tw - tw()));
  }

  LinkModel model_;
};

}  // namespace tutti::simulate
