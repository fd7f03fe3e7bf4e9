#include "algorithms/catalogue.hpp"

namespace tutti {

std::vector<Algorithm> coded_algorithms() { return {}; }

}  // namespace tutti
