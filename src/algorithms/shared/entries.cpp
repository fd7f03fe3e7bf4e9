#include "algorithms/catalogue.hpp"

namespace tutti {

std::vector<Algorithm> shared_algorithms() { return {}; }

}  // namespace tutti
