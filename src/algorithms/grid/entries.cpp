#include "algorithms/catalogue.hpp"

namespace tutti {

std::vector<Algorithm> grid_algorithms() { return {}; }

}  // namespace tutti
