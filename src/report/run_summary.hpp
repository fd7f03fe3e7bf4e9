// A run report in words and tables, for a terminal and for a page.
#pragma once

#include "report/run_report.hpp"

namespace tutti {

inline constexpr std::string_view partial_report_note =
    "the job had not ended; this is rank 0's view of it so far";

/// "4 ranks on 2 hosts, Open MPI 4.1.4".
std::string describe_job(int ranks, int hosts, std::string_view host_mpi);
/// "heat, 4 ranks on 2 hosts, Open MPI 4.1.4".
std::string describe_job(const RunReport& report);
/// Whether to keep Tutti, and the most that is left to gain.
std::string describe_verdict(const RunReport& report);
/// Who kept the others waiting, or that nobody did. Empty if the report cannot tell.
std::string describe_balance(const RunReport& report);
/// A sentence for each of the measured figures and the spared bytes that the report has.
std::vector<std::string> describe_network(const RunReport& report);
/// "8.2%".
std::string share_of(double part, double whole);

/// The rows that took the most time come first.
TextTable table_of(const RunReport& report);
/// So many of the first call sites, with up to so many frames each.
TextTable table_of_sites(const RunReport& report, std::size_t most_sites, std::size_t most_frames);
/// For a terminal.
std::string summary_of(const RunReport& report);

}  // namespace tutti
