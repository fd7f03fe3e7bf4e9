#include "file.hpp"

#include <unistd.h>

#include <filesystem>

namespace suite {
namespace {

constexpr int stripe_length = 16;

class Read final : public Operation {
 public:
  explicit Read(const std::vector<int>& expected)
      : received(expected.size()), expected_(expected) {}

  void check(const MPI_Status* /*status*/) override {
    require(received == expected_, "a file has the wrong data");
  }

  std::vector<int> received;

 private:
  const std::vector<int>& expected_;
};

}  // namespace

StripedFile::StripedFile(MPI_Comm comm) {
  std::string path = std::filesystem::temp_directory_path() / "tutti-random-XXXXXX";
  if (rank_in(comm) == 0) {
    require(close(mkstemp(path.data())) == 0, "cannot make a temporary file");
  }
  // The launcher may give each host another folder.
  path.resize(4096);
  PMPI_Bcast(path.data(), static_cast<int>(path.size()), MPI_CHAR, 0, comm);
  require(MPI_File_open(comm, path.c_str(), MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                        &file_) == MPI_SUCCESS,
          "cannot open a temporary file");
  MPI_File_set_errhandler(file_, MPI_ERRORS_ARE_FATAL);
  constexpr MPI_Aint stripe_bytes = stripe_length * sizeof(int);
  MPI_Datatype stripe{};
  MPI_Datatype spaced{};
  MPI_Type_contiguous(stripe_length, MPI_INT, &stripe);
  MPI_Type_create_resized(stripe, 0, size_of(comm) * stripe_bytes, &spaced);
  MPI_Type_commit(&spaced);
  MPI_File_set_view(file_, rank_in(comm) * stripe_bytes, MPI_INT, spaced, "native", MPI_INFO_NULL);
  MPI_Type_free(&spaced);
  MPI_Type_free(&stripe);
}

std::unique_ptr<Operation> StripedFile::start_access(Dice dice) {
  const bool is_collective = !dice.one_in(3);
  // Under collective access, another rank reads or writes this one's stripes.
  MPI_File_sync(file_);
  if (!written_.empty() && dice.one_in(2)) {
    auto read = std::make_unique<Read>(written_);
    read->kind = Operation::Kind::file_access;
    (is_collective ? MPI_File_iread_at_all : MPI_File_iread_at)(file_, 0, read->received.data(),
                                                                static_cast<int>(written_.size()),
                                                                MPI_INT, &read->request);
    return read;
  }
  written_.resize(stripe_length * (1 + dice.below(16)));
  std::iota(written_.begin(), written_.end(), dice.own().int_below(1 << 30));
  auto write = std::make_unique<Operation>();
  write->kind = Operation::Kind::file_access;
  (is_collective ? MPI_File_iwrite_at_all : MPI_File_iwrite_at)(
      file_, 0, written_.data(), static_cast<int>(written_.size()), MPI_INT, &write->request);
  return write;
}

}  // namespace suite
