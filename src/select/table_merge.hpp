// How several programs, shapes and calibrations build up one table.
#pragma once

#include "select/table.hpp"

namespace tutti {

/// The table in `path`, or the built-in one if that is no regular file, or empty. Throws InputError
/// if it holds anything but a table for that MPI.
Table table_to_extend(const std::string& path, std::string_view mpi_version);

/// The rules, measurements and measured links of `news` come first, and replace what `table` says
/// of the same. With links of its own, it brings its other costs too.
Table merged(Table table, const Table& news);

}  // namespace tutti
