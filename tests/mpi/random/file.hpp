// A temporary file in which the ranks' stripes alternate, so that collective access takes messages.
#pragma once

#include "operation.hpp"

namespace suite {

/// One access at a time.
class StripedFile {
 public:
  explicit StripedFile(MPI_Comm comm);
  StripedFile(const StripedFile&) = delete;
  StripedFile& operator=(const StripedFile&) = delete;
  ~StripedFile() { MPI_File_close(&file_); }

  /// Writes, or reads what was last written; alone or collectively.
  std::unique_ptr<Operation> start_access(Dice dice);

 private:
  MPI_File file_ = MPI_FILE_NULL;
  std::vector<int> written_;
};

}  // namespace suite
