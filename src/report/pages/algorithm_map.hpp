#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tutti {

/// Gives each algorithm a colour as it first appears, so that maps side by side agree.
class Palette {
 public:
  std::string_view colour_for(const std::string& algorithm);

 private:
  std::vector<std::string> names_;
};

/// Which algorithm holds which sizes, as lanes of coloured spans.
class AlgorithmMap {
 public:
  explicit AlgorithmMap(std::string title) : title_(std::move(title)) {}

  /// It extends the lane's last span if that has the same algorithm and ends just below, and opens
  /// another lane of that label if it would hide a span.
  void add(const std::string& label, std::uint64_t least_bytes, std::uint64_t most_bytes,
           const std::string& algorithm);

  [[nodiscard]] bool is_empty() const { return lanes_.empty(); }
  [[nodiscard]] std::string svg(Palette& palette) const;

 private:
  struct Span {
    std::uint64_t least_bytes;
    std::uint64_t most_bytes;
    std::string algorithm;
  };
  struct Lane {
    std::string label;
    std::vector<Span> spans;
  };

  std::string title_;
  std::vector<Lane> lanes_;
};

}  // namespace tutti
