#include "topology/coordinates_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <locale>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "common/text.hpp"

namespace tutti {
namespace {

constexpr std::size_t largest_file_bytes = 16 << 20;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
/// So that "n1 0 1", "n1: (0, 1)" and a spreadsheet's quoted cells all read alike.
constexpr std::string_view separators = " \t,;:=()[]\"'";

struct Line {
  int number;
  std::string host;  ///< In lower case.
  std::vector<int> coordinates;
};

std::string read_file(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "re")};
  std::string text;
  while (file != nullptr && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    char piece[4096];
    text.append(piece, std::fread(piece, 1, sizeof piece, file.get()));
    if (text.size() > largest_file_bytes) {
      throw InputError{fmt::format("{}: a coordinates file cannot be larger than {}", path,
                                   format_size(largest_file_bytes))};
    }
  }
  if (file == nullptr || std::ferror(file.get()) != 0) {
    throw InputError{
        fmt::format("cannot read the coordinates file {}: {}", path, std::strerror(errno))};
  }
  if (text.find('\0') != std::string::npos) {
    throw InputError{fmt::format("{}: this is not UTF-8 text; save it as such", path)};
  }
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

std::string in_lower_case(std::string_view name) {
  std::string lower{name};
  for (char& letter : lower) {
    letter = std::tolower(letter, std::locale::classic());
  }
  return lower;
}

/// Also reads "2x3", as the grid's size is written.
std::optional<std::vector<int>> parse_coordinates(std::span<const std::string_view> words) {
  std::vector<int> coordinates;
  for (const std::string_view word : words) {
    for (const std::string_view digits : split(word, "xX")) {
      const auto [stop, error] =
          std::from_chars(digits.begin(), digits.end(), coordinates.emplace_back());
      if (error != std::errc{} || stop != digits.end()) {
        return std::nullopt;
      }
    }
  }
  return coordinates;
}

bool is_heading(std::span<const std::string_view> words) {
  return std::ranges::none_of(
      words, [](std::string_view word) { return word.front() >= '0' && word.front() <= '9'; });
}

std::vector<Line> parse_lines(std::string_view text, const std::string& path, std::size_t axes) {
  std::vector<Line> lines;
  bool is_first = true;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    const std::vector<std::string_view> words = split(line.substr(0, line.find('#')), separators);
    if (words.empty() ||
        (std::exchange(is_first, false) && words.size() > 1 && is_heading(words))) {
      continue;
    }
    const auto coordinates = parse_coordinates(std::span{words}.subspan(1));
    if (!coordinates || coordinates->size() != axes) {
      throw InputError{fmt::format("{}:{}: {:?} is not a host name and {} whole number{}", path,
                                   number, trimmed(line), axes, axes == 1 ? "" : "s")};
    }
    lines.push_back({number, in_lower_case(words.front()), *coordinates});
  }
  return lines;
}

/// The file's hosts, each on a node of its own.
class Directory {
 public:
  Directory(const Grid& grid, const std::string& path) : grid_(grid), path_(path) {}

  void add(const Line& line) {
    for (std::size_t axis = 0; axis < grid_.extents.size(); ++axis) {
      if (line.coordinates[axis] < 0 || line.coordinates[axis] >= grid_.extents[axis]) {
        throw InputError{fmt::format("{}:{}: ({}) lies outside {}; coordinates count from 0", path_,
                                     line.number, fmt::join(line.coordinates, ", "),
                                     describe(grid_))};
      }
    }
    const Line& namesake = *by_host_.try_emplace(line.host, &line).first->second;
    if (namesake.coordinates != line.coordinates) {
      throw InputError{fmt::format("{}:{}: line {} has already put {} at ({})", path_, line.number,
                                   namesake.number, line.host,
                                   fmt::join(namesake.coordinates, ", "))};
    }
    const Line& occupant = *by_node_.try_emplace(node_of(line), &line).first->second;
    if (occupant.host != line.host) {
      throw InputError{fmt::format("{}:{}: line {} has already put {} at ({})", path_, line.number,
                                   occupant.number, occupant.host,
                                   fmt::join(line.coordinates, ", "))};
    }
  }

  /// Either side may leave out the domain.
  [[nodiscard]] int node_of(const std::string& host_name) const {
    const std::string name = in_lower_case(host_name);
    auto found = by_host_.find(name);
    if (found == by_host_.end()) {
      found = by_host_.find(name.substr(0, name.find('.')));
    }
    if (found == by_host_.end()) {
      found = by_host_.lower_bound(name + '.');
      if (found == by_host_.end() || !found->first.starts_with(name + '.')) {
        throw InputError{fmt::format("{} places {} hosts, but not the job's host {}", path_,
                                     by_host_.size(), host_name)};
      }
    }
    return node_of(*found->second);
  }

 private:
  [[nodiscard]] int node_of(const Line& line) const { return node_at(grid_, line.coordinates); }

  const Grid& grid_;
  const std::string& path_;
  std::map<std::string, const Line*> by_host_;
  std::map<int, const Line*> by_node_;
};

int ring_length(const std::vector<Line>& lines) {
  std::vector<int> positions;
  positions.reserve(lines.size());
  for (const Line& line : lines) {
    positions.push_back(line.coordinates.front());
  }
  std::ranges::sort(positions);
  return static_cast<int>(std::unique(positions.begin(), positions.end()) - positions.begin());
}

}  // namespace

FittedTopology place_by_file(const Topology& topology, const std::vector<std::string>& host_names) {
  const std::string& path = topology.coordinates_file;
  FittedTopology fitted{.grid = topology.grid};
  const std::vector<Line> lines =
      parse_lines(read_file(path), path, std::max<std::size_t>(1, fitted.grid.extents.size()));
  if (fitted.grid.extents.empty()) {
    fitted.grid.extents = {ring_length(lines)};
  }
  Directory directory{fitted.grid, path};
  for (const Line& line : lines) {
    directory.add(line);
  }
  std::map<int, const std::string*> host_on_node;
  for (const std::string& host : host_names) {
    fitted.node_of_host.push_back(directory.node_of(host));
    const auto [entry, is_new] = host_on_node.try_emplace(fitted.node_of_host.back(), &host);
    if (!is_new) {
      throw InputError{fmt::format("{}: one line stands for both {} and {}; give their full names",
                                   path, *entry->second, host)};
    }
  }
  return fitted;
}

}  // namespace tutti
