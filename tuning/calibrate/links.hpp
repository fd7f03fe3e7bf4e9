// Measures links. Everything here is collective over MPI_COMM_WORLD; only rank 0's results count.
#pragma once

#include <vector>

#include "calibrate/job.hpp"

namespace tutti::calibrate {

/// Every kind of link that rank 0 has, and for the network each transport that works. The costs of
/// `table` must be measured already.
std::vector<LinkEntry> measure_links(const Job& job, const Table& table, double budget_seconds);

/// How many long messages to different hosts rank 0 can send in the time of one.
int measure_ports(const Job& job, const LinkModel& network, double budget_seconds);

}  // namespace tutti::calibrate
