#include "common/mpi_name.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "common/text.hpp"

namespace tutti {

std::string short_mpi_name(std::string_view version) {
  std::vector<std::string_view> kept;
  for (std::string_view word : split(version.substr(0, version.find_first_of(",\n")), " \t:")) {
    if (word.ends_with("(R)")) {
      word.remove_suffix(3);
    }
    if (const std::size_t digit = word.find_first_of("0123456789");
        digit == 0 || (digit == 1 && word[0] == 'v')) {
      kept.push_back(word.substr(digit));
      break;
    }
    if (word != "Library" && word != "Version") {
      kept.push_back(word);
    }
  }
  return fmt::to_string(fmt::join(kept, " "));
}

std::string mpi_series(std::string_view version) {
  const std::string name = short_mpi_name(version);
  std::string series;
  char previous = ' ';
  for (const char letter : name.substr(0, name.find('.'))) {
    if (letter >= '0' && letter <= '9') {
      series += previous == ' ' ? "-" : "";
      series += letter;
    } else if (letter >= 'a' && letter <= 'z') {
      series += letter;
    } else if (letter >= 'A' && letter <= 'Z') {
      series += static_cast<char>(letter - 'A' + 'a');
    }
    previous = letter;
  }
  return series;
}

}  // namespace tutti
