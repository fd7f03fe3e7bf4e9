#include "datatype/arrays.hpp"

#include <algorithm>

namespace tutti {

TypeMap array_part(TypeMap element, std::span<const Dimension> dimensions) {
  for (const auto& [length, first, block, period] : dimensions) {
    const std::int64_t step = element.extent();
    const std::int64_t reach = std::max<std::int64_t>(length - first, 0);
    const std::int64_t periods = period > 0 ? reach / period : 0;
    const TypeMap full_block{{{element, 0, block, step}}, 0};
    element = TypeMap{{{full_block, first * step, periods, period * step},
                       {element, (first + periods * period) * step,
                        std::min(block, reach - periods * period), step}},
                      length * step};
  }
  return element;
}

}  // namespace tutti
