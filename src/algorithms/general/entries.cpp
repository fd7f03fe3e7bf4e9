#include "algorithms/catalogue.hpp"

namespace tutti {

std::vector<Algorithm> general_algorithms() { return {}; }

}  // namespace tutti
