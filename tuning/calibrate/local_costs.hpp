#pragma once

#include "select/table.hpp"

namespace tutti::calibrate {

/// Times reducing, repacking and encoding on this processor, a cell at a time as a schedule does.
void measure_local_costs(Table::Costs& costs);

}  // namespace tutti::calibrate
