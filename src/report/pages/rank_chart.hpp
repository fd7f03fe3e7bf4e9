#pragma once

#include "report/run_report.hpp"

namespace tutti {

/// A column for each rank, or each group of ranks: its computing, and its waiting for the rank that
/// computes longest. As SVG. The report must have `computing`.
std::string rank_chart(const RunReport& report);

}  // namespace tutti
