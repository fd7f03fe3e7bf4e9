// Names for an MPI library, from what MPI_Get_library_version says or from a short name.
#pragma once

#include <string>
#include <string_view>

namespace tutti {

/// "Intel MPI 2021.17".
std::string short_mpi_name(std::string_view version);

/// "intelmpi-2021", "openmpi-4": the same for releases that are alike enough to share a table.
std::string mpi_series(std::string_view version);

}  // namespace tutti
