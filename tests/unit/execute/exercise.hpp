// One collective call on 32-bit integers, whose result every rank can work out by itself.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "algorithms/catalogue.hpp"
#include "execute/executor.hpp"

namespace tutti::test {

/// The same on all ranks.
struct Exercise {
  const Algorithm* algorithm = nullptr;
  Problem problem;
  Parameters parameters;
  Pace pace;
  std::size_t element_count = 0;  ///< Of the vector, or of the largest block.
  std::uint32_t salt = 0;
  bool is_in_place = false;
  bool streams = false;

  [[nodiscard]] std::string describe() const;
};

/// Any entry that can serve the layout, in any variant, at a size and pace that reach the corners.
Exercise random_exercise(std::mt19937& random, const Layout& layout);

/// Whether this rank's buffers then hold the right values, with nothing written around them.
bool perform(const Exercise& exercise, Channel channel);

}  // namespace tutti::test
